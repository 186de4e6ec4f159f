"""Opens a bag, which is a folder of files (its parts) or a lone file."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from rl_core.config.layers import file_layer
from rl_core.contracts.errors import InputError
from rl_core.storage.bags.parts import READERS
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.files import BAG_FOLDER

METADATA_FILE = "metadata.yaml"
METADATA_KEY = "rosbag2_bagfile_information"


def part_suffix(path: Path) -> str | None:
    """Return the suffix that makes a file a part of a bag, if it has one."""
    return next((suffix for suffix in READERS if path.name.lower().endswith(suffix)), None)


def list_parts(folder: Path) -> list[Path]:
    """Return a folder's parts in the order of their numbers."""
    names = {path.name for path in folder.iterdir() if part_suffix(path) and path.is_file()}
    # `ros2 bag play` leaves an unpacked copy beside a compressed part, and macOS a hidden twin.
    kept = [name for name in names if f"{name}.zstd" not in names and not name.startswith("._")]
    kept.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [folder / name for name in kept]


def _has_siblings(part: Path) -> bool:
    found = re.fullmatch(r"(.*_)(\d+)(\..*)", part.name)
    if not found:
        return False
    stem, number, suffix = found.groups()
    neighbours = (f"{stem}{int(number) + step}{suffix}" for step in (-1, 1))
    return any(part.with_name(name).is_file() for name in neighbours)


class Bag:
    """Streams a bag's messages. Its parts are found by name, so metadata.yaml may be missing."""

    def __init__(self, path: Path) -> None:
        """`path` may also be a bag's metadata.yaml, or the folder of a run that recorded."""
        path = Path(os.path.normpath(path.absolute()))
        if path.name == METADATA_FILE and path.is_file():
            path = path.parent
        if (path / BAG_FOLDER).is_dir() and not list_parts(path):
            path /= BAG_FOLDER
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a bag's folder or file.")
        self.path = path
        try:
            if path.is_dir():
                self.parts = list_parts(path)
            else:
                self.parts = [path] if part_suffix(path) else []
            for part in self.parts:
                part.open("rb").close()
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
        if not self.parts:
            raise InputError(
                f"{path} is not a bag. Give a {', '.join(READERS)} file, or its folder."
            )
        # Whether a file was given whose bag has further parts.
        self.is_partial = path.is_file() and _has_siblings(path)
        # Of the latest reading, so far:
        self.types: dict[str, str] = {}  # by topic
        self.counts: Counter[str] = Counter()  # messages by topic
        self.faults: list[str] = []

    def records(self) -> Iterator[Record]:
        """Yield the messages as they were written; raise `InputError` if no part can be read."""
        self.types = {}
        self.counts = Counter()
        self.faults = []
        if self.is_partial:
            self._note(self.path.name, "is one part of a split bag; give its folder to read all")
        for name in self._absent_parts:
            self._note(name, f"is named in {METADATA_FILE}, but is not in the folder")
        for part in self.parts:
            read = READERS[part_suffix(part) or ""]
            for entry in read(part, partial(self._note, part.name)):
                if isinstance(entry, Channel):
                    self.types[entry.topic] = entry.type
                else:
                    self.counts[entry.channel.topic] += 1
                    yield entry
        if self.faults and not self.types:
            raise InputError(f"Nothing in {self.path} can be read: {self.faults[-1]}")

    def _note(self, part: str, fault: str) -> None:
        line = f"{part} {fault}."
        if line not in self.faults:
            self.faults.append(line)

    @cached_property
    def _absent_parts(self) -> list[str]:
        present = {part.name.removesuffix(".zstd") for part in self.parts}
        with suppress(InputError, LookupError, TypeError):  # the parts are all that is needed
            named = file_layer(self.path / METADATA_FILE).values[METADATA_KEY]
            names = [Path(name).name for name in named["relative_file_paths"]]
            return [name for name in names if name.removesuffix(".zstd") not in present]
        return []
