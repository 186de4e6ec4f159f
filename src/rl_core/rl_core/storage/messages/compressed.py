"""Decodes a CompressedImage, as image_transport's plugins write it."""

import struct
import zlib
from types import SimpleNamespace
from typing import Any

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.pictures import check_side, decode_picture
from rl_core.storage.messages.encodings import image_view, standard_name

_DEPTH_HEADER = struct.Struct("<iff")  # a format, and two terms that quantise float depth
_RVL_HEADER = struct.Struct("<II")  # columns, rows
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_LARGEST_PIXEL = 8  # bytes
_PNG_MAGIC = b"\x89PNG"
_NAME = "A compressed image"


def is_jpeg(message: Any) -> bool:
    """Return whether a message is JPEG. A publisher that failed to make one sends no data."""
    if len(message.data):
        return bytes(message.data[:3]) == b"\xff\xd8\xff"
    return "jpeg" in message.format.lower()


def decompress(message: Any) -> tuple[str, Array]:
    """Return the encoding of the decoded pixels, and the pixels, as `image_view` does."""
    original, _, codec = (part.strip() for part in message.format.partition(";"))
    original = standard_name(original)
    data = np.frombuffer(message.data, np.uint8)
    try:
        if original == "zstd":
            return _deflated(data)
        # Early releases of compressedDepth name no codec, and some scripts leave out its header.
        has_header = _starts_png(data[_DEPTH_HEADER.size :]) or "compressedDepth" in codec
        if has_header and not _starts_png(data):
            return _depth(original, codec, data)
        pixels = _picture(data)
    except (ValueError, IndexError, struct.error, zlib.error) as error:
        raise InputError(
            f"A compressed image of format {message.format!r} cannot be decoded. It is damaged, "
            "or is not JPEG, PNG, TIFF, RVL or zstd."
        ) from error
    bits = 8 * pixels.itemsize
    if pixels.shape[2] == 1:
        if pixels.dtype.kind != "u":
            return f"{bits}{'F' if pixels.dtype.kind == 'f' else 'S'}C1", pixels
        is_mosaic = original.startswith("bayer") and "mono" not in codec
        return f"{original.rstrip('168') if is_mosaic else 'mono'}{bits}", pixels
    # The codec's last word is the channel order; a bare "jpeg" or "png" has OpenCV's.
    is_rgb = "rgb" in codec or (codec and "bgr" not in codec and original.startswith("rgb"))
    alpha = "a" if pixels.shape[2] == 4 else ""
    return f"{'rgb' if is_rgb else 'bgr'}{alpha}{bits}", pixels


def _starts_png(data: Array) -> bool:
    return data[: len(_PNG_MAGIC)].tobytes() == _PNG_MAGIC


def _deflated(data: Array) -> tuple[str, Array]:
    """Decode the `zstd` transport, which in spite of its name packs a whole Image with zlib."""
    height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(data.data)
    check_side(_NAME, max(width, height))
    name, body = np.split(data[_ZSTD_HEADER.size :], [length])
    most = 3 * height * min(step, _LARGEST_PIXEL * width)  # up to three planes
    unpacked = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32).decompress(body.data, most + 1)
    encoding = standard_name(name.tobytes().decode())
    fields = {"height": height, "width": width, "step": step, "is_bigendian": is_bigendian}
    return encoding, image_view(SimpleNamespace(encoding=encoding, data=unpacked, **fields))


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
