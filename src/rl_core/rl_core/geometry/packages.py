"""Finds the ROS packages that `package://` and `$(find)` name, with or without ROS."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

_DEPTH = 4  # of the folders below a given one that are searched
_LEVELS_ABOVE = 6  # of the folders above a file
_NAME = re.compile(rb"<name>\s*([\w-]+)\s*</name>")
_OF_ROBOT = re.compile("(?<!type_)description")  # ROS has packages about its types' descriptions


@cache
def known_packages(file: Path, folders: Sequence[str] = ()) -> dict[str, Path]:
    """Return the packages that a file may name, by name.

    Those in `folders` come first, then the file's own package and its neighbours, then ROS's index.
    """
    candidates = [found for folder in folders for found in _below(Path(folder), _DEPTH)]
    above = list(Path(os.path.normpath(file.absolute())).parents)[:_LEVELS_ABOVE]
    candidates += above
    for folder in above:
        if _declared_name(folder):
            candidates += _below(folder.parent, 2)
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        candidates += _below(Path(prefix, "share"), 1)
    found: dict[str, Path] = {}
    for folder in candidates:
        if name := _declared_name(folder):
            found.setdefault(name, folder)
    return found


def find_package(name: str, file: Path, folders: Sequence[str] = ()) -> Path | None:
    """Return a package's folder. A copy with no package.xml is known by the folder's name."""
    if found := known_packages(file, folders).get(name):
        return found
    given = [Path(folder) for folder in folders]
    above = list(Path(os.path.normpath(file.absolute())).parents)[:_LEVELS_ABOVE]
    places = [place for folder in (*given, *above) for place in (folder, folder / name)]
    return next((place for place in places if place.name == name and place.is_dir()), None)


def package_remedy(name: str, file: Path, folders: Sequence[str] = ()) -> str:
    """Say what to do about a package that was not found."""
    index = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    near = [
        known
        for known, folder in known_packages(file, folders).items()
        if _OF_ROBOT.search(known) or str(folder.parent.parent) not in index
    ]
    return (
        f"The package {name} was not found. Give the folder that holds it with --packages, or "
        f"under the arm's `packages`. Found: {', '.join(sorted(near)[:20]) or 'none'}."
    )


def _declared_name(folder: Path) -> str | None:
    with suppress(OSError):
        if match := _NAME.search((folder / "package.xml").read_bytes()):
            return match[1].decode()
    return None


def _below(folder: Path, depth: int) -> Iterator[Path]:
    """Yield a folder and those below it, but none inside a package."""
    yield folder
    if depth and not _declared_name(folder):
        with suppress(OSError):
            for child in sorted(folder.iterdir()):
                if child.is_dir() and not child.name.startswith("."):
                    yield from _below(child, depth - 1)
