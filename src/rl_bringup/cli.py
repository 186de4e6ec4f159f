"""The `rl` command: finds the subcommands, and turns errors into messages and exit statuses."""

import argparse
import os
import pkgutil
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from rl_bringup import commands
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.threads import ONE_THREAD

# Their results must not depend on the number of cores.
_ON_ONE_THREAD = ("bench", "eval", "launch", "predict", "rig", "starts", "table", "train")
_ROS_MODULE = re.compile(r"rclpy|(ament|rosidl)_\w+|\w+_(msgs|srvs|interfaces)")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    """Declare a command for each module of `commands`."""
    parser = _Parser(prog="rl", description="Learn visual robot skills and run them on ROS 2.")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{found.name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 if done, 2 for bad input, 1 for failure, 128 + N after signal N."""
    if Path(sys.prefix, "share", "rl_bringup").is_dir():  # from a wheel, with nothing to source
        prefixes = sys.prefix, os.environ.get("AMENT_PREFIX_PATH")
        os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join(filter(None, prefixes))
    try:
        args = build_parser().parse_args(argv)
        if args.command in _ON_ONE_THREAD:
            os.environ.update(ONE_THREAD)
        return int(import_module(f"{commands.__name__}.{args.command}").run(args))
    except (RobotLearningError, OSError) as error:
        print(f"rl: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except ModuleNotFoundError as error:
        if not _ROS_MODULE.fullmatch(error.name or ""):
            raise
        print("rl: This needs ROS. Source Jazzy, or install the `ros` extra.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("rl: Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
