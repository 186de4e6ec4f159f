"""What a sensor_msgs/CameraInfo says about a picture, by that message's definition and REP 104.

Topics, bags and files all come here. As in image_geometry, the frame in a header is that of the
rectified picture of a stereo pair's first camera.
"""

import logging
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.poses import pose_from_matrix, rigid_transform
from rl_core.perception.lenses import FISHEYE, Lens

MAX_SKEW = 0.02  # of the focal length; calibration finds a tenth of this at most
MAX_STRETCH = 4  # between the focal lengths, which differ in a picture that was resized

# model: the numbers of coefficients that OpenCV takes. Each polynomial extends the shorter ones.
_LENGTHS = {
    **dict.fromkeys(
        ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady"), (5, 8, 12, 14)
    ),
    **dict.fromkeys((FISHEYE, "fisheye", "kannala_brandt"), (4,)),
}
_VIDEO_MODES = (
    *((320, 240), (424, 240), (480, 270), (512, 424), (640, 360), (640, 400), (640, 480)),
    *((640, 576), (848, 480), (960, 540), (1024, 768), (1280, 720), (1280, 800), (1920, 1080)),
)
_RESIZINGS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 2, 3, 4)
# How far the principal point lies from the middle, as a share of the picture's side:
_CENTRED = 0.02  # in the picture that a camera was calibrated for
_ASIDE = 0.1  # in a picture of another size
_CROPPED = 0.15
_AT_THE_EDGE = 0.45
_log = logging.getLogger(__name__)


def is_rectified(name: str) -> bool | None:
    """Return what a topic's or file's name says, as image_rect and image_raw do, or None."""
    words = set(re.findall("[a-z]+", name.lower()))
    if words & {"rect", "rectified", "undistorted"}:
        return True
    return False if words & {"raw", "unrectified", "distorted"} else None


def _is_calibrated(matrix: Array) -> bool:
    """Drivers leave zeros, or an identity, in a matrix that they do not know."""
    return bool(matrix.size and np.isfinite(matrix).all() and min(matrix[0, 0], matrix[1, 1]) > 1)


@dataclass(frozen=True)
class CameraInfo:
    """The message's fields. Matrices are row by row, and pixels those of the whole sensor."""

    source: str  # the topic or the file, for messages
    k: tuple[float, ...]
    size: tuple[int, int] = (0, 0)  # width and height; zeros stand for the picture's
    model: str = ""
    d: tuple[float, ...] = ()
    r: tuple[float, ...] = ()
    p: tuple[float, ...] = ()
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x_offset, y_offset, width, height
    do_rectify: bool = False

    def lens(self, picture: Array, *, rectified: bool) -> Lens:
        """Return the optics of a picture, (H, W, ...); raise `InputError` if it is not ours."""
        return _lens(self, (picture.shape[1], picture.shape[0]), rectified)

    def check(self, picture: Array, *, rectified: bool) -> None:
        """Raise `InputError` for numbers that no camera with such a picture has."""
        _check(self, (picture.shape[1], picture.shape[0]), rectified)

    def frame_from_camera(self, *, rectified: bool) -> Pose | None:
        """Return the pose of the camera that took a picture in its header's frame, if not at it."""
        turn = np.eye(3) if rectified else self._rotation()
        projection = np.reshape(self.p, (-1, 4))
        position = np.zeros(3)
        if _is_calibrated(projection):
            position[:2] = -projection[:2, 3] / projection.diagonal()[:2]
        if np.allclose(turn, np.eye(3), atol=1e-6) and not position.any():
            return None
        return pose_from_matrix(rigid_transform(turn, position))

    def _rotation(self) -> Array:
        """Return R, which drivers of a single camera often leave at zeros."""
        turn = np.reshape(self.r, (3, 3)) if self.r else np.eye(3)
        is_rigid = np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0
        return turn if is_rigid else np.eye(3)

    def _matrix(self, rectified: bool) -> Array:
        """Return K for a raw picture and P's for a rectified one, or the other if it is unset."""
        raw = np.array(self.k, np.float64).reshape(-1, 3)
        projection = np.array(self.p, np.float64).reshape(-1, 4)[:, :3]
        first, second = (projection, raw) if rectified else (raw, projection)
        if _is_calibrated(first):
            return first
        return second if _is_calibrated(second) or not raw.size else raw

    def _distortion(self) -> tuple[str, tuple[float, ...]]:
        """Return the model and the coefficients as OpenCV takes them."""
        terms = self.d[: np.flatnonzero(self.d).max(initial=-1) + 1]  # without trailing zeros
        if not terms:
            return "", ()
        name = re.sub("[ -]", "_", self.model.strip().lower())
        if name not in _LENGTHS:
            error = unknown_choice("distortion model", self.model, _LENGTHS)
            raise InputError(f"{self.source}: {error} Or use the camera's rectified pictures.")
        lengths = _LENGTHS[name]
        if len(terms) > lengths[-1] or not np.isfinite(terms).all():
            raise InputError(
                f"{self.source} has {len(terms)} distortion coefficients, and a {name} lens has at "
                f"most {lengths[-1]}, all finite. Calibrate the camera."
            )
        length = next(length for length in lengths if length >= len(terms))
        model = FISHEYE if lengths == _LENGTHS[FISHEYE] else "plumb_bob"
        return model, terms + (0.0,) * (length - len(terms))

    def _rectified_roi(self, start: Array, extent: Array) -> tuple[Array, Array]:
        """Return REP 104's rectified region: the rectangle inside the raw region's outline."""
        raw = Lens(tuple(self._matrix(False).ravel()), self.size, *self._distortion())
        along = np.linspace(0, 1, 17)
        flat = np.zeros_like(along)
        sides = np.array([(flat, along), (along, flat), (flat + 1, along), (along, flat + 1)])
        outline = start + sides.transpose(0, 2, 1).reshape(-1, 2) * extent
        ideal = raw.ideal_pixels(outline, self._matrix(True), self._rotation())
        left, top, right, bottom = ideal.reshape(4, -1, 2)
        low = np.ceil([left[:, 0].max(), top[:, 1].max()])
        return low, np.floor([right[:, 0].min(), bottom[:, 1].min()]) - low

    def _window(self, size: tuple[int, int], rectified: bool) -> tuple[Array, Array]:
        """Return the sensor's pixel, (2,), at which a picture starts, and the binning, (2,)."""
        binning = np.maximum(self.binning, 1)
        start = np.array(self.roi[:2])
        extent = np.array(self.roi[2:] if all(self.roi[2:]) else self.size - start)
        if not (any(self.size) or all(self.roi[2:])):
            return start, binning
        if (np.abs(extent / binning - size) < 1).all():
            return start, binning
        if rectified and self.do_rectify:  # image_proc keeps the raw region, which was tried above
            inner_start, inner_extent = self._rectified_roi(start, extent)
            if (np.abs(inner_extent - binning * size) <= 2 * binning).all():
                return inner_start, binning
        if self.size == size:  # a driver that has applied its binning and region to K itself
            return np.zeros(2), np.ones(2)
        width, height = extent // binning
        applied = ", with its binning and roi" if (width, height) != self.size else ""
        raise InputError(
            f"{self.source} is for {width}×{height} pictures{applied}, and these are "
            f"{size[0]}×{size[1]}. Give the intrinsics for this resolution. Depth that is not "
            "aligned to the colour has its own."
        )


@lru_cache(maxsize=16)
def _lens(info: CameraInfo, size: tuple[int, int], rectified: bool) -> Lens:
    matrix = info._matrix(rectified)
    start, binning = info._window(size, rectified)
    if start.any() or (binning > 1).any():
        # A bin's centre lies between those of its pixels.
        matrix[:2, 2] -= start + (binning - 1) / 2
        matrix[:2] /= binning[:, None]
    intrinsics = tuple(matrix.ravel().tolist())
    if rectified or not _is_calibrated(matrix):
        return Lens(intrinsics, size)
    return Lens(intrinsics, size, *info._distortion())


@lru_cache(maxsize=16)  # so that it warns once
def _check(info: CameraInfo, size: tuple[int, int], rectified: bool) -> None:
    matrix = info._matrix(rectified)
    source = info.source
    if not (np.isfinite(matrix).all() and matrix[0, 0]) or np.array_equal(matrix, np.eye(3)):
        raise InputError(f"{source} has no intrinsics, in K or in P. Calibrate the camera.")
    (fx, skew, cx), (zero, fy, cy), last_row = matrix
    form = "The matrix is fx 0 cx / 0 fy cy / 0 0 1."
    if zero != 0 or last_row.tolist() != [0, 0, 1]:
        cause = "is transposed" if cx == cy == 0 else "is not a camera matrix"
        raise InputError(f"{source} {cause}. {form}")
    start, binning = info._window(size, rectified)
    width, height = info.size if all(info.size) else (start + binning * size).tolist()
    focal_lengths = f"{source} has focal lengths {fx:g} and {fy:g}."
    if not (width / 10 <= fx <= width * 20 and width / 10 <= fy <= width * 20):
        raise InputError(
            f"{focal_lengths} Give them in pixels, from {width / 10:g} to {width * 20} "
            "at this width."
        )
    if max(fx, fy) > MAX_STRETCH * min(fx, fy):
        raise InputError(f"{focal_lengths} One may be at most {MAX_STRETCH} times the other.")
    most = MAX_SKEW * fx
    if abs(skew) > most:
        raise InputError(
            f"{source} has a skew of {skew:g}, as its second number. It is in pixels, from "
            f"{-most:.3g} to {most:.3g}, and nearly always 0. {form}"
        )
    _check_centre(source, (cx, cy), (width, height))


def _check_centre(source: str, centre: tuple[float, float], size: tuple[int, int]) -> None:
    """A lens's axis meets its picture near the middle, which tells the size that K was made for."""

    def offset(other: tuple[float, float]) -> float:
        return float(np.abs(np.add(centre, 0.5) / other - 0.5).max())

    if offset(size) <= _ASIDE:
        return
    width, height = size
    cx, cy = centre
    seen = f"{source} puts the centre of a {width}×{height} picture at ({cx:g}, {cy:g})"
    remedy = "Give the intrinsics for this resolution, or name the crop as the CameraInfo's roi."
    resized = [(share * width, share * height) for share in _RESIZINGS]
    likeliest = min([*resized, *_VIDEO_MODES, size[::-1]], key=offset)
    if offset(likeliest) < _CENTRED:
        raise InputError(f"{seen}, as in one of {likeliest[0]:.0f}×{likeliest[1]:.0f}. {remedy}")
    if offset(size) > _AT_THE_EDGE:
        raise InputError(f"{seen}. {remedy}")
    if offset(size) > _CROPPED:
        _log.warning("%s. Unless it is cropped, the intrinsics are for another resolution.", seen)
