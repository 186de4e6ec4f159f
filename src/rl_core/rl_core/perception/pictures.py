"""Decodes picture files and messages, within one limit on their size."""

import io
import struct
import warnings

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

MAX_SIDE = 8192  # pixels


def check_side(name: object, side: float) -> None:
    """Raise `InputError` if a picture's longer side is over the limit."""
    if side > MAX_SIDE:
        raise InputError(f"{name} is over the limit of {MAX_SIDE} pixels a side. Scale it down.")


def eight_bit(color: Array, name: object) -> Array:
    """Return 8-bit or 16-bit colour as uint8; refuse 10 or 12 bits that were left unscaled."""
    if color.itemsize == 1:
        return color
    if color.max() < 1 << 12:
        raise InputError(
            f"{name} is 16-bit, but its values end at {color.max()}, so it is nearly black. "
            "Scale them to 65535, or give 8-bit colour."
        )
    return (color >> 8).astype(np.uint8)


def _longer_side(content: bytes) -> int:
    file = io.BytesIO(content)
    try:
        header = Image.open(file)
    except UnidentifiedImageError:  # Pillow opens no TIFF of float64, but reads its tags
        tags = TiffImagePlugin.ImageFileDirectory_v2(content[:8])
        file.seek(tags.next)
        tags.load(file)
        return int(max(tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH]))
    if max(header.size) <= MAX_SIDE:
        header.verify()
    return max(header.size)


def decode_picture(content: bytes, name: object, flags: int = cv2.IMREAD_UNCHANGED) -> Array | None:
    """Return the pixels in OpenCV's channel order, or None if they are damaged or no picture."""
    # OpenCV reads every depth format, but cannot tell a picture's size without decoding it.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            check_side(name, _longer_side(content))
    except Image.DecompressionBombError:
        check_side(name, np.inf)
    except (OSError, SyntaxError, ValueError, KeyError, TypeError, struct.error):
        return None
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        return None
