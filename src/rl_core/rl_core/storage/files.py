"""What every stored format shares: locks, atomic writes, and a header that names the format."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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


def lock_folder(folder: Path, user: str, prepare: Callable[[], None]) -> int:
    """Make a folder, lock it against another `user`, and `prepare` it. Close the result to unlock.

    The kernel drops the lock however the process ends, so it is never stale.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        message = f"Cannot use {folder} as a folder: {error.strerror}. Choose another."
        raise InputError(message) from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        prepare()
    except BaseException as error:
        os.close(lock)
        if isinstance(error, BlockingIOError):
            raise InputError(f"Another {user} is using {folder}. Choose another.") from error
        raise
    return lock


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


@dataclass(frozen=True)
class Format:
    """A stored format. This release writes `version`, and reads all up to it."""

    name: str
    version: int

    def __str__(self) -> str:
        return self.name

    @property
    def header(self) -> dict[str, Any]:
        """The two fields that every stored header has."""
        return {"format": FORMAT_PREFIX + self.name, "format_version": self.version}

    def check(self, path: Path, header: Any) -> None:
        """Raise `InputError` unless a file's `header` is of this format, and no newer."""
        if not isinstance(header, Mapping) or header.get("format") != FORMAT_PREFIX + self.name:
            raise InputError(
                f"{path} is not a {self} file of ros2-robot-learning. Give one that is."
            )
        found = header.get("format_version")
        if not isinstance(found, int) or not 1 <= found <= self.version:
            raise InputError(
                f"{path} has {self} format {found!r}, and this release reads up to {self.version}. "
                "Upgrade ros2-robot-learning."
            )

    def read_json(self, path: Path) -> dict[str, Any]:
        """Read a JSON file of this format."""
        try:
            value: dict[str, Any] = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(path, self, error) from error
        self.check(path, value)
        return value

    def write_json(self, path: Path, fields: Mapping[str, Any]) -> None:
        """Write a JSON file that starts with the header."""
        write_json(path, {**self.header, **fields})


def check_task(path: Path, found: str, task: str | None) -> None:
    """Raise `InputError` if a file belongs to another task than `task`. None takes any."""
    if task is not None and found != task:
        raise InputError(f"{path} is for the task {found!r}, not {task!r}. Give one for {task!r}.")


def damaged(path: Path, name: Format | str, cause: object) -> InputError:
    """Return the error for a file that cannot be decoded."""
    detail = str(cause).partition("\n")[0][:160]
    return InputError(f"{path} is damaged or is not a {name} file ({detail}). Give an intact one.")
