"""Reads a camera's intrinsics and pose from the files that users keep them in."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml.error import YAMLError

from rl_core.config.layers import DECIMAL_COMMA, safe_yaml
from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import pose_from_matrix
from rl_core.perception.input_files import NPY_MAGIC, decode_npy, read_input

MAX_MEBIBYTES = 1
RIGID_TOLERANCE = 0.005  # admits a rotation written with three decimals
MAX_POSE_DISTANCE = 100.0  # metres from the origin
MAX_SKEW = 0.02  # of the focal length; calibration finds a tenth of this at most
MAX_STRETCH = 4  # between the focal lengths, which differ in a picture that was resized

_CAMERA_INFO_KEY = re.compile(
    r"""(^|[\r{,])[ \t]*["']?(camera_matrix|k|K)["']?\s*:""", re.MULTILINE
)
# Brackets only group, except around one number: a spreadsheet may mean -1 by (1).
_WORD = re.compile(r"""\([\d.]+\)|[^\s,;\[\]()"']+""")
_INTRINSICS_FORM = "Give the 3×3 matrix fx 0 cx / 0 fy cy / 0 0 1, or a ROS camera_info YAML."
_POSE_FORM = "Give the camera-to-world matrix, 4×4 or 3×4, row by row and in metres."
_log = logging.getLogger(__name__)


def read_intrinsics(path: Path, width: int, height: int) -> Array:
    """Return the (3, 3) matrix in a file, checked against the size of the pictures."""
    content = read_input(path, "intrinsics file", MAX_MEBIBYTES)
    text = content.decode("utf-8-sig", errors="replace")
    if _CAMERA_INFO_KEY.search(text):
        numbers = _camera_info_matrix(text, path, width, height)
    else:
        numbers = _read_numbers(content, path, _INTRINSICS_FORM)
    if len(numbers) != 9:
        raise _wrong_count(path, numbers, "9", if_swapped=(12, 16), form=_INTRINSICS_FORM)
    matrix = numbers.reshape(3, 3)
    (fx, skew, cx), (zero, fy, cy), last_row = matrix
    if zero != 0 or last_row.tolist() != [0, 0, 1]:
        cause = "is transposed" if cx == cy == 0 else "is not a camera matrix"
        raise InputError(f"{path} {cause}. {_INTRINSICS_FORM}")
    focal_lengths = f"{path} has focal lengths {fx:g} and {fy:g}."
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
            f"{path} has a skew of {skew:g}, as its second number. It is in pixels, from "
            f"{-most:.3g} to {most:.3g}, and nearly always 0. {_INTRINSICS_FORM}"
        )
    centre = f"{path} puts the centre of a {width}×{height} picture at ({cx:g}, {cy:g})."
    off_centre = max(abs(cx / width - 0.5), abs(cy / height - 0.5))
    if off_centre > 0.45:
        raise InputError(f"{centre} Give the intrinsics for this resolution.")
    if off_centre > 0.15:
        _log.warning("%s Unless the picture is cropped, it is for another resolution.", centre)
    return matrix


def read_pose(path: Path) -> Pose:
    """Return the pose of a camera's optical frame in the world."""
    numbers = _read_numbers(read_input(path, "pose file", MAX_MEBIBYTES), path, _POSE_FORM)
    if len(numbers) not in (12, 16):
        raise _wrong_count(path, numbers, "12 or 16", if_swapped=(9,), form=_POSE_FORM)
    matrix = np.eye(4)
    matrix[: len(numbers) // 4] = numbers.reshape(-1, 4)
    rotation = matrix[:3, :3]
    cause = None
    if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-6):
        cause = "its last row is not 0 0 0 1" if matrix[:3, 3].any() else "it is transposed"
    elif np.abs(rotation.T @ rotation - np.eye(3)).max() > RIGID_TOLERANCE:
        cause = "its rotation scales or shears, or has fewer than three decimals"
    elif np.linalg.det(rotation) < 0:
        cause = "its rotation is a mirror image"
    if cause:
        raise InputError(f"{path} is not a rigid pose: {cause}. {_POSE_FORM}")
    distance = np.linalg.norm(matrix[:3, 3])
    if distance > MAX_POSE_DISTANCE:
        raise InputError(
            f"{path} puts the camera {distance:.4g} m from the origin; the limit is "
            f"{MAX_POSE_DISTANCE:g} m. If it is in millimetres, convert it to metres."
        )
    return pose_from_matrix(matrix)


def _read_numbers(content: bytes, path: Path, form: str) -> Array:
    """Return all the numbers of a .npy file or of matrix text, in reading order."""
    if content.startswith(NPY_MAGIC):
        return _finite(decode_npy(content, path), path)
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text. {form}")
    numbers = []
    lines = content.decode("utf-8-sig", errors="replace").replace("−", "-").splitlines()
    for line_number, line in enumerate(lines, start=1):
        row = re.split(r"#|%|//", line)[0]
        if found := _decimal_comma(row):
            raise InputError(
                f"{path}, line {line_number}: {found[:30]} has a decimal comma; decimals need a "
                f"point. {form}"
            )
        for word in _WORD.findall(row):
            try:
                numbers.append(float(word))
            except ValueError:
                raise InputError(
                    f"{path}, line {line_number}: {word[:30]!r} is not a number "
                    f"(a comment starts with #). {form}"
                ) from None
    return _finite(np.array(numbers), path)


def _decimal_comma(row: str) -> str | None:
    """Return a number with a decimal comma, if the row's separator is not the comma itself."""
    entries = re.findall(r"[^\s;\[\]()]+", re.sub(r',?",?', " ", row))
    with_commas = [entry for entry in entries if "," in entry]
    if len(entries) > 2 and with_commas and all(map(DECIMAL_COMMA.fullmatch, with_commas)):
        return str(with_commas[0])
    return None


def _finite(numbers: Array, path: Path) -> Array:
    if not (np.abs(numbers) < 1e9).all():
        raise InputError(f"{path} holds NaN, infinity or a huge number. Calibrate the camera.")
    return numbers.astype(np.float64).ravel()


def _wrong_count(
    path: Path, numbers: Array, expected: str, if_swapped: tuple[int, ...], form: str
) -> InputError:
    hint = "A comma separates numbers; decimals need a point."
    if len(numbers) in if_swapped:
        hint = f"Are the intrinsics and pose files swapped? {hint}"
    return InputError(f"{path} holds {len(numbers)} numbers, not {expected}. {form} {hint}")


def _camera_info_matrix(text: str, path: Path, width: int, height: int) -> Array:
    """Read what camera_calibration saves, or what `ros2 topic echo` prints of a CameraInfo."""
    try:
        document = next(safe_yaml(str(path)).load_all(text))
        info = {str(key).lower(): value for key, value in document.items()}
        matrix = _info_numbers(info, "camera_matrix", "k")
        distortion = _info_numbers(info, "distortion_coefficients", "d")
        projection = _info_numbers(info, "projection_matrix", "p")
        file_width = _info_numbers(info, "image_width", "width")
        file_height = _info_numbers(info, "image_height", "height")
    except (YAMLError, ValueError, TypeError, AttributeError, RecursionError) as error:
        cause = " ".join(str(getattr(error, "problem", error)).split())[:160]
        if mark := getattr(error, "problem_mark", None):
            cause += f", at line {mark.line + 1}. Use plain spaces, not tabs or no-break ones"
        raise InputError(f"{path} is not valid camera_info: {cause}. {_INTRINSICS_FORM}") from error
    calibrated = np.concatenate([file_width, file_height]).tolist()
    if len(calibrated) == 2 and calibrated not in ([0, 0], [width, height]):
        raise InputError(
            f"{path} is for {calibrated[0]:g}×{calibrated[1]:g} pictures, and these are "
            f"{width}×{height}. Give the intrinsics for this resolution."
        )
    if distortion.any():
        _log.warning("%s has lens distortion; the pictures are taken to be rectified.", path)
        if len(projection) == 12 and projection.any():
            matrix = projection.reshape(3, 4)[:, :3]
    return _finite(matrix, path)


def _info_numbers(info: dict[str, Any], file_key: str, message_key: str) -> Array:
    value = info.get(file_key, info.get(message_key, []))
    if isinstance(value, dict):
        value = value.get("data", [])
    rows = value if isinstance(value, list) else [value]
    if len(rows) > 16:
        raise ValueError(f"{file_key} has {len(rows)} entries")
    items = [item for row in rows for item in (row if isinstance(row, list) else [row])]
    if any(isinstance(item, bool) for item in items):
        raise ValueError(f"{file_key} should be numbers, not true or false")
    return np.array([float(item) for item in items])
