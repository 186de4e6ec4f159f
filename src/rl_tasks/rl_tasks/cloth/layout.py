"""The cloth cell's arms, and a check that the sections of a config fit together.

It catches settings under which the cloth could never be lifted. `reach_check` is the thorough test.
"""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from rl_core.config.rig import Arm, Rig
from rl_core.geometry.cameras import camera_pose
from rl_core.geometry.kinematics import within_reach

if TYPE_CHECKING:
    from rl_tasks.cloth.config import ClothConfig

LEFT = "left"
RIGHT = "right"
BLOWER = "blower"
GRIPPER_ARMS = (LEFT, RIGHT)

_MAX_CELLS_PER_PIXEL = 1.6  # a finer map is mostly holes


def grippers_of(rig: Rig) -> tuple[str, ...]:
    """Return those of `GRIPPER_ARMS` that a rig has."""
    return tuple(name for name in GRIPPER_ARMS if name in rig.arms)


def lacking(rig: Rig, primitive: str) -> str | None:
    """Return what a rig lacks for a primitive, if anything."""
    needs = {"lift": GRIPPER_ARMS, "fling": GRIPPER_ARMS, "blow": (BLOWER,)}.get(primitive, ())
    absent = [name for name in needs if name not in rig.arms]
    return f"the rig has no {absent[0]} arm" if absent else None


def check_layout(config: "ClothConfig") -> None:
    """Raise `ValueError`, naming the settings that disagree."""
    rig = config.rig
    named_well = all(
        name == BLOWER if arm.tool == "blower" else name in GRIPPER_ARMS
        for name, arm in rig.arms.items()
    )
    if not (named_well and grippers_of(rig) and rig.cameras):
        raise ValueError(
            "the rig needs a camera and a gripper. Its arms' names are left, right and blower"
        )
    if BLOWER in rig.arms:
        x, y, z = rig.arms[BLOWER].tool_direction
        if np.hypot(x, y) < abs(z):
            raise ValueError("rig.arms.blower.tool_direction must be within 45° of level")
    _check_view(config)
    if grippers_of(rig) == GRIPPER_ARMS:
        _check_holds(config)
    if BLOWER in rig.arms:
        _check_blows(config)


def _check_view(config: "ClothConfig") -> None:
    rig = config.rig
    grid = config.perception.grid
    heap = np.array(config.scene.heap_centre)
    cells = grid.to_cells(heap + config.scene.heap_scatter * np.array([[-1], [1]]))
    if cells.min() < 0 or cells.max() >= grid.size:
        raise ValueError("scene.heap_centre ± heap_scatter lies off the map of perception.grid")
    if not any(within_reach(rig.arms[name], heap) for name in grippers_of(rig)):
        raise ValueError("scene.heap_centre is beyond the reach of both grippers in rig.arms")
    homes = np.array([rig.arms[name].home_joints for name in sorted(rig.arms)])
    pixel = min(
        np.linalg.norm(np.subtract(camera_pose(rig, camera, homes).position, (*heap, 0)))
        / camera.focal_length
        for camera in rig.cameras.values()
    )
    if pixel > _MAX_CELLS_PER_PIXEL * grid.cell:
        raise ValueError(
            f"a camera pixel covers {pixel:.3g} m of table, too much for perception.grid.cell = "
            f"{grid.cell:g}. Enlarge the cell, or check the camera's focal_length, in pixels"
        )


def _check_holds(config: "ClothConfig") -> None:
    rig = config.rig
    moves = config.primitives
    if rig.min_gripper_distance > min(moves.max_width, moves.fling_width):
        raise ValueError(
            "primitives.max_width and fling_width must be at least rig.min_gripper_distance"
        )
    height = max(moves.lift_height, moves.blow_height, moves.place_height, moves.approach_height)
    height = max(height, moves.move_height)
    lines = (moves.hold_y, moves.hold_y - moves.place_pull, moves.fling_y)
    for name, side in ((LEFT, -1), (RIGHT, 1)):
        for width, y in product((rig.min_gripper_distance, moves.max_width), lines):
            settings = "hold_y, fling_y, max_width and the heights"
            _check_point(name, rig.arms[name], (side * width / 2, y, height), settings)


def _check_blows(config: "ClothConfig") -> None:
    rig = config.rig
    moves = config.primitives
    x, _, z = rig.arms[BLOWER].park
    for offset in (-moves.blow_offset, moves.blow_offset):
        nozzle = (x + offset, moves.nozzle_y, z)
        _check_point(BLOWER, rig.arms[BLOWER], nozzle, "nozzle_y and blow_offset")


def _check_point(name: str, arm: Arm, point: tuple[float, float, float], settings: str) -> None:
    x, y, z = np.subtract(point, arm.base)
    if max(np.hypot(x, y), z) > arm.reach[1]:
        where = ", ".join(f"{coordinate:g}" for coordinate in point)
        raise ValueError(
            f"the {name} arm cannot reach ({where}). "
            f"Check its base and reach, and under primitives, {settings}"
        )
