"""What the networks are shown: the maps, turned so that the action runs along their rows.

Planes are (S, S, 4) uint8: height in millimetres; seams, where the colour changes on an object;
the target; and where the arm reaches, which only the masks use. Stored weights depend on all this.
"""

from functools import lru_cache

import cv2
import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array, Arrays
from rl_core.geometry.kinematics import within_reach
from rl_core.perception import MapGrid
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

HEIGHT, SEAMS, TARGET, REACH = range(4)
PIXEL = 0.004  # metres, in a turned picture
RADIUS = {GRASP: 16, PUSH: 32}  # pixels that a network sees to each side
PUSH_LEAD = 12  # pixels from a push's start to the middle of what its network sees
HEADINGS = 8  # in half a turn

_AROUND = np.ones((3, 3), np.uint8)


@lru_cache(maxsize=4)
def _reach(arm: Arm, grid: MapGrid) -> Array:
    reached = within_reach(arm, grid.cell_centres()).astype(np.uint8)
    return 255 * cv2.erode(reached, _AROUND)


def make_planes(config: PushGraspConfig, observation: Arrays, target: Array) -> Array:
    """Return the planes of an observation and its target, (S, S) bool."""
    inner = cv2.erode(observation["mask"].astype(np.uint8), _AROUND)
    seams = cv2.morphologyEx(observation["color"], cv2.MORPH_GRADIENT, _AROUND).max(axis=2) * inner
    height = (1000 * observation["height"]).round().clip(observation["mask"], 255)
    reach = _reach(config.arm, config.perception.grid)
    return np.dstack([height, 3 * seams.clip(0, 85), 255 * target, reach]).astype(np.uint8)


def turned(
    planes: Array,
    grid: MapGrid,
    middle: Array,
    yaw: float,
    radius: int,
    pixel: float = PIXEL,
    border: int = cv2.BORDER_CONSTANT,
) -> Array:
    """Cut a square of 2 × `radius` + 1 pixels around a world point (2,); its x is along `yaw`."""
    cos, sin = pixel / grid.cell * np.cos(yaw), pixel / grid.cell * np.sin(yaw)
    row, column = grid.to_cells(middle)
    to_cells = np.array(
        [[cos, -sin, column - radius * (cos - sin)], [sin, cos, row - radius * (sin + cos)]]
    )
    side = 2 * radius + 1
    return cv2.warpAffine(
        planes, to_cells, (side, side), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border
    )


def crop(planes: Array, grid: MapGrid, primitive: str, pose: Array, spare: int = 0) -> Array:
    """Return what a network sees, (3, C, C), of a grasp or a push's start at (x, y, yaw)."""
    lead = PIXEL * PUSH_LEAD if primitive == PUSH else 0.0
    middle = pose[:2] + lead * np.array([np.cos(pose[2]), np.sin(pose[2])])
    picture = turned(planes, grid, middle, pose[2], RADIUS[primitive] + spare)
    return np.ascontiguousarray(picture[..., :REACH].transpose(2, 0, 1))
