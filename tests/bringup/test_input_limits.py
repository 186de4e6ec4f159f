"""Input past a limit is refused by a process that may use little memory and CPU time."""

import bz2
import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import lz4.frame
import numpy as np
import pytest
import zstandard
from mcap.data_stream import RecordBuilder
from mcap.records import Chunk
from rosbags import rosbag1

from rl_core.contracts.errors import InputError
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.records import Channel, Record

CAPS = ["prlimit", f"--data={2**30}", "--cpu=60"]
BOMB = 2**30 + 2**27  # bytes, unpacked
MAP = "image: {}\nresolution: {}\norigin: [0, 0, 0]\nnegate: 0\n"
MAP += "occupied_thresh: 0.65\nfree_thresh: 0.2\n"
ALIASES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{k + 1}: &a{k + 1} {{{', '.join(f'k{j}: *a{k}' for j in range(9))}}}\n" for k in range(12)
)
PERCEIVE = "perceive --color huge.png --depth huge.png --depth-scale 1 --intrinsics k --pose p"


def black_png(side):
    """Only its header is sound, which is all that a refusal may depend on."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 2, 0, 0, 0)
    parts = header, b"IDAT" + zlib.compress(bytes(1000)), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "huge.png").write_bytes(black_png(30_000))
    cv2.imwrite(str(folder / "wide.tiff"), np.zeros((2, 9000)))
    (folder / "white.pgm").write_bytes(b"P5 1000 1000 255\n" + b"\xff" * 10**6)
    (folder / "pixels.yaml").write_text(MAP.format("huge.png", 0.05))
    (folder / "metres.yaml").write_text(MAP.format("white.pgm", 1))
    (folder / "aliases.yaml").write_text(ALIASES)
    for name in ("long.obj", "long.yaml", "long.urdf", "long.txt"):
        with (folder / name).open("wb") as file:
            file.truncate(2**33)

    def capped(*arguments):
        command = [*CAPS, sys.executable, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return capped


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        pytest.param(PERCEIVE, "8192 pixels", marks=pytest.mark.ci),
        pytest.param("eval cloth --scene long.obj", "32 MiB", marks=pytest.mark.ci),
        ("eval articulated --scene long.urdf", "4 MiB"),
        ("eval push_grasp --scene long.txt", "MiB"),
        ("eval navigation --scene pixels.yaml", "8192 pixels"),
        ("eval navigation --scene metres.yaml", "210 m"),
        pytest.param("eval cloth --config long.yaml", "256 KiB", marks=pytest.mark.ci),
        pytest.param("eval cloth --rig long.yaml", "256 KiB", marks=pytest.mark.ci),
        pytest.param("eval cloth --config aliases.yaml", "100", marks=pytest.mark.ci),
    ],
)
@pytest.mark.process
def test_a_file(command, limit, capped):
    options = ["--policy", "random", "--workers", "1"] * command.startswith("eval")
    done = capped("-m", "rl_bringup", *command.split(), *options)
    assert done.returncode == 2 and limit in done.stderr, done.stderr


@pytest.mark.parametrize(
    "fields",
    [
        "format='png', data=open('huge.png', 'rb').read()",
        "format='tiff', data=open('wide.tiff', 'rb').read()",
        "format='16UC1; compressedDepth rvl', data=bytes(12) + b'\\xff' * 16",
        "encoding='mono8', width=9000, height=1, step=9000, is_bigendian=0, data=bytes(9000)",
    ],
)
@pytest.mark.process
@pytest.mark.ci
def test_a_message(fields, capped):
    imports = "import types; from rl_core.storage.messages.sensors import read_color"
    done = capped("-c", f"{imports}; read_color(types.SimpleNamespace({fields}))")
    assert "InputError" in done.stderr and "limit of 8192 pixels" in done.stderr


def packed_zeros(compression, size):
    """One frame that states its size, or for bz2, which is slow to pack, many streams."""
    block = bytes(2**22)
    count = size // len(block)
    if compression == "bz2":
        return bz2.compress(block) * count
    if compression == "zstd":
        packer = zstandard.ZstdCompressor(1).compressobj(size)
        start = b""
    else:
        packer = lz4.frame.LZ4FrameCompressor(lz4.frame.BLOCKSIZE_MAX4MB)
        start = packer.begin(size)
    return b"".join([start, *(packer.compress(block) for _ in range(count)), packer.flush()])


@pytest.fixture(scope="module")
def bombs():
    return {compression: packed_zeros(compression, BOMB) for compression in ("zstd", "lz4", "bz2")}


def refusal(read):
    """Return the message of a refusal that took little memory."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as raised:
            list(read())
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()
    return str(raised.value)


@pytest.mark.parametrize(("compression", "stated"), [("zstd", BOMB), ("zstd", 99), ("lz4", 99)])
def test_a_packed_chunk_whatever_size_it_states(compression, stated, bombs, tmp_path):
    Chunk(compression, bombs[compression], 0, 0, 0, stated).write(chunk := RecordBuilder())
    (tmp_path / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + chunk.end())
    assert "unpacks to over the limit of 1 GiB" in refusal(Bag(tmp_path / "a.mcap").records)


def test_many_packed_chunks_that_would_each_pass(tmp_path):
    Chunk("zstd", zstandard.compress(bytes(2**25)), 0, 0, 0, 2**25).write(chunk := RecordBuilder())
    (tmp_path / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + 70 * chunk.end())
    assert "1,000 times its packed size" in refusal(Bag(tmp_path / "a.mcap").records)


@pytest.mark.parametrize("name", ["a.mcap.zstd", "a.db3.zstd"])
def test_a_packed_file_of_a_bag(name, bombs, tmp_path):
    (tmp_path / name).write_bytes(bombs["zstd"])
    assert "1,000 times its packed size" in refusal(Bag(tmp_path / name).records)


def write_ros1(path, compression, data, compressor=None):
    writer = rosbag1.Writer(path)
    writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    writer.compressor = compressor or writer.compressor
    with writer:
        topic = writer.add_connection("/a", "std_msgs/msg/Empty", msgdef="", md5sum="0" * 32)
        writer.write(topic, 1, data)
    return path


@pytest.mark.parametrize("compression", ["lz4", "bz2"])
def test_a_packed_chunk_of_ros_1(compression, bombs, tmp_path):
    path = write_ros1(tmp_path / "a.bag", compression, b"", lambda _: bombs[compression])
    assert "unpacks to over the limit of 1 GiB" in refusal(Bag(path).records)


@pytest.mark.parametrize("compression", ["lz4", "bz2"])
def test_a_large_blank_message_is_within_the_limit(compression, tmp_path):
    (record,) = Bag(write_ros1(tmp_path / "a.bag", compression, bytes(10**7))).records()
    assert len(record.data) == 10**7


def test_a_packed_message_of_a_bag(bombs):
    record = Record(Channel("/a", "sensor_msgs/msg/Image"), 0, bombs["zstd"])
    assert "limit of 1 GiB" in refusal(record.decode)
