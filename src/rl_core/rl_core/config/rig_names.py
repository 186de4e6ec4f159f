"""Finds the shipped rigs by name. It imports no NumPy, which `rl --help` must not wait for."""

import os
import sys
from pathlib import Path

from rl_core.contracts.errors import InputError


def find_rig(name: str) -> Path:
    """Return the rig file at a path, or else the shipped one of that name."""
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
    if name and path.is_file():
        return path
    # Not through ament's index, which an installation without ROS lacks.
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    folders = (Path(each, "share", "rl_bringup", "config", "rigs") for each in prefixes[::-1])
    shipped = {each.stem: each for folder in folders for each in sorted(folder.glob("*.yaml"))}
    if name.removesuffix(".yaml") not in shipped:
        raise InputError(f"There is no rig file {name!r}. Give a path, or: {', '.join(shipped)}.")
    return shipped[name.removesuffix(".yaml")]
