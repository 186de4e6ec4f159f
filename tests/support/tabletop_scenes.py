"""Ray-cast RGB-D views of level rectangles over a table, whose true areas are known."""

from dataclasses import dataclass

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import CameraFrame
from rl_core.geometry.poses import pose_from_matrix

WHITE = (240, 240, 235)
DARK = (18, 18, 20)
GREY = (128, 128, 128)
WOOD = (170, 120, 70)
BLUE = (40, 70, 190)
RED = (200, 40, 50)
TABLES = {"white": (WHITE, 0.0), "dark": (DARK, 0.0), "wood": (WOOD, 0.25)}
SENSORS = {
    "clean": {},
    "noisy": {"depth_noise": 0.003, "color_noise": 4},
    "miscalibrated": {"depth_noise": 0.002, "pose_error": (0.02, 0.03)},
    "coarse": {"pixels": 160},
    "oblique": {"pitch": 0.5, "position": (0, -1, 2)},
}


@dataclass(frozen=True)
class Sheet:
    width: float = 0.6
    length: float = 0.5
    z: float = 0.009
    color: tuple = BLUE
    centre: tuple = (0.0, 0.08)
    angle: float = 0.3

    @property
    def area(self):
        return self.width * self.length

    def covers(self, points):
        x, y = points[..., 0] - self.centre[0], points[..., 1] - self.centre[1]
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return (abs(x * cos + y * sin) < self.width / 2) & (
            abs(y * cos - x * sin) < self.length / 2
        )


def view(
    sheets,
    table=GREY,
    *,
    grain=0.0,
    depth_noise=0.0,
    color_noise=0.0,
    position=(0.0, 0.08, 2.0),
    pitch=0.0,
    pose_error=(0.0, 0.0),
    pixels=320,
    name="overhead",
):
    """`pose_error` is the (radians of tilt, metres of height) by which calibration is wrong."""
    focal = 444.0 * pixels / 320
    middle = (pixels - 1) / 2
    intrinsics = np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]])
    pose = np.eye(4)
    pose[:3, :3] = euler2mat(np.pi + pitch, 0, 0)
    pose[:3, 3] = position
    v, u = np.indices((pixels, pixels))
    rays = np.stack([(u - middle) / focal, (v - middle) / focal, np.ones(u.shape)], -1)
    rays = rays @ pose[:3, :3].T
    depth = -position[2] / rays[..., 2]
    x, y, _ = np.moveaxis(position + rays * depth[..., None], -1, 0)
    streaks = np.sin(90 * y + 4 * np.sin(7 * x)) + 0.6 * np.sin(23 * y + 1) + 0.4 * np.sin(310 * y)
    color = table * (1 + grain * streaks[..., None] * (0.4, 0.5, 0.65))
    for sheet in sorted(sheets, key=lambda sheet: sheet.z):
        distance = (sheet.z - position[2]) / rays[..., 2]
        hit = sheet.covers(position + rays * distance[..., None])
        depth[hit] = distance[hit]
        color[hit] = sheet.color
    rng = np.random.default_rng(0)
    depth += rng.normal(0, depth_noise, depth.shape)
    color = np.clip(color + rng.normal(0, color_noise, color.shape), 0, 255)
    pose[:3] = euler2mat(0, pose_error[0], 0) @ pose[:3]
    pose[2, 3] += pose_error[1]
    return CameraFrame(
        name, color.astype(np.uint8), depth.astype(np.float32), intrinsics, pose_from_matrix(pose)
    )
