"""`rl test`: run the project's tests."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from rl_core.contracts.errors import InputError

_QUICK = "-m", "not slow", "-n", "2", "--dist", "worksteal"  # the user's own options win


def add_parser(subparsers: Any) -> None:
    # With no prefix character in use, every option reaches pytest.
    parser = subparsers.add_parser(
        "test", help="run the tests; arguments go to pytest", prefix_chars="\0", add_help=False
    )
    parser.add_argument("pytest_arguments", nargs="*")


def run(args: argparse.Namespace) -> int:
    """Become pytest, with the checkout's quick tests unless the arguments name others."""
    checkout = Path(__file__).resolve().parents[3]
    settings = checkout / "pyproject.toml"
    if not (settings.is_file() and (checkout / "tests").is_dir()):
        raise InputError("The tests are not installed. Run `./rl test` in a checkout.")
    # pytest finds its `testpaths` only from the checkout, but the user's paths must stay theirs.
    words = args.pytest_arguments
    paths = (Path(word.partition("::")[0]).resolve() for word in words)
    if not any(path.is_relative_to(checkout / "tests") and path.exists() for path in paths):
        words = [*_QUICK, *words, str(checkout / "tests")]
    os.execv(sys.executable, [sys.executable, "-m", "pytest", "-c", str(settings), *words])
