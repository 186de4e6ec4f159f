"""What every stored format shares: atomic writes, and a header that names the format."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from rl_core.contracts.errors import InputError, RobotLearningError

PARTIAL_SUFFIX = ".partial"
FORMAT_PREFIX = "ros2-robot-learning/"
LEARNER_FOLDER = "learner"
BAG_FOLDER = "bag"


def learning_folder(run: Path) -> Path:
    """Return where a run keeps checkpoints and replay: a launch's learner has its own folder."""
    return run / LEARNER_FOLDER if (run / LEARNER_FOLDER).is_dir() else run


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise RobotLearningError(f"Cannot write {path}: {error.strerror}.") from error


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file that, after a crash at any moment, is whole or as it was before."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(path.parent)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a whole file, as `atomic_file` does."""
    with atomic_file(path) as file:
        file.write(content)


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    """Write strict, readable JSON atomically."""
    write_atomically(path, (json.dumps(value, indent=2, allow_nan=False) + "\n").encode())


def format_header(name: str, version: int) -> dict[str, Any]:
    """Return the two fields with which every stored header starts."""
    return {"format": FORMAT_PREFIX + name, "format_version": version}


def check_format(path: Path, header: Any, name: str, version: int) -> None:
    """Raise `InputError` unless `header` is of format `name`, no newer than `version`."""
    if not isinstance(header, Mapping) or header.get("format") != FORMAT_PREFIX + name:
        raise InputError(f"{path} is not a {name} file of ros2-robot-learning. Give one that is.")
    found = header.get("format_version")
    if not isinstance(found, int) or not 1 <= found <= version:
        raise InputError(
            f"{path} has {name} format {found!r}, and this release reads up to {version}. "
            "Upgrade ros2-robot-learning."
        )


def check_task(path: Path, found: str, task: str | None) -> None:
    """Raise `InputError` if a file belongs to another task than `task`. None takes any."""
    if task is not None and found != task:
        raise InputError(f"{path} is for the task {found!r}, not {task!r}. Give one for {task!r}.")


def damaged(path: Path, name: str, cause: object) -> InputError:
    """Return the error for a file that cannot be decoded."""
    detail = str(cause).partition("\n")[0][:160]
    return InputError(f"{path} is damaged or is not a {name} file ({detail}). Give an intact one.")


def read_json(path: Path, name: str, version: int) -> dict[str, Any]:
    """Read a JSON file of format `name`."""
    try:
        value: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, name, error) from error
    check_format(path, value, name, version)
    return value
