"""Writes a rosbag2 bag of MCAP files that a kill at any moment leaves readable."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from mcap.reader import SeekingReader
from mcap.writer import MCAP0_MAGIC, Writer

from rl_core.config.layers import yaml_text
from rl_core.contracts.errors import InputError
from rl_core.storage.bags.bag import METADATA_FILE, METADATA_KEY, list_parts
from rl_core.storage.bags.parts import mcap_channel, read_mcap
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.files import (
    PARTIAL_SUFFIX,
    atomic_file,
    lock_folder,
    sync_folder,
    write_atomically,
    writing,
)

PART_BYTES = 2**30
_LIBRARY = "ros2-robot-learning"
_CHUNK_BYTES = 4 * 2**20  # holds a step, whose copies of one observation then compress to one


class _Part:
    """One MCAP file being written."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.mcap = Writer(file, _CHUNK_BYTES)
        self.mcap.start("ros2", _LIBRARY)
        self._channels: dict[Channel, int] = {}

    def add(self, record: Record) -> None:
        channel = record.channel
        if channel not in self._channels:
            schema = self.mcap.register_schema(channel.type, "ros2msg", channel.definition.encode())
            offers = {"offered_qos_profiles": channel.qos, "topic_type_hash": channel.type_hash}
            self._channels[channel] = self.mcap.register_channel(
                channel.topic, channel.serialization, schema, offers
            )
        self.mcap.add_message(self._channels[channel], record.time, record.data, record.time)


class BagWriter:
    """Writes a new bag, or continues one of ours. All that precedes a `sync` survives a kill."""

    def __init__(self, folder: Path, part_bytes: int = PART_BYTES) -> None:
        self.folder = folder.absolute()
        self._part_bytes = part_bytes
        self._part: _Part | None = None
        self._standing: dict[tuple[Channel, bytes], Record] = {}

    def __enter__(self) -> "BagWriter":
        self._lock = lock_folder(self.folder, "recorder", self._claim)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._finish_part()
            parts = list_parts(self.folder)
            if parts and all(map(_is_finished, parts)):
                write_atomically(self.folder / METADATA_FILE, yaml_text(_metadata(parts)).encode())
        finally:
            os.close(self._lock)

    def _claim(self) -> None:
        """Check that the folder holds only our parts, and repair cut-off ones."""
        parts = list_parts(self.folder)
        self._last_number = max((_own_number(part) for part in parts), default=-1)
        others = {path for path in self.folder.iterdir() if path.suffix != PARTIAL_SUFFIX}
        if others and not parts:
            raise InputError(f"{self.folder} already holds other files. Choose another folder.")
        for leftover in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        for part in parts:
            if not _is_finished(part):
                _repair(part)

    def write(self, record: Record, *, standing: bool = False) -> None:
        """Add a message. A `standing` one, such as of /tf_static, opens every later part too."""
        with writing(self.folder):
            part = self._part or self._start_part(record.time)
            self._part = None
            part.add(record)
            self._part = part  # after a failed write, it must not be finished as if it were whole
        if standing:
            self._standing[record.channel, record.data] = record
        if part.file.tell() >= self._part_bytes:
            self._finish_part()

    def sync(self) -> None:
        """Put all that was written on the disk."""
        if part := self._part:
            self._part = None
            with writing(self.folder):
                part.mcap.flush()
                os.fsync(part.file.fileno())
            self._part = part

    def _start_part(self, time: int) -> _Part:
        # Like rosbag2's, the metadata exists only while it is true.
        (self.folder / METADATA_FILE).unlink(missing_ok=True)
        self._last_number += 1
        part = _Part((self.folder / f"{self.folder.name}_{self._last_number}.mcap").open("xb"))
        sync_folder(self.folder)
        for record in self._standing.values():
            part.add(replace(record, time=time))
        return part

    def _finish_part(self) -> None:
        part = self._part
        self._part = None
        if part:
            with writing(self.folder), part.file:
                part.mcap.finish()
                part.file.flush()
                os.fsync(part.file.fileno())


def _own_number(part: Path) -> int:
    with part.open("rb") as file:
        start = file.read(64)
    number = re.fullmatch(r".*_(\d+)\.mcap", part.name)
    # A kill can leave a part too short to say who wrote it, or to hold a message.
    if not number or (len(start) == 64 and _LIBRARY.encode() not in start):
        raise InputError(f"{part.parent} holds a bag of another recorder. Choose another folder.")
    return int(number[1])


def _is_finished(part: Path) -> bool:
    with part.open("rb") as file, suppress(OSError):
        file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        return file.tell() > 0 and file.read() == MCAP0_MAGIC
    return False


def _repair(path: Path) -> None:
    """Give a part that was cut off the index that other tools need."""
    with atomic_file(path) as file:
        part = _Part(file)
        for entry in read_mcap(path, lambda fault: None):
            if isinstance(entry, Record):
                part.add(entry)
        part.mcap.finish()


def _span(start: int, end: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start},
        "duration": {"nanoseconds": end - start},
    }


def _metadata(parts: list[Path]) -> dict[str, Any]:
    """Return metadata.yaml in version 8, which names the qualities of service as MCAP does."""
    counts: Counter[Channel] = Counter()
    files = []
    times: list[int] = []
    for part in parts:
        with part.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        assert summary and summary.statistics
        found = summary.statistics
        for number, channel in summary.channels.items():
            described = mcap_channel(channel, summary.schemas[channel.schema_id])
            counts[described] += found.channel_message_counts[number]
        span = found.message_start_time, found.message_end_time
        files.append({"path": part.name, **_span(*span), "message_count": found.message_count})
        if found.message_count:
            times += span
    topics = [
        {
            "topic_metadata": {
                "name": channel.topic,
                "type": channel.type,
                "serialization_format": channel.serialization,
                "offered_qos_profiles": channel.qos,
                "type_description_hash": channel.type_hash,
            },
            "message_count": count,
        }
        for channel, count in counts.items()
    ]
    return {
        METADATA_KEY: {
            "version": 8,
            "storage_identifier": "mcap",
            **_span(min(times, default=0), max(times, default=0)),
            "message_count": counts.total(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [part.name for part in parts],
            "files": files,
            "custom_data": {},
            "ros_distro": "jazzy",
        }
    }
