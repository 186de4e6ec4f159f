"""The pixel formats of sensor_msgs/image_encodings.hpp, as RGB or as depth."""

import re
from typing import Any

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.perception.pictures import check_side, eight_bit

# OpenCV names a Bayer pattern by its second row, from the second column on.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
# name before the number of bits: (channels, OpenCV's conversion to RGB)
_FAMILIES: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# encoding: (dtype, channels, conversion)
_COLORS = {
    f"{name}{bits}": (f"u{bits // 8}", *form)
    for name, form in _FAMILIES.items()
    for bits in (8, 16)
}
_COLORS |= {
    "8UC1": _COLORS["mono8"],
    "8UC3": _COLORS["bgr8"],  # OpenCV's order, since that is where such names come from
    "8UC4": _COLORS["bgra8"],
    "16UC3": _COLORS["bgr16"],
    "16UC4": _COLORS["bgra16"],
    **dict.fromkeys(("uyvy", "yuv422"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "nv24": ("u1", 1, cv2.COLOR_YUV2RGB_YUY2),
}
_PLANES = {"nv12": 1.5, "nv21": 1.5, "nv24": 3}  # bytes in all, for each of the first plane
_DEPTHS = {
    "16UC1": "u2",
    "mono16": "u2",
    "16SC1": "i2",
    "32SC1": "i4",
    "32FC1": "f4",
    "64FC1": "f8",
}
_LAYOUTS = {name: form[:2] for name, form in _COLORS.items()}
_LAYOUTS |= {name: (dtype, 1) for name, dtype in _DEPTHS.items()}
LOSSLESS_DEPTH = "Use the raw depth topic, or its compressedDepth transport."


def standard_name(encoding: str) -> str:
    """Return an encoding in the letter case of image_encodings.hpp."""
    return encoding.upper() if re.match(r"\d", encoding) else encoding.lower()


def image_view(image: Any) -> Array:
    """Return an Image's pixels without copying them, (rows, W, channels). Rows may be padded.

    A planar encoding has its chroma in further rows, below the picture's.
    """
    encoding = standard_name(image.encoding)
    if encoding not in _LAYOUTS:
        raise unknown_choice("image encoding", image.encoding, _LAYOUTS)
    code, channels = _LAYOUTS[encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    height = int(image.height)
    width = int(image.width)
    step = int(image.step)
    pixel = channels * dtype.itemsize
    check_side(f"A {width}×{height} image", max(width, height))
    planes = _PLANES.get(encoding, 1)
    rows = int(height * planes)
    if planes > 1 and len(image.data) < rows * step:
        # Some publishers count the chroma in `step`, so that the data is `height` times that.
        step = int(len(image.data) / max(rows, 1))
    if not width * height or step < width * pixel or len(image.data) < rows * step:
        raise InputError(
            f"A {width}×{height} {encoding} image has step {image.step} and {len(image.data)} "
            "bytes, which is too little. Check the node that published it."
        )
    if encoding == "nv24":  # its rows of chroma are twice as long, and so is their padding
        return _planes_of_nv24(np.ndarray((rows * step,), dtype, image.data), height, width)
    strides = (step, pixel, dtype.itemsize)
    return np.ndarray((rows, width, channels), dtype, image.data, strides=strides)


def _planes_of_nv24(data: Array, height: int, width: int) -> Array:
    """Return (H, W, 3) of Y, U and V."""
    luma, chroma = np.split(data, [len(data) // 3])
    pairs = chroma.reshape(height, -1, 2)[:, :width]
    return np.dstack([luma.reshape(height, -1)[:, :width], pairs])


def to_rgb(encoding: str, pixels: Array) -> Array:
    """Return the pixels of `image_view` as a new (H, W, 3) uint8 RGB array."""
    if encoding not in _COLORS:
        error = unknown_choice("colour encoding", encoding, _COLORS)
        swapped = " Are the colour and depth topics swapped?" if encoding in _DEPTHS else ""
        raise InputError(f"{error}{swapped}")
    conversion = _COLORS[encoding][2]
    pixels = eight_bit(pixels, f"A {encoding} image")
    if conversion is None:
        return np.array(pixels, order="C")
    try:
        if encoding == "nv24":  # OpenCV lacks it, so each pixel becomes a pair of 4:2:2
            pairs = pixels[..., [0, 1, 0, 2]].reshape(len(pixels), -1, 2)
            return np.array(cv2.cvtColor(pairs, conversion)[:, ::2], order="C")
        return cv2.cvtColor(np.ascontiguousarray(pixels), conversion)
    except cv2.error as error:
        raise InputError(
            f"A {encoding} image cannot be {pixels.shape[1]} pixels wide with {len(pixels)} rows "
            "of data. Check the node that published it."
        ) from error


def default_depth_scale(encoding: str) -> float:
    """Return the metres in one unit of depth, by REP 118."""
    return 1.0 if "F" in encoding else 0.001


def to_metres(encoding: str, pixels: Array, scale: float | None) -> Array:
    """Return the pixels of `image_view` as (H, W) float32 metres."""
    if encoding not in _DEPTHS:
        preview = " That is a picture to look at, without distances." if encoding in _COLORS else ""
        raise InputError(
            f"Unknown depth encoding {encoding!r}.{preview} Depth is {', '.join(_DEPTHS)}."
        )
    if pixels.dtype.kind == "u":
        some = pixels[::8, ::8]
        if not (some & 0xFF).any() and len(np.unique(some)) > 3:
            raise InputError(
                "The depth comes in steps of 256, as it does after a way through JPEG. "
                f"{LOSSLESS_DEPTH}"
            )
    with np.errstate(over="ignore"):
        depth = pixels[..., 0].astype(np.float32)
    units = np.float32(1 / (scale or default_depth_scale(encoding)))
    return depth if units == 1 else depth / units
