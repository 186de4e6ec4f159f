"""Decodes a CompressedImage, as image_transport's `compressed` and `compressedDepth` write it."""

import struct
from typing import Any

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.pictures import check_side, decode_picture

_DEPTH_HEADER = struct.Struct("<iff")  # a format, and two terms that quantise float depth
_RVL_HEADER = struct.Struct("<II")  # columns, rows
_NAME = "A compressed image"


def decompress(message: Any) -> tuple[str, Array]:
    """Return the encoding of the decoded pixels, and the pixels, (H, W, channels)."""
    original, _, codec = (part.strip() for part in message.format.partition(";"))
    data = np.frombuffer(message.data, np.uint8)
    try:
        if "compressedDepth" in codec:
            return _depth(original, codec, data)
        pixels = _picture(data)
    except (ValueError, IndexError, struct.error) as error:
        raise InputError(
            f"A compressed image of format {message.format!r} cannot be decoded. "
            "Use JPEG, PNG, TIFF or RVL."
        ) from error
    bits = 8 * pixels.itemsize
    if pixels.shape[2] == 1:
        plain = "32FC1" if pixels.dtype.kind == "f" else f"mono{bits}"
        return original if original.startswith("bayer") else plain, pixels
    # The codec's last word is the channel order; a bare "jpeg" or "png" has OpenCV's.
    order = "rgb" if codec and "bgr" not in codec and original.startswith("rgb") else "bgr"
    alpha = "a" if pixels.shape[2] == 4 else ""
    return f"{order}{alpha}{bits}", pixels


def _picture(data: Array) -> Array:
    if (pixels := decode_picture(data.tobytes(), _NAME)) is None:
        raise ValueError("OpenCV does not know the codec")
    return np.atleast_3d(pixels)


def _depth(original: str, codec: str, data: Array) -> tuple[str, Array]:
    _, scale, offset = _DEPTH_HEADER.unpack_from(data.data)
    body = data[_DEPTH_HEADER.size :]
    pixels = _rvl(body) if codec.endswith("rvl") else _picture(body)
    if original != "32FC1":
        return "16UC1", pixels
    with np.errstate(divide="ignore", invalid="ignore"):
        metres = np.float32(scale) / (pixels.astype(np.float32) - np.float32(offset))
    return "32FC1", np.where(pixels == 0, np.float32("nan"), metres)


def _rvl(data: Array) -> Array:
    """Decode Wilson's "Fast Lossless Depth Image Compression" (2017) to (H, W, 1) uint16."""
    columns, rows = _RVL_HEADER.unpack_from(data.data)
    check_side(_NAME, max(columns, rows))
    if not columns * rows:
        raise ValueError("the size is impossible")
    numbers = _rvl_numbers(data[_RVL_HEADER.size :])
    # Runs alternate: a count of zeros, a count of others, and that many steps in depth.
    filled = np.zeros(columns * rows, bool)
    is_step = np.zeros(len(numbers), bool)
    pixel = 0
    at = 0  # in `numbers`
    while pixel < len(filled):
        start = pixel + int(numbers[at])
        count = int(numbers[at + 1])
        pixel = start + count
        at = at + 2 + count
        filled[start:pixel] = True
        is_step[at - count : at] = True
    zigzag = numbers[is_step]  # the lowest bit is the sign
    steps = (zigzag >> 1) ^ -(zigzag & 1)
    pixels = np.zeros(len(filled), np.uint16)
    pixels[filled] = np.cumsum(steps).astype(np.uint16)
    return pixels.reshape(rows, columns, 1)


def _rvl_numbers(data: Array) -> Array:
    """Read numbers of three bits to a nibble, lowest first; the fourth bit says that more come."""
    octets = data[: len(data) // 4 * 4].reshape(-1, 4)[:, ::-1].ravel()  # little-endian words
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < 8) + 1
    lengths = np.diff(ends, prepend=0)
    starts = ends - lengths
    places = np.arange(ends[-1]) - starts.repeat(lengths)
    digits = nibbles[: ends[-1]] & 7
    return np.asarray(np.add.reduceat(digits << 3 * places, starts))
