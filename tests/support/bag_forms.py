"""Writes a bag again in the forms that people have, with other writers than the product's."""

import struct
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from paths import REPOSITORY
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from setups import fresh_setup

from rl_core.runs.training.bag_reading import BagReader, first_run
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.messages.encodings import image_view

TYPES = get_typestore(Stores.ROS2_JAZZY)
INTERFACES = REPOSITORY / "src" / "rl_interfaces" / "msg"


def records_of(path):
    return list(Bag(path).records())


def read(*paths, task="toy", overrides=()):
    """Return the episodes that training would get, and the reader's counts."""
    bags = [Bag(path) for path in paths]
    setup = fresh_setup(task, recorded=first_run(bags[0])[1], overrides=overrides)
    reader = BagReader(setup)
    return list(reader.episodes(bags)), reader.counts


def facts(episodes):
    """Every transition as bytes."""

    def as_bytes(t):
        groups = (t.observation, t.truth, t.executed.parameters, t.next_observation, t.next_truth)
        return t.id, t.last, [{k: v.tobytes() for k, v in group.items()} for group in groups]

    return [as_bytes(transition) for episode in episodes for transition in episode]


def write_mcap(path, records, compression=CompressionType.NONE, chunks=True, chunk_size=4096):
    path.parent.mkdir(exist_ok=True)
    writer = McapWriter(str(path), chunk_size, compression, use_chunking=chunks)
    writer.start("ros2")
    numbers = {}
    for record in records:
        channel = record.channel
        if channel not in numbers:
            schema = writer.register_schema(channel.type, "ros2msg", channel.definition.encode())
            numbers[channel] = writer.register_channel(channel.topic, channel.serialization, schema)
        writer.add_message(numbers[channel], record.time, record.data, record.time)
    writer.finish()
    return path


def write_rosbag2(path, records, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for record in records:
            channel = record.channel
            if channel not in connections:
                connections[channel] = writer.add_connection(
                    channel.topic, channel.type, msgdef=channel.definition, rihs01=channel.type_hash
                )
            writer.write(connections[channel], record.time, record.data)
    return path


def write_ros1(path, records):
    """Only for standard types."""
    types = get_typestore(Stores.ROS1_NOETIC)
    tf = "geometry_msgs/TransformStamped[] transforms"
    types.register(get_types_from_msg(tf, "tf2_msgs/msg/TFMessage"))
    with rosbag1.Writer(path) as writer:
        connections = {}
        for record in records:
            channel = record.channel
            if channel not in connections:
                connections[channel] = writer.add_connection(
                    channel.topic, channel.type, typestore=types
                )
            data = TYPES.cdr_to_ros1(record.data, channel.type)
            writer.write(connections[channel], record.time, data)
    return path


def renamed(record, topic):
    return replace(record, channel=replace(record.channel, topic=topic))


@cache
def types_of(channel):
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(channel.definition, channel.type))
    return types


def changed(record, change):
    """Return the record of the message that `change` has edited in place."""
    message = record.decode()
    types = types_of(record.channel)
    change(message)
    return replace(record, data=bytes(types.serialize_cdr(message, record.channel.type)))


def with_commented_definitions(record):
    """Embed the .msg files themselves, as `ros2 bag record` does."""
    if not record.channel.type.startswith("rl_interfaces"):
        return record
    own = record.channel.type.rpartition("/")[2]
    texts = [(INTERFACES / f"{own}.msg").read_text()]
    texts += [
        f"MSG: rl_interfaces/{path.stem}\n{path.read_text()}"
        for path in INTERFACES.iterdir()
        if path.stem != own
    ]
    texts += [
        "MSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id\n",
        "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
    ]
    definition = f"\n{'=' * 80}\n".join(texts)
    return replace(record, channel=replace(record.channel, definition=definition))


def compressed(record):
    """Turn colour into `compressed` PNG, and float depth into 16-bit `compressedDepth`."""
    if record.channel.type != "sensor_msgs/msg/Image":
        return record
    image = record.decode()
    pixels = image_view(image)
    if image.encoding == "rgb8":
        suffix = "compressed"
        form = "rgb8; png compressed bgr8"
        data = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
    else:
        suffix = "compressedDepth"
        form = "16UC1; compressedDepth png"
        millimetres = np.rint(1000 * np.nan_to_num(pixels)).astype(np.uint16)
        data = struct.pack("<iff", 0, np.nan, 7) + cv2.imencode(".png", millimetres)[1].tobytes()
    kind = "sensor_msgs/msg/CompressedImage"
    message = TYPES.types[kind](image.header, form, np.frombuffer(data, np.uint8))
    channel = Channel(f"{record.channel.topic}/{suffix}", kind, "cdr")
    return Record(channel, record.time, bytes(TYPES.serialize_cdr(message, kind)))


def with_static_camera(records):
    """Replace /tf by a chain of two links, given once on /tf_static."""

    def split(message):
        (camera,) = message.transforms
        mount = replace(camera, header=replace(camera.header), child_frame_id="mount")
        turn = type(camera.transform.rotation)(0.0, 0.0, 0.0, 1.0)
        shift = type(camera.transform.translation)(0.0, 0.0, 0.0)
        camera.header.frame_id = "mount"
        camera.transform = type(camera.transform)(shift, turn)
        message.transforms.append(mount)

    first = next(record for record in records if record.channel.topic == "/tf")
    rest = [record for record in records if record.channel.topic != "/tf"]
    return [renamed(changed(first, split), "/tf_static"), *rest]


def camera_only(records):
    """Keep the cameras and /tf, under another robot's names."""
    return [
        renamed(record, record.channel.topic.replace("/camera/overhead", "/head"))
        for record in records
        if record.channel.topic.startswith(("/camera", "/tf"))
    ]


MAPPING = """\
every: 0
cameras:
  overhead:
    color: /head/color/image_raw
    depth: /head/aligned_depth_to_color/image_raw
    info: head/color/camera_info
"""
