"""Input past a limit is refused by a process that may use little memory and CPU time."""

import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import zstandard

CAPS = ["prlimit", f"--data={2**30}", "--cpu=60"]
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
        (PERCEIVE, "8192 pixels"),
        ("eval cloth --scene long.obj", "32 MiB"),
        ("eval articulated --scene long.urdf", "4 MiB"),
        ("eval push_grasp --scene long.txt", "MiB"),
        ("eval navigation --scene pixels.yaml", "8192 pixels"),
        ("eval navigation --scene metres.yaml", "210 m"),
        ("eval cloth --config long.yaml", "256 KiB"),
        ("eval cloth --rig long.yaml", "256 KiB"),
        ("eval cloth --config aliases.yaml", "100"),
    ],
)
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
def test_a_message(fields, capped):
    imports = "import types; from rl_core.storage.messages_sensors import read_color"
    done = capped("-c", f"{imports}; read_color(types.SimpleNamespace({fields}))")
    assert "InputError" in done.stderr and "limit of 8192 pixels" in done.stderr


def test_a_packed_message_of_a_bag(capped, tmp_path):
    with zstandard.ZstdCompressor().stream_writer((tmp_path / "m").open("wb"), 2**31) as packed:
        for _ in range(2**11):
            packed.write(bytes(2**20))
    imports = "from rl_core.storage.bags.records import Channel, Record"
    parts = f"Channel('/a', 'sensor_msgs/msg/Image'), 0, open({str(tmp_path / 'm')!r}, 'rb').read()"
    done = capped("-c", f"{imports}; Record({parts}).decode()")
    assert "InputError" in done.stderr and "limit of 1 GiB" in done.stderr
