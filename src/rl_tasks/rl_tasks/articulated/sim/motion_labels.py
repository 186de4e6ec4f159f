"""What the simulator tells a learner of places and drags that were not tried."""

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.sim.rendering.raster import draw_mesh
from rl_tasks.articulated.joint_tables import LABEL_STRIDE, joint_row
from rl_tasks.articulated.pictures import unit
from rl_tasks.articulated.sim.crossings import seals
from rl_tasks.articulated.sim.mechanism import Mechanism

_BASE = 250  # of the three digits in which a picture's colours give a triangle's number


def held_joint(mechanism: Mechanism, part: int, reference: Array) -> Array:
    """Return the `joint_row` of the joint that a part is on. That of part 0 is zeros."""
    if not part:
        return joint_row(np.zeros(3), np.zeros(3), False, np.zeros(3))
    joints = mechanism.joints
    joint = mechanism.thing.joints[part - 1]
    pose = mechanism.thing.poses(joints[None])[0, joint.parent]
    ways = np.array([*mechanism.free_range(part - 1), reference[part - 1]]) - joints[part - 1]
    return joint_row(pose[:3] @ (*joint.pivot, 1), pose[:3, :3] @ joint.axis, joint.slides, ways)


def seen_places(mechanism: Mechanism, seen: Arrays, diameter: float) -> tuple[Array, Array]:
    """Return the part in every second pixel of the view, and where a cup seals on one that moves.

    `seen` gives only the camera's window.
    """
    corners, parts, _, _ = mechanism.triangles()
    world_from_pixel = seen["world_from_pixel"].astype(float)
    side = len(seen["depth"]) // LABEL_STRIDE
    digits = np.zeros((side, side, 3), np.uint8)
    depth = np.full((side, side), np.inf, np.float32)
    powers = _BASE ** np.arange(3)
    numbers = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)
    tints = np.repeat(np.arange(len(corners))[:, None] // powers % _BASE + 0.5, 3, axis=0)
    camera = np.diag([1 / LABEL_STRIDE, 1 / LABEL_STRIDE, 1]), np.linalg.inv(world_from_pixel)
    draw_mesh(digits, depth, *camera, corners.reshape(-1, 3), numbers, tints)
    triangles = digits @ powers
    owners = np.where(np.isfinite(depth), parts[triangles], 0)
    rows, columns = np.nonzero(owners)
    hit = triangles[rows, columns]
    pixels = np.column_stack([LABEL_STRIDE * columns, LABEL_STRIDE * rows, np.ones(len(rows))])
    rays = pixels @ world_from_pixel[:3, :3].T
    normals = unit(np.cross(*np.diff(corners[hit], axis=1).swapaxes(0, 1)))
    normals *= -np.sign((normals * rays).sum(axis=1, keepdims=True))
    points = world_from_pixel[:3, 3] + rays * depth[rows, columns, None]
    sealed = np.zeros((side, side), bool)
    sealed[rows, columns] = seals(corners, parts, hit, np.array([points, normals]), diameter)
    return owners, sealed


def place_labels(mechanism: Mechanism, reference: Array, seen: Arrays, diameter: float) -> Arrays:
    """Return the `seen_places`, and the `held_joint` of each part that shows."""
    parts, sealed = seen_places(mechanism, seen, diameter)
    shown = [part * (part in parts) for part in range(len(mechanism.thing.parts))]
    table = np.array([held_joint(mechanism, part, reference) for part in shown])
    return {"parts": parts.astype(np.uint8), "seals": sealed, "joint_table": table}
