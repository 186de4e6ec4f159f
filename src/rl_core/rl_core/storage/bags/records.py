"""A bag's topics and messages, whatever file they came from."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rl_core.contracts.errors import InputError
from rl_core.storage.bags.unpacking import unpack

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this


@dataclass(frozen=True)
class Channel:
    """A topic as one file describes it."""

    topic: str
    type: str  # such as sensor_msgs/msg/Image, in ROS 1 too
    serialization: str = "cdr"  # or ros1
    definition: str = ""  # the text of the type's .msg file and of those that it uses
    qos: str = ""  # rosbag2's offered_qos_profiles
    type_hash: str = ""

    @property
    def name(self) -> str:
        """The topic with a leading slash, which some bags leave out."""
        return "/" + self.topic.lstrip("/")

    @property
    def namespace(self) -> str:
        """What comes before the topic's last word: empty, or starting with a slash."""
        return self.name.rpartition("/")[0]


@dataclass(frozen=True)
class Record:
    """One serialised message."""

    channel: Channel
    time: int  # nanoseconds; when it was received, which is not its stamp
    data: bytes

    def decode(self) -> Any:
        """Return the message as plain attributes; raise `InputError` if it cannot be read."""
        channel = self.channel
        data = self.data
        types = _types(channel)
        try:
            if channel.serialization == "ros1":
                return types.deserialize_ros1(data, channel.type)
            if data.startswith(_ZSTD_MAGIC):
                data = unpack(data, "zstd", f"A message on {channel.topic}")
            return types.deserialize_cdr(data, channel.type)
        except (SerdeError, struct.error, ValueError, LookupError) as error:
            raise InputError(f"A message on {channel.topic} is damaged.") from error


@lru_cache(maxsize=1)
def _standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@lru_cache(maxsize=64)
def _types(channel: Channel) -> Typestore:
    """Parse a definition only once a message needs it: other people's types are never read."""
    if channel.serialization not in ("cdr", "ros1"):
        raise InputError(f"{channel.topic} is serialised as {channel.serialization!r}, not CDR.")
    if channel.serialization == "cdr" and channel.type in _standard_types().fielddefs:
        return _standard_types()
    if not channel.definition:
        raise InputError(
            f"The bag lacks the definition of {channel.type}. "
            "Record with ROS 2 Jazzy, in a shell that has sourced this workspace."
        )
    try:
        types = get_typestore(Stores.EMPTY)
        types.register(get_types_from_msg(channel.definition, channel.type))
        types.get_msgdef(channel.type)
    except (TypesysError, KeyError) as error:
        raise InputError(f"The bag's definition of {channel.type} cannot be read.") from error
    return types
