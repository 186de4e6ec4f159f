"""A rig's cameras with a RealSense's optics: a distorting colour lens, and a wider depth sensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from transforms3d.euler import euler2mat

from rl_core.config.rig import Camera
from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array, Pose
from rl_core.geometry.cameras import camera_pose, intrinsics_matrix
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.poses import compose, matrix_from_pose
from rl_core.perception.charuco import Board
from rl_core.perception.hand_eye import board_centre, choose_camera_and_arm
from rl_core.perception.lenses import Lens
from rl_core.sim.rendering.camera import CameraConditions, TableCamera
from rl_core.sim.rendering.sensor_noise import SensorNoise

# A D435's depth sensor sits 15 mm beside the colour lens, and sees 87° where that sees 69°.
COLOR_FROM_DEPTH = Pose((0.015, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))
_DEPTH_FOCAL_SHARE = 0.69
_SQUARE_PIXELS = 96
_MARGIN_PIXELS = 24
_OVERSAMPLING = 3
_INK = 25
_PAPER = 235
_BOARD_THICKNESS = 0.005  # metres


@dataclass(frozen=True)
class PlacedBoard:
    """A calibration board in the scene."""

    board: Board
    world_from_board: Array  # (4, 4)


class HeldBoard:
    """A board where `rl calibrate` asks for it: on the table, or on an arm's tool."""

    def __init__(self, rig: RigFile, camera: str, arm: str, board: Board) -> None:
        camera, arm = choose_camera_and_arm(rig, camera, arm)
        self._board = board
        self._row = sorted(rig.arms).index(arm)
        self._kinematics = Kinematics(rig.arms[arm])
        model = rig.arms[arm]
        self._on_table = bool(rig.cameras[camera].arm)
        self._pose = np.eye(4)  # in the world, or else on the flange
        self._pose[:3, :3] = euler2mat(np.pi, 0, model.ahead)
        corner = self._pose[:3, :3] @ (*-board.size / 2, 0)
        self._pose[:3, 3] = board_centre(model) + corner + (0, 0, _BOARD_THICKNESS)
        if not self._on_table:
            tip = board_centre(model) + np.array([0, 0, 0.4])
            self._pose[:3, 3] += (0, 0, 0.4) + self._pose[:3, 0] * (board.size[0] / 2 + 0.06)
            (joints,) = self._kinematics.solve(tip[None], np.array([[0.0, 0.0, -1.0]]))
            self._pose = np.linalg.inv(self._kinematics.frames(joints)[-1]) @ self._pose

    def placed(self, joints: Array) -> PlacedBoard:
        """Return the board for `joints` of `Rig.joints_shape`."""
        holder = np.eye(4) if self._on_table else self._kinematics.frames(joints[self._row])[-1]
        return PlacedBoard(self._board, holder @ self._pose)


def _lens(camera: Camera, distortion: tuple[float, ...] = (0.0,) * 5) -> Lens:
    intrinsics = tuple(intrinsics_matrix(camera).ravel().tolist())
    return Lens(intrinsics, (camera.width, camera.height), "plumb_bob", distortion)


class FakeCamera:
    """Takes the pictures that one camera's driver would publish."""

    def __init__(self, rig: RigFile, name: str) -> None:
        camera = rig.cameras[name]
        quirks = rig.simulation
        driver = rig.drivers.cameras[name]
        if true_pose := quirks.true_poses.get(name):
            key = "flange_from_camera" if camera.arm else "world_from_camera"
            camera = camera.model_copy(update={key: true_pose})
        self._rig = rig
        self._name = name
        self._camera = camera
        self.aligned = not (driver.depth_info or driver.points)
        wide = camera.model_copy(update={"focal_length": _DEPTH_FOCAL_SHARE * camera.focal_length})
        self._sensors = [camera] if self.aligned else [camera, wide]
        self.color_lens = _lens(camera, quirks.distortion)
        self.depth_lens = self.color_lens if self.aligned else _lens(wide)
        self._noise = SensorNoise(quirks.depth_noise, holes=0.01, edge_holes=0.4, color=2.0)
        pixels = np.indices((camera.height, camera.width), np.float32)[::-1].reshape(2, -1).T
        matrix = self.color_lens.matrix
        ideal = cv2.undistortPoints(pixels[:, None], matrix, np.array(quirks.distortion), P=matrix)
        self._columns, self._rows = cv2.split(ideal.reshape(camera.height, camera.width, 2))
        self._views: list[TableCamera] = []
        self._conditions: CameraConditions | None = None
        self._taken = 0

    def pose(self, joints: Array) -> Pose:
        """Return where the colour lens truly is."""
        return camera_pose(self._rig, self._camera, joints)

    def capture(
        self,
        joints: Array,
        conditions: CameraConditions,
        surfaces: tuple[Sequence[VisualMesh], Sequence[VisualMesh]],
        board: PlacedBoard | None = None,
    ) -> tuple[Array, Array]:
        """Return (H, W, 3) uint8 RGB and (H, W) float32 metres, of fixtures and moving surfaces."""
        pose = self.pose(joints)
        if conditions is not self._conditions or pose != self._views[0].pose:
            clean = replace(conditions, noise=None, pose_error=np.eye(4))
            poses = zip(self._sensors, (pose, compose(pose, COLOR_FROM_DEPTH)), strict=False)
            self._views = [TableCamera(self._name, sensor, clean, at) for sensor, at in poses]
            self._conditions = conditions
        frames = [view.capture(*surfaces, 0) for view in self._views]
        color = frames[0].color
        depth = frames[-1].depth
        if board:
            self._draw_board(color, frames[0].depth, board, matrix_from_pose(pose))
        ideal = self._columns, self._rows
        color = cv2.remap(color, *ideal, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        if self.aligned:
            depth = cv2.remap(depth, *ideal, cv2.INTER_NEAREST)
        self._taken += 1
        return self._noise.apply(color, depth, self._taken)

    def _draw_board(self, color: Array, depth: Array, placed: PlacedBoard, camera: Array) -> None:
        """Draw it wherever it is nearest, with the smooth edges that corners are measured by."""
        board = placed.board
        height, width = depth.shape
        texel = board.square / _SQUARE_PIXELS
        corner = (0.5 - _MARGIN_PIXELS) * texel
        board_from_texel = np.array([[texel, 0, corner], [0, texel, corner], [0, 0, 0], [0, 0, 1]])
        pose = np.linalg.inv(camera) @ placed.world_from_board
        if pose[:3, 2] @ pose[:3, 3] <= 0 or pose[2, 3] <= 0:
            return  # its back, or behind the camera
        seen = self.color_lens.matrix @ (pose @ board_from_texel)[:3]
        scale = _OVERSAMPLING
        shift = (_OVERSAMPLING - 1) / 2
        finer = np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]]) @ seen
        texture = board.picture(_SQUARE_PIXELS, _MARGIN_PIXELS) / np.float32(255)
        layers = np.dstack([_INK + (_PAPER - _INK) * texture, np.ones_like(texture)])
        drawn = cv2.warpPerspective(layers, finer, (scale * width, scale * height))
        drawn = cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA)
        shade, cover = cv2.split(cv2.GaussianBlur(drawn, (0, 0), 0.5))
        by_column, by_row, offset = np.linalg.inv(seen)[2]
        nearness = np.add.outer(by_row * np.arange(height) + offset, by_column * np.arange(width))
        shows = (cover > 0) & (nearness * depth > 1)
        color[shows] = shade[shows, None] + (1 - cover[shows, None]) * color[shows]
