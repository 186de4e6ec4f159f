"""What the networks are shown. Policy and learner share this, so both see the same pictures.

Only the mask and the heights are used, so a cloth's colour and the light cannot matter. Pictures
are (3, S, S) uint8: mask, height, and the steps in height that show folds and hems.

Stored weights depend on every size and scale here: other values need networks with new names.
"""

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.perception import MapGrid
from rl_tasks.cloth.config import ClothConfig

CHANNELS = 3
# Pixels along a side, and metres per pixel.
OVERVIEW = (24, 0.04)
CLOSE_UP = (12, 0.0125)
SURROUNDINGS = (12, 0.03)
BLOW_VIEW = (32, 0.035)
POSE_NUMBERS = 7
HOLD_NUMBERS = 3
AIM_NUMBERS = 2

_HEIGHT_SCALE = 0.25  # metres
_STEP_SCALE = 0.04  # metres: about two simulated layers
_LENGTH_SCALE = 0.4  # metres
_AIM_SCALE = (10, 2)  # brings offset and yaw to about -1 to 1
# In cloth sizes, the root of the area seen: a lift's overview, and its middle beyond the line.
_LIFT_VIEW_SIDE = 2.3
_LIFT_VIEW_AHEAD = 0.4
_LEAST_SIZE = 0.05  # metres
_BLOW_VIEW_AHEAD = 0.38  # metres from the holding line to the middle of the picture


def grasp_inputs(observation: Arrays, pairs: Array, grid: MapGrid) -> Arrays:
    """Return the grasp network's inputs for K pairs (K, 2, 3) of left and right points.

    Pictures are turned so that the grippers lie along their columns, with most of the cloth toward
    the last row, and the overview is scaled to the cloth. One network then serves every angle and
    size, and learns from every grasp.
    """
    image = _cloth_image(observation)
    left, right = pairs[:, 0, :2], pairs[:, 1, :2]
    middle = (left + right) / 2
    width, along, across, beyond = _line_frames(observation, pairs, grid)
    ends = [(left, along), (right, -along)]
    size = max(float(np.sqrt(observation["area"])), _LEAST_SIZE)
    view = OVERVIEW[0], _LIFT_VIEW_SIDE * size / OVERVIEW[0]
    centres = middle + _LIFT_VIEW_AHEAD * size * across
    sizes = np.full_like(width, size / _LENGTH_SCALE)
    lengths = np.column_stack([width / size, sizes, 2 * beyond / size, middle / _LENGTH_SCALE])
    return {
        "overview": _crops(image, grid, view, centres, along, across),
        "close_ups": np.stack([_crops(image, grid, CLOSE_UP, *end, across) for end in ends], 1),
        # Width, size, how far beyond the line the cloth lies, the middle's x and y, cos and sin.
        "pose": np.column_stack([lengths, along]).astype(np.float32),
    }


def move_inputs(observation: Arrays, pairs: Array, grid: MapGrid) -> Arrays:
    """Return the grasp network's inputs for K pairs (K, 2, 3) of a pick and a drop.

    Pictures are centred on the pick and turned so that it moves toward the last column. The drop is
    bare table, so the second close-up is a wider one of the pick. A move does the same anywhere and
    in any direction, so the pose leaves those out.
    """
    image = _cloth_image(observation)
    pick = pairs[:, 0, :2]
    length, along, across, beyond = _line_frames(observation, pairs, grid)
    size = np.full_like(length, np.sqrt(observation["area"]))
    pose = np.zeros((len(pairs), POSE_NUMBERS), np.float32)
    pose[:, :3] = np.column_stack([length, size, np.abs(beyond)]) / _LENGTH_SCALE
    overview, *close_ups = (
        _crops(image, grid, shape, pick, along, across)
        for shape in (OVERVIEW, CLOSE_UP, SURROUNDINGS)
    )
    return {"overview": overview, "close_ups": np.stack(close_ups, 1), "pose": pose}


def blow_inputs(
    observation: Arrays, aims: Array, config: ClothConfig, previous: Array | None = None
) -> Arrays:
    """Return the blow network's inputs: one picture, and K aims (K, 2) of offset and yaw.

    The `previous` aim of the round, (2,), counts only under `agent.previous_blow`.
    """
    settings = config.primitives
    if previous is None or not config.agent.previous_blow:
        previous = np.zeros(AIM_NUMBERS)
    middle = np.array([[0, settings.hold_y + _BLOW_VIEW_AHEAD]])
    x, y = np.eye(2)[:, None]
    width = observation["grippers"][1, 0] - observation["grippers"][0, 0]
    lengths = np.array([width, np.sqrt(observation["area"])]) / _LENGTH_SCALE
    return {
        "view": _crops(_cloth_image(observation), config.perception.grid, BLOW_VIEW, middle, x, y),
        "hold": np.array([[*lengths, observation["moves"] / 4]], np.float32),
        "aim": (aims * _AIM_SCALE).astype(np.float32),
        "previous": (previous[None] * _AIM_SCALE).astype(np.float32),
    }


def _line_frames(observation: Arrays, pairs: Array, grid: MapGrid) -> tuple[Array, ...]:
    """Describe the line from the first to the second point of each pair.

    Returns:
        Its length (K,); unit axes (K, 2) along it, and across it toward the cloth's centroid; and
        how far to its left that centroid lies, (K,).
    """
    first = pairs[:, 0, :2]
    span = pairs[:, 1, :2] - pairs[:, 0, :2]
    length = np.linalg.norm(span, axis=1)
    along = np.where(length[:, None] > 0, span / length[:, None].clip(1e-12), (1, 0))
    across = along[:, ::-1] * (-1, 1)
    centroid = grid.to_world(np.argwhere(observation["mask"]).mean(axis=0))
    beyond = ((centroid - first) * across).sum(axis=1)
    return length, along, across * np.where(beyond < 0, -1, 1)[:, None], beyond


def _cloth_image(observation: Arrays) -> Array:
    height = observation["height"].clip(0)
    steps = cv2.morphologyEx(height, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    planes = [observation["mask"], np.sqrt(height / _HEIGHT_SCALE), steps / _STEP_SCALE]
    return np.asarray((np.stack(planes, axis=-1).clip(0, 1) * 255).astype(np.uint8))


def _crops(
    image: Array, grid: MapGrid, shape: tuple[int, float], centres: Array, x: Array, y: Array
) -> Array:
    """Cut (K, 3, S, S) squares around world points (K, 2), with unit axes `x` and `y` (K, 2)."""
    side, metres = shape
    stride = metres / grid.cell
    if stride >= 2:
        image = cv2.GaussianBlur(image, (0, 0), 0.35 * stride)
    ticks = ((np.arange(side) - (side - 1) / 2) * stride).astype(np.float32)
    origins = grid.to_cells(centres)[:, ::-1]
    columns, rows = (
        origins[:, axis, None, None].astype(np.float32)
        + x[:, axis, None, None].astype(np.float32) * ticks
        + y[:, axis, None, None].astype(np.float32) * ticks[:, None]
        for axis in (0, 1)
    )
    count = len(centres)
    crops = cv2.remap(image, columns.reshape(count, -1), rows.reshape(count, -1), cv2.INTER_LINEAR)
    return np.asarray(crops.reshape(count, side, side, CHANNELS).transpose(0, 3, 1, 2))
