"""Lays out a workcell for an arm with a suction cup. The object and the camera stay as they are."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from rl_core.config.rig import Camera
from rl_core.contracts.errors import InputError
from rl_core.control.postures import tool_poses
from rl_core.sim import placement
from rl_core.sim.placement import BareArm, Job, RigDesign, grid_points
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.reach_check import handles

_DISTANCES = (0.9, 0.8, 1.0, 0.7, 1.1)  # of the arm's size
_PEDESTALS = (0.0, 0.15, 0.3)  # likewise
_FARTHEST = 1.1  # metres; a long arm is sized as if it reached no farther
_HOME_DIP = np.radians(60)  # of the tool below level
_DIPS = np.radians([25, 65])
_PARK_HEIGHTS = (0.52, 0.42)  # metres
_AROUND = 0.45  # metres from the handles to which a door may swing


def design_rigs(config: ArticulatedConfig, arms: Sequence[BareArm]) -> Iterator[RigDesign]:
    """Yield workcells in which the arm stands to one side, as the shipped one does."""
    if len(arms) != 1:
        raise InputError(f"articulated needs one arm, not {len(arms)}. Give --arm once.")
    (bare,) = arms
    if bare.gripper:
        raise InputError("articulated uses a suction cup. Leave out --gripper.")
    if bare.joints == 5:
        raise InputError(
            f"{bare.name} cannot do articulated: with five joints it cannot turn the cup sideways, "
            "as a door does. It may do push_grasp."
        )
    heading = config.arm.ahead
    ahead = np.array([np.cos(heading), np.sin(heading), 0])
    points = np.array([position for position, _ in handles(config)])
    middle = points.mean(axis=0)
    size = min(bare.size, _FARTHEST)
    aims = np.outer(np.cos([_HOME_DIP, *_DIPS]), ahead) - np.outer(
        np.sin([_HOME_DIP, *_DIPS]), (0, 0, 1)
    )
    arm = bare.with_tool("suction").model_copy(
        update={"tool_direction": tuple(aims[0].round(3).tolist())}
    )
    places = product(_PEDESTALS, _DISTANCES)
    job = Job(
        heading=heading,
        bases=np.array([(*(middle - size * away * ahead)[:2], size * z) for z, away in places]),
        home=middle,
        needed=tool_poses(middle, np.array(arm.tool_direction)),
        wished=tool_poses(np.repeat(points, len(aims), axis=0), np.tile(aims, (len(points), 1))),
        finger_yaw=heading + np.pi / 2,  # no aim comes near that axis of the flange
    )
    shipped = config.rig.cameras[config.camera_name].world_from_camera
    camera = Camera(width=640, height=480, focal_length=615.0, world_from_camera=shipped)
    view = middle + grid_points(*[np.linspace(-0.2, 0.2, 5)] * 3)
    for placed in placement.stances(arm, job):
        if parked := placement.parked_aside(placed, job, -1, _PARK_HEIGHTS, camera, view):
            reach = round(0.3 * size, 2), round(size + arm.tool_length, 2)
            tips = np.vstack([points - _AROUND, points + _AROUND, parked.park])
            safety = placement.safety_around(tips)
            parts = {
                "arms": {"left": parked.model_copy(update={"reach": reach})},
                "cameras": {"front": camera},
                "safety": safety.model_copy(update={"guarded_speed": 0.1}),
            }
            yield RigDesign(config.rig.model_copy(update=parts))
    raise InputError(
        f"{bare.name} cannot do articulated: wherever it stands, it cannot pull all over an object "
        f"of {config.scene.size:g} m, and park out of view. Smaller arms can do push_grasp."
    )
