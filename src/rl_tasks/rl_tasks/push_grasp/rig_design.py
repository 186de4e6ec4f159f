"""Lays out a workcell for an arm: the largest work area that suits it and its gripper."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.control.moves import ToolPose
from rl_core.control.postures import tool_poses
from rl_core.geometry.kinematics import UP, within_reach
from rl_core.sim import placement
from rl_core.sim.placement import BareArm, Job, RigDesign, grid_points
from rl_core.sim.safe_planning import ENDLESS
from rl_tasks.push_grasp.assets.shapes import SIDE
from rl_tasks.push_grasp.config import PushGraspConfig

_SCALES = np.arange(20, 4, -1) / 20
_AREAS = (1.0, 0.9)  # of the work area's side: it shrinks a little before the things do
_DISTANCES = sorted(np.arange(18, 41) / 40, key=lambda share: abs(share - 0.7))  # of the arm's size
_PEDESTALS = (0.0, 0.08, 0.16, 0.3)  # likewise
_FARTHEST = 0.85  # metres; a long arm is sized as if it reached no farther
_MOST_STANCES = 3  # for each size
_LOW_TRAVEL = 0.75  # of `travel_height`: a small arm is short of height before it is of reach
_CAMERA_HEIGHT = 1.5  # metres, at full size
_HEADROOM = 0.6  # metres at full size, up to which `rl calibrate` lifts its board
_CLEARANCES = ("clearance", "table_clearance")
_FINGER_MARGIN = 0.006  # metres at full size: the networks know how near only slim fingers may come
_LOW_GRASP = 0.004  # metres at full size, down to which the arm must reach
_LOWEST_TIPS = 0.003  # metres, at any size: the safety stage keeps them off the table


def design_rigs(config: PushGraspConfig, arms: Sequence[BareArm]) -> Iterator[RigDesign]:
    """Yield workcells from full size downward. `config` has the settings of full size."""
    if len(arms) != 1:
        raise InputError(f"push_grasp needs one arm, not {len(arms)}. Give --arm once.")
    (bare,) = arms
    # A block lies on the table with room to spare between fingers that open by this much.
    largest = (bare.widest + 0.002) / config.fingers.opening
    if largest < _SCALES[-1]:
        raise InputError(
            f"The gripper opens by only {1000 * bare.widest:.0f} mm, and push_grasp needs "
            f"{1000 * _SCALES[-1] * config.fingers.opening:.0f} mm. Give another with --gripper."
        )
    scales = _SCALES[min(largest, 1.5 * bare.size) >= _SCALES].tolist()
    for scale in scales:
        arm = bare.with_gripper(
            scale * config.fingers.opening, scale * config.primitives.grasp_depth
        )
        for area in _AREAS:
            settings = _settings(config, arm, scale, area)
            if rig := _rig(config, arm, min(bare.size, _FARTHEST), settings):
                yield RigDesign(rig, settings, _notes(bare, settings, largest < scale + 0.05))
    raise InputError(
        f"{bare.name} cannot do push_grasp: wherever it stands, it cannot point its gripper "
        f"straight down all over a square of {_SCALES[-1] * config.scene.workspace:.2f} m, and "
        "lift what it grasps there. Check its flange and its joints' limits."
    )


def _rig(config: PushGraspConfig, arm: Arm, size: float, settings: dict[str, Any]) -> Rig | None:
    """Place an arm of a `size` in metres so that it serves all of the settings' work area."""
    scale = settings["scale"]
    travel = settings["primitives"]["travel_height"]
    heights = max(_LOWEST_TIPS, _LOW_GRASP * scale), travel
    half_map = scale * config.perception.grid.cell * config.perception.grid.size / 2
    half_area = settings["scene"]["workspace"] / 2
    above_bin = np.append(settings["primitives"]["bin"], travel)

    def over(half_side: float, count: int) -> Array:
        across = np.linspace(-half_side, half_side, count)
        return np.vstack([grid_points(across, across, heights), above_bin])

    job = Job(
        heading=0.0,
        bases=np.array([(-size * x, 0, size * z) for z, x in product(_PEDESTALS, _DISTANCES)]),
        home=np.array([0, 0, travel / 2]),
        needed=_pointing_down(over(half_area, 5)),
        wished=_pointing_down(over(half_map, 5)),
        safety=ENDLESS.model_copy(
            update={k: max(round(scale * getattr(ENDLESS, k), 4), 0.001) for k in _CLEARANCES}
        ),
    )
    tried = _pointing_down(np.vstack([over(half_map, 17), over(half_area, 9)]))
    for placed in islice(placement.stances(arm, job), _MOST_STANCES):
        placed = placement.with_reach(placed, job, tried, half_map / 40)
        if not within_reach(placed, job.needed.position).all():
            continue
        top = placement.highest_point(placed, job.wished)
        camera = placement.overhead_camera(0.0, 0.0, max(_CAMERA_HEIGHT * scale, top + 0.3))
        across = np.linspace(-1.15, 1.15, 12) * half_map
        view = grid_points(across, across, [heights[0]])
        if parked := placement.parked_aside(placed, job, -1, (1.5 * travel, travel), camera, view):
            tips = np.vstack([job.wished.position, parked.park, (0, 0, _HEADROOM * scale)])
            return Rig(
                arms={"left": parked},
                cameras={"overhead": camera},
                min_gripper_distance=config.rig.min_gripper_distance,
                max_speed=round(config.rig.max_speed * scale, 3),
                max_acceleration=round(config.rig.max_acceleration * scale, 3),
                safety=placement.safety_around(tips, job.safety),
            )
    return None


def _pointing_down(points: Array) -> ToolPose:
    """Return each point with three rolls, since a tip may lie beside the wrist's axis."""
    rolls = np.tile([-np.pi / 2, 0, np.pi / 2], len(points))
    return tool_poses(np.repeat(points, 3, axis=0), -UP, rolls)


def _settings(config: PushGraspConfig, arm: Arm, scale: float, area: float) -> dict[str, Any]:
    """Return what changes in the config. The map's middle becomes the world's origin."""

    def scaled(section: object, *names: str, by: float = scale) -> dict[str, Any]:
        return {name: np.multiply(getattr(section, name), by).round(5).tolist() for name in names}

    moves = config.primitives
    perception = config.perception
    grid = perception.grid
    primitives = scaled(moves, "guard_height", "lowest_grasp", "push_height", "push_length", "bin")
    primitives |= scaled(moves, "travel_height", by=scale * (_LOW_TRAVEL if scale < 0.7 else 1))
    primitives |= scaled(moves, "descent_speed", "push_speed")
    primitives["push_height"] = max(primitives["push_height"], _LOWEST_TIPS)
    assert arm.fingers
    primitives["grasp_depth"] = round(min(scale * moves.grasp_depth, 0.75 * arm.fingers.length), 4)
    corner = round(-scale * grid.cell * grid.size / 2, 5)
    return {
        "scale": scale,
        "scene": scaled(config.scene, "workspace", by=scale * area),
        "perception": {"grid": {"origin": [corner, corner], **scaled(grid, "cell")}}
        | scaled(perception, "min_height", "min_mean_height", "robot_margin")
        | scaled(perception, "min_patch_area", by=scale**2),
        "primitives": primitives,
        "masks": {"finger_margin": _FINGER_MARGIN},
    }


def _notes(bare: BareArm, settings: dict[str, Any], by_gripper: bool) -> list[str]:
    scale = settings["scale"]
    side = settings["scene"]["workspace"]
    area = f"The work area is a square of {side:.2f} m around the origin"
    if scale == 1:
        return [f"{area}."]
    opens = f"The gripper opens by only {1000 * bare.widest:.0f} mm"
    return [
        f"{opens if by_gripper else 'The arm is small'}, so the task is at {scale:.0%} of its full "
        f"size. {area}, and things should be about {1000 * scale * SIDE:.0f} mm across."
    ]
