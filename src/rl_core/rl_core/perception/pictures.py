"""Decodes picture files and messages, within one limit on their size."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

MAX_SIDE = 8192  # pixels


def check_side(name: object, side: float) -> None:
    """Raise `InputError` if a picture's longer side is over the limit."""
    if side > MAX_SIDE:
        raise InputError(f"{name} is over the limit of {MAX_SIDE} pixels a side. Scale it down.")


def decode_picture(content: bytes, name: object, flags: int = cv2.IMREAD_UNCHANGED) -> Array | None:
    """Return the pixels in OpenCV's channel order, or None if they are damaged or no picture."""
    # OpenCV reads every depth format, but cannot tell a picture's size without decoding it.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(io.BytesIO(content))
        check_side(name, max(header.size))
        header.verify()
    except UnidentifiedImageError:
        pass  # such as a TIFF of float64
    except Image.DecompressionBombError:
        check_side(name, np.inf)
    except (OSError, SyntaxError, ValueError):
        return None
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        return None
