"""Reads one file of a bag from start to end, as far as it is whole.

Each reader yields a `Channel` before its first `Record`, and tells `fault` of what it had to skip.
None writes beside the file, and none needs an index, apart from ROS 1's.
"""

import os
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

import zstandard
from mcap import records as mcap
from mcap.exceptions import EndOfFile, InvalidMagic, McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags import rosbag1
from rosbags.rosbag1.reader import decompressors

from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.bags.unpacking import MAX_RECORD_BYTES, ChunkUnpacker, open_part

Entries = Iterator[Channel | Record]
Fault = Callable[[str], None]

_MCAP_DAMAGE = (McapError, zstandard.ZstdError, struct.error, ValueError)


class _WholeReads:
    """A file whose short reads fail: the mcap library takes half a message for all of it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, count: int) -> bytes:
        if not 0 <= count <= MAX_RECORD_BYTES:
            raise ValueError("a record's length is impossible")
        data = self._file.read(count)
        if len(data) < count:
            raise EndOfFile
        return data


def _mcap_records(file: IO[bytes], path: Path, fault: Fault) -> Iterator[mcap.McapRecord]:
    unpack = ChunkUnpacker(path)
    try:
        for record in StreamReader(cast("IO[bytes]", _WholeReads(file)), emit_chunks=True).records:
            if not isinstance(record, mcap.Chunk):
                yield record
                continue
            try:
                data = unpack(record.data, record.compression)
                # No record has the opcode 0, and the library takes minutes to skip a run of zeros.
                if len(data) < record.uncompressed_size or data.startswith(b"\0"):
                    raise ValueError("the chunk is not whole")
                unpacked = replace(record, data=data, compression="")
                yield from breakup_chunk(unpacked, validate_crc=True)
            except (*_MCAP_DAMAGE, MemoryError, OverflowError):
                fault("has damaged chunks, which were skipped")
    except EndOfFile:
        fault("is cut off; what came before the cut was read")
    except InvalidMagic:
        fault("is not an MCAP file, or is damaged at one end")
    except _MCAP_DAMAGE:
        fault("is damaged; what came before the damage was read")


def _indexed_channels(path: Path) -> dict[int, Channel]:
    """Return the channels that a finished file repeats at its end."""
    with suppress(*_MCAP_DAMAGE, OSError, OverflowError), path.open("rb") as file:
        summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary:
            channels = summary.channels.values()
            schemas = summary.schemas
            return {each.id: mcap_channel(each, schemas.get(each.schema_id)) for each in channels}
    return {}


def read_mcap(path: Path, fault: Fault) -> Entries:
    """Read a .mcap or .mcap.zstd file."""
    schemas: dict[int, mcap.Schema] = {}
    channels: dict[int, Channel] = {}
    indexed = cache(partial(_indexed_channels, path))
    with open_part(path) as file:
        for record in _mcap_records(file, path, fault):
            if isinstance(record, mcap.Message):
                if record.channel_id not in channels and record.channel_id in indexed():
                    channels[record.channel_id] = indexed()[record.channel_id]
                    yield channels[record.channel_id]
                if channel := channels.get(record.channel_id):
                    yield Record(channel, record.log_time, record.data)
                else:
                    fault("has messages whose topic was lost")
            elif isinstance(record, mcap.Schema):
                schemas[record.id] = record
            elif isinstance(record, mcap.Channel) and record.id not in channels:
                channels[record.id] = mcap_channel(record, schemas.get(record.schema_id))
                yield channels[record.id]


def mcap_channel(channel: mcap.Channel, schema: mcap.Schema | None) -> Channel:
    """Return an MCAP channel and its schema as a `Channel`."""
    kind = ""
    definition = ""
    if schema:
        package, _, name = schema.name.replace("/msg/", "/").partition("/")
        kind = f"{package}/msg/{name}" if name and "/" not in name else schema.name
        if schema.encoding in ("ros1msg", "ros2msg"):
            definition = schema.data.decode(errors="replace")
    return Channel(
        topic=channel.topic,
        type=kind,
        serialization=channel.message_encoding,
        definition=definition,
        qos=channel.metadata.get("offered_qos_profiles", ""),
        type_hash=channel.metadata.get("topic_type_hash", ""),
    )


def _torn_bytes(database: Path) -> int:
    """Return the length of a last page that is not whole."""
    with database.open("rb") as file:
        header = file.read(18)
    page = int.from_bytes(header[16:], "big")
    if not header.startswith(b"SQLite format 3") or page == 0:
        return 0
    if page == 1:  # how SQLite writes its largest size
        page = 2**16
    return database.stat().st_size % page


def _connect(path: Path, opened: ExitStack, fault: Fault) -> sqlite3.Connection:
    """Open a database in place, or a copy if it must first be unpacked or mended."""
    logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).exists()]
    if not logs and path.suffix.lower() != ".zstd" and not _torn_bytes(path):
        return sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
    copy = Path(opened.enter_context(TemporaryDirectory()), path.name)
    for source in (path, *logs):
        with open_part(source) as file, copy.with_name(source.name).open("wb") as target:
            try:
                shutil.copyfileobj(file, target)
            except zstandard.ZstdError:
                fault("cannot be unpacked to its end")
    if torn := _torn_bytes(copy):
        fault("is cut off; what came before the cut was read")
        os.truncate(copy, copy.stat().st_size - torn)  # SQLite would fill it up with zeros
    return sqlite3.connect(copy)


def read_sqlite(path: Path, fault: Fault) -> Entries:
    """Read a .db3 or .db3.zstd file."""
    with ExitStack() as opened:
        try:
            database = opened.enter_context(closing(_connect(path, opened, fault)))
            query = database.execute
            query("PRAGMA writable_schema = ON")  # or SQLite refuses all of a file that is cut off
            definitions: dict[str, str] = {}
            if query("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
                columns = "topic_type, encoded_message_definition"
                table = "message_definitions WHERE encoding = 'ros2msg'"
                definitions = dict(query(f"SELECT {columns} FROM {table}"))
            topics = query("SELECT id, name, type, serialization_format FROM topics")
            channels = {
                number: Channel(name, kind, serialization, definitions.get(kind, ""))
                for number, name, kind, serialization in topics
            }
            yield from channels.values()
            for topic, time, data in query("SELECT topic_id, timestamp, data FROM messages"):
                if topic in channels and isinstance(data, bytes):
                    yield Record(channels[topic], time, data)
        except sqlite3.DatabaseError as error:
            fault(f"is cut off or damaged ({error}); what came before was read")


def read_ros1(path: Path, fault: Fault) -> Entries:
    """Read a ROS 1 .bag file."""
    try:
        reader: Any
        with rosbag1.Reader(path) as reader:
            # The library's own functions would unpack a chunk of any size.
            unpack = ChunkUnpacker(path)
            bounded = {
                function: partial(unpack, compression=name)
                for name, function in decompressors.items()
            }
            for place, chunk in reader.chunks.items():
                reader.chunks[place] = chunk._replace(decompressor=bounded[chunk.decompressor])
            channels = {
                each.id: Channel(each.topic, each.msgtype, "ros1", each.msgdef.data)
                for each in reader.connections
            }
            yield from channels.values()
            for connection, time, data in reader.messages():
                yield Record(channels[connection.id], time, data)
    except (rosbag1.ReaderError, struct.error, ValueError, RuntimeError, OSError) as error:
        fault(f"cannot be read ({str(error).rstrip('.')}); `rosbag reindex` may repair it")


READERS = {
    ".mcap": read_mcap,
    ".mcap.zstd": read_mcap,
    ".db3": read_sqlite,
    ".db3.zstd": read_sqlite,
    ".bag": read_ros1,
    ".bag.active": read_ros1,
}
