"""Hand-eye calibration: a camera's pose from views of a board, while an arm carries either."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, RobotLearningError, unknown_choice
from rl_core.geometry.poses import rigid_transform
from rl_core.perception.charuco import BoardDetection

MIN_VIEWS = 6
MAX_PIXELS = 2.0  # a larger residual is no calibration
_MIN_TILT = np.radians(3)  # the spread of the flange's turns about its second axis
_TILT = np.radians(22)


@dataclass(frozen=True)
class Calibration:
    """A camera's pose, and how well it explains the detections."""

    mount_from_camera: Array  # (4, 4), in the world or on the flange
    residuals: dict[str, float]


def choose_camera_and_arm(rig: Rig, camera: str, arm: str) -> tuple[str, str]:
    """Return the camera to calibrate, and the arm that carries it or the board; "" chooses."""
    if not camera and len(rig.cameras) > 1:
        raise InputError(f"Name the camera with --camera: {', '.join(rig.cameras)}.")
    camera = camera or next(iter(rig.cameras))
    if camera not in rig.cameras:
        raise unknown_choice("camera", camera, rig.cameras)
    own = rig.cameras[camera].arm
    arms = [own] if own else [name for name, each in rig.arms.items() if each.tool != "blower"]
    if not arms or arm not in ("", *arms):
        raise unknown_choice(f"arm for calibrating {camera}", arm, arms)
    return camera, arm or arms[0]


def board_centre(arm: Arm) -> Array:
    """Return the point on the table, (3,), that an arm's views are arranged around."""
    heading = np.array([np.cos(arm.ahead), np.sin(arm.ahead), 0])
    return np.asarray(np.array(arm.base) * (1, 1, 0) + heading * sum(arm.reach) / 2)


def views(arm: Arm, *, carries_camera: bool) -> Iterator[tuple[Array, Array]]:
    """Yield, without end, tip positions and directions (3,) that are tilted all ways."""
    rng = np.random.default_rng(0)
    scatter = 0.03 if carries_camera else 0.12
    while True:
        direction = Rotation.from_rotvec([*rng.uniform(-_TILT, _TILT, 2), 0]).apply([0, 0, -1])
        distance = rng.uniform(0.2, 0.35) if carries_camera else rng.uniform(0.35, 0.6)
        aside = np.append(rng.uniform(-scatter, scatter, 2), 0)
        yield board_centre(arm) + aside - distance * direction, direction


def _transform(parameters: Array) -> Array:
    """Return the (4, 4) matrix of a rotation vector and a translation, together (6,)."""
    return rigid_transform(Rotation.from_rotvec(parameters[:3]).as_matrix(), parameters[3:])


def _parameters(matrix: Array) -> Array:
    return np.append(Rotation.from_matrix(matrix[:3, :3]).as_rotvec(), matrix[:3, 3])


def _camera_from_board(detection: BoardDetection, intrinsics: Array) -> Array:
    _, turn, shift = cv2.solvePnP(detection.points, detection.pixels, intrinsics, np.zeros(5))
    return _transform(np.append(turn, shift))


def _check_views(links: Array) -> None:
    if len(links) < MIN_VIEWS:
        raise RobotLearningError(
            f"The board was seen in {len(links)} views, and {MIN_VIEWS} are needed. Check that it "
            "faces the camera, is well lit, and has the squares that --board states."
        )
    turns = Rotation.from_matrix(links[:, :3, :3] @ links[0, :3, :3].T).as_rotvec()
    second_variance = np.linalg.eigvalsh(np.cov(turns.T))[1]
    if np.sqrt(second_variance.clip(0)) < _MIN_TILT:
        raise RobotLearningError("The views turn about one axis at most. Tilt the tool both ways.")


def calibrate(links: Array, detections: Sequence[BoardDetection], intrinsics: Array) -> Calibration:
    """Solve for the camera and the board together, by the corners' error in the pictures.

    `links` (V, 4, 4) give the frame that holds the board in the one that holds the camera: the
    flange in the world for a fixed camera, and the world in the flange for a carried one.
    """
    _check_views(links)
    seen = np.array([_camera_from_board(detection, intrinsics) for detection in detections])
    inverse = np.linalg.inv(links)
    turn, shift = cv2.calibrateHandEye(
        list(inverse[:, :3, :3]),
        list(inverse[:, :3, 3]),
        list(seen[:, :3, :3]),
        list(seen[:, :3, 3]),
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    camera = rigid_transform(turn, shift.ravel())

    def predicted_boards(parameters: Array) -> Array:
        camera_from_mount = np.linalg.inv(_transform(parameters[:6]))
        holder_from_board = _transform(parameters[6:])
        return np.asarray(camera_from_mount @ links @ holder_from_board)

    def reprojection_errors(parameters: Array) -> Array:
        errors = []
        for pose, detection in zip(predicted_boards(parameters), detections, strict=True):
            rays = (detection.points @ pose[:3, :3].T + pose[:3, 3]) @ intrinsics.T
            errors.append(rays[:, :2] / rays[:, 2:] - detection.pixels)
        return np.concatenate(errors).ravel()

    pixels = np.inf
    if np.isfinite(camera).all() and np.linalg.det(camera) > 0:
        start = np.append(_parameters(camera), _parameters(inverse[0] @ camera @ seen[0]))
        fit = least_squares(reprojection_errors, start, loss="soft_l1", f_scale=0.5, x_scale="jac")
        pixels = float(np.sqrt(2 * np.mean(reprojection_errors(fit.x) ** 2)))
    if not pixels < MAX_PIXELS:
        raise RobotLearningError(
            f"No pose explains the views: the corners miss by {pixels:.1f} pixels. Check that the "
            "board cannot slip, the size of its squares, and that the right arm carries it."
        )
    spread = np.sqrt(np.diag(np.linalg.pinv(fit.jac.T @ fit.jac)) * pixels**2 / 2)
    residuals = {
        "views": len(detections),
        "pixels": round(pixels, 3),
        "position_sigma": round(float(np.linalg.norm(spread[3:6])), 5),  # metres
        "angle_sigma": round(float(np.linalg.norm(spread[:3])), 5),  # radians
    }
    return Calibration(_transform(fit.x[:6]), residuals)
