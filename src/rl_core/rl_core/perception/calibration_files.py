"""Reads a camera's intrinsics and pose from the files that users keep them in."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml.error import YAMLError

from rl_core.config.layers import DECIMAL_COMMA, safe_yaml
from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import pose_from_matrix
from rl_core.perception.camera_info import CameraInfo
from rl_core.perception.input_files import NPY_MAGIC, decode_npy, read_input

MAX_MEBIBYTES = 1
RIGID_TOLERANCE = 0.005  # admits a rotation written with three decimals
MAX_POSE_DISTANCE = 100.0  # metres from the origin

_CAMERA_INFO_KEY = re.compile(
    r"""(^|[\r{,])\s*["']?(camera_matrix|intrinsic_matrix|k|fx)["']?\s*:""",
    re.MULTILINE | re.IGNORECASE,
)
_OPENCV_MARKUP = re.compile(r"%YAML:1\.0|!!opencv-matrix")
_BAD_DOCUMENT = (YAMLError, ValueError, TypeError, AttributeError, RecursionError, StopIteration)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|%|//")  # but not a spreadsheet's #N/A or #DIV/0!
# Brackets only group, except around one number: a spreadsheet may mean -1 by (1).
_WORD = re.compile(r"""\([\d.]+\)|[^\s,;\[\]()"']+""")
_DISTORTION_KEYS = (
    *("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist_coeff", "distcoeffs"),
    *("dist", "d"),
)
_INTRINSICS_FORM = (
    "Give the 3×3 matrix fx 0 cx / 0 fy cy / 0 0 1, a ROS camera_info YAML, or Open3D's JSON."
)
_POSE_FORM = "Give the camera-to-world matrix, 4×4 or 3×4, row by row and in metres."


def read_intrinsics(path: Path) -> CameraInfo:
    """Return the calibration in a file."""
    content = read_input(path, "intrinsics file", MAX_MEBIBYTES)
    text = content.decode("utf-8-sig", errors="replace")
    if _CAMERA_INFO_KEY.search(text):
        info = _read_camera_info(text, path)
    else:
        info = CameraInfo(
            str(path), tuple(_read_numbers(content, path, 3, _INTRINSICS_FORM).tolist())
        )
    numbers = _finite(np.array(info.k), path)
    if len(numbers) != 9:
        raise _wrong_count(path, numbers, "9", if_swapped=(12, 16), form=_INTRINSICS_FORM)
    _finite(np.array([*info.d, *info.p]), path)
    return info


def read_pose(path: Path) -> Pose:
    """Return the pose of a camera's optical frame in the world."""
    numbers = _read_numbers(read_input(path, "pose file", MAX_MEBIBYTES), path, 4, _POSE_FORM)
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


def _read_numbers(content: bytes, path: Path, columns: int, form: str) -> Array:
    """Return all the numbers of a .npy file or of matrix text, in reading order."""
    if content.startswith(NPY_MAGIC):
        return _finite(decode_npy(content, path), path)
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text. {form}")
    numbers = []
    lines = content.decode("utf-8-sig", errors="replace").replace("−", "-").splitlines()
    for line_number, line in enumerate(lines, start=1):
        row = _COMMENT.split(line)[0]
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
        cells = re.split("[,;]", row)
        if len(cells) >= columns and 0 < len(_WORD.findall(row)) < columns:
            raise InputError(f"{path}, line {line_number}: a cell is empty. {form}")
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


def _document(text: str, path: Path) -> Any:
    if text.lstrip().startswith(("{", "//")):  # JSON may have tabs and such comments; YAML may not
        text = re.sub(r"(?m)^[ \t]*//.*$", "", text).replace("\t", " ")
        with suppress(ValueError):
            return json.loads(text)
    return next(filter(None, safe_yaml(str(path)).load_all(_OPENCV_MARKUP.sub("", text))))


def _read_camera_info(text: str, path: Path) -> CameraInfo:
    """Read what camera_calibration, OpenCV or Open3D saves, or what `ros2 topic echo` prints."""
    try:
        document = _document(text, path)
        fields = {str(key).lower(): value for key, value in document.items()}
        fields |= fields.get("intrinsic", {})  # Open3D's, where the file has a pose too
        roi = fields.get("roi") or {}
        return CameraInfo(
            str(path),
            k=_camera_matrix(fields),
            size=(_whole(fields, "image_width", "width"), _whole(fields, "image_height", "height")),
            model=str(fields.get("distortion_model") or "plumb_bob"),
            d=_distortion(fields),
            r=_numbers(fields, "rectification_matrix", "r", count=9),
            p=_numbers(fields, "projection_matrix", "p", count=12),
            binning=(_whole(fields, "binning_x"), _whole(fields, "binning_y")),
            roi=(
                _whole(roi, "x_offset"),
                _whole(roi, "y_offset"),
                _whole(roi, "width"),
                _whole(roi, "height"),
            ),
            do_rectify=roi.get("do_rectify") is True,
        )
    except _BAD_DOCUMENT as error:
        cause = " ".join(str(getattr(error, "problem", error)).split())[:160]
        if mark := getattr(error, "problem_mark", None):
            cause += f", at line {mark.line + 1}"
            if re.search("[\t\xa0]", text):
                cause += ". Use plain spaces, not tabs or no-break ones"
        raise InputError(f"{path} is not valid camera_info: {cause}. {_INTRINSICS_FORM}") from error


def _camera_matrix(fields: dict[str, Any]) -> tuple[float, ...]:
    if by_columns := _numbers(fields, "intrinsic_matrix", count=9):
        matrix = np.reshape(by_columns, (3, 3))
        # Open3D writes it by columns; others have borrowed the key for rows.
        return tuple((matrix.T if matrix[2, :2].any() else matrix).ravel().tolist())
    if matrix_by_rows := _numbers(fields, "camera_matrix", "k"):
        return matrix_by_rows
    found = [_numbers(fields, *keys) for keys in (("fx",), ("fy",), ("cx", "ppx"), ("cy", "ppy"))]
    if any(len(each) != 1 for each in found):
        raise ValueError("it needs camera_matrix, k, or all of fx, fy, cx and cy, at its top level")
    (fx,), (fy,), (cx,), (cy,) = found
    return fx, 0, cx, 0, fy, cy, 0, 0, 1


def _distortion(fields: dict[str, Any]) -> tuple[float, ...]:
    """Return the coefficients, which may also stand one by one under OpenCV's names."""
    if "p1" not in fields:  # only the polynomial has it
        return _numbers(fields, *_DISTORTION_KEYS)
    names = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
    return tuple((_numbers(fields, name, count=1) or (0.0,))[0] for name in names)


def _whole(fields: dict[str, Any], *keys: str) -> int:
    (number,) = _numbers(fields, *keys, count=1) or (0.0,)
    if not (0 <= number < 1e6 and number.is_integer()):
        raise ValueError(f"{keys[-1]} is {number:g}, and should be whole pixels")
    return int(number)


def _numbers(fields: dict[str, Any], *keys: str, count: int | None = None) -> tuple[float, ...]:
    """Return the numbers under the first of `keys` that is there: none, or else `count`."""
    key = next((key for key in keys if fields.get(key) is not None), None)
    value = fields[key] if key else []
    if isinstance(value, dict):
        value = value.get("data", [])
    rows = value if isinstance(value, list) else [value]
    if len(rows) > 16:
        raise ValueError(f"{key} has {len(rows)} entries")
    items = [item for row in rows for item in (row if isinstance(row, list) else [row])]
    if any(isinstance(item, bool | None) for item in items):
        raise ValueError(f"{key} should be numbers, not true or false or null")
    if items and count not in (None, len(items)):
        raise ValueError(f"{key} has {len(items)} numbers, not {count}")
    return tuple(float(item) for item in items)
