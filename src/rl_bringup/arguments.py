"""Command-line arguments that several commands share."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_core.config.rig_names import find_rig
from rl_core.contracts.errors import InputError

if TYPE_CHECKING:  # it imports NumPy, which `rl --help` must not wait for
    from rl_core.runs.resolution import SetupRequest

MAX_SEED = 2**32 - 1
MAX_WORKERS = 1024


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """Return an argparse type for the integers from `least` to `most`."""

    def parse(text: str) -> int:
        value = _number(text)
        if not (value.is_integer() and least <= value <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(value)

    return parse


def positive_number(text: str) -> float:
    """The argparse type for finite numbers above zero."""
    value = _number(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero, such as 2.5")
    return value


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def user_path(text: str) -> Path:
    """The argparse type for paths. Shells leave the ~ of --out=~/run alone."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


class NamedPaths(argparse.Action):
    """Gathers a repeated option NAME=PATH into a dict, and refuses two paths for one name."""

    def __call__(self, _parser: object, args: object, text: Any, _flag: object = None) -> None:
        name, _, path = text.partition("=")
        if not (name and path):
            raise argparse.ArgumentError(self, f"{text!r} is not of the form NAME=PATH")
        paths = vars(args)[self.dest] = dict(vars(args)[self.dest] or {})
        if paths.setdefault(name, user_path(path)) != user_path(path):
            raise InputError(f"{self.option_strings[0]} names two paths for {name!r}. Keep one.")


def list_adder(parser: argparse.ArgumentParser) -> Callable[..., argparse.Action]:
    """Return `add_argument` for options that take several values, and may be repeated."""
    return partial(parser.add_argument, action="extend", nargs="+", default=[])


def add_run_arguments(parser: argparse.ArgumentParser, checkpoint_help: str) -> None:
    """Add what `rl train` and `rl eval` have in common."""
    add = parser.add_argument
    add("--policy", metavar="P", help="one of the task's policies")
    add("--checkpoint", type=user_path, metavar="PATH", help=checkpoint_help)
    add("--rig", metavar="FILE", help="simulate this rig file's arms and cameras")
    add_task_arguments(parser)


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what decides the scenes: the task, its settings and the user's files."""
    add = parser.add_argument
    add("task", metavar="TASK", help="a registered task, such as cloth")
    add("--config", type=user_path, metavar="FILE", help="YAML settings over the defaults")
    text = "settings over the file's, such as train.checkpoint_every=5"
    list_adder(parser)("--set", metavar="KEY=VALUE", help=text)
    add("--scene", type=user_path, metavar="PATH", help="your own scene, such as a garment mesh")
    add("--assets", type=user_path, metavar="DIR", help="your own objects, for tasks that use any")
    # `setup_request` reads these too, but not every command offers them.
    parser.set_defaults(policy=None, mode=None, checkpoint=None, rig=None, device="cpu")


def add_task_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what every command that plays episodes on workers takes."""
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--mode", metavar="M", help="one of the task's modes")
    add("--out", type=user_path, metavar="DIR", help="the run folder (default: new, under runs/)")
    add("--seed", type=whole_number(0, MAX_SEED), metavar="K", help="default: 0")
    add(
        "--workers",
        type=whole_number(1, MAX_WORKERS),
        metavar="N",
        help="processes that play episodes; changes no result (default: one per core that fits)",
    )
    add("--device", default="cpu", metavar="D", help="a PyTorch device (default: cpu)")


def policy_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `load_policy`, `evaluate` and `train` share."""
    names = ("policy", "mode", "checkpoint", "rig", "config", "device")
    return {name: vars(args)[name] for name in names} | {"overrides": args.set}


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `evaluate` and `train` share."""
    names = ("scene", "assets", "out", "workers")
    return policy_options(args) | {name: vars(args)[name] for name in names}


def setup_request(args: argparse.Namespace) -> "SetupRequest":
    """Return what the arguments of a command with `add_scene_arguments` ask for."""
    from rl_core.runs.resolution import SetupRequest

    return SetupRequest(
        args.task,
        policy=args.policy,
        mode=args.mode,
        checkpoint=args.checkpoint,
        rig=find_rig(args.rig) if args.rig else None,
        config=args.config,
        overrides=args.set,
        scene=args.scene,
        assets=args.assets,
        device=args.device,
    )
