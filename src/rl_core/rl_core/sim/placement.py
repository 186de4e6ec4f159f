"""Finds where an arm should stand, reach and park. A task lays out its workcell with these."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from rl_core.config.rig import Arm, Camera, Rig
from rl_core.config.safety import Safety, Workspace
from rl_core.contracts.data import Array, Pose
from rl_core.control.move_planner import MovePlanner
from rl_core.control.moves import ToolPose
from rl_core.control.postures import at_home, clear, postures, reachable, tool_poses
from rl_core.geometry.bare_arms import BareArm as BareArm
from rl_core.geometry.cameras import camera_pose, intrinsics_matrix
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.safe_planning import ENDLESS, move_planner

_TRIED_STANCES = 24  # for collisions, which take far longer than reach
_ALIKE_SHARES = 0.04  # of the wished poses; among such stances, the order of the bases decides
_PARK_TURNS = np.radians([50, 60, 70, 80, 90, 100, 110])
_PARK_DISTANCES = (1.0, 0.8, 1.2, 0.6, 1.4, 1.6)  # of that from the base to its work
_BARRED_COST = 0.1  # the share of the view that a free way along the near edge is worth
_ROUNDING = 0.002  # metres
_PATH_STEPS = 8
_AROUND_TOOLS = 0.05  # metres, in the workspace


@dataclass(frozen=True)
class RigDesign:
    """A workcell that `rl rig new` can write."""

    rig: Rig
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the task's config
    notes: Sequence[str] = ()  # what its owner should know


@dataclass(frozen=True)
class Job:
    """What an arm is to do. World frame, metres."""

    heading: float  # from the arm to its work
    bases: Array  # (K, 3) where it may stand, best first
    home: Array  # (3,) the tip's place in the middle of its work
    needed: ToolPose  # all of which it must hold
    wished: ToolPose  # as many of which as it can
    pedestal_cost: float = 0.12  # the share of `wished` that a pedestal must gain to be built
    finger_yaw: float | None = None  # of the fingers' line; by default, whatever suits the wrist
    safety: Safety = ENDLESS


def grid_points(*axes: Sequence[float] | Array) -> Array:
    """Return every combination of the axes' values, (N, axes)."""
    return np.array(list(product(*axes)), float)


def alone(arm: Arm, safety: Safety, cameras: Mapping[str, Camera] | None = None) -> MovePlanner:
    """Return the cautious planner of a rig that has only this arm, named "arm"."""
    rig = Rig(
        arms={"arm": arm},
        cameras=dict(cameras or {}),
        safety=safety,
        min_gripper_distance=0.1,
        max_speed=1.0,
        max_acceleration=1.0,
    )
    return move_planner(rig, cautious=True)


def stances(arm: Arm, job: Job) -> Iterator[Arm]:
    """Yield the arm with each base and `home_joints` that serve a job, best first."""

    def standing(posture: Arm, base: Array) -> Arm:
        foot = (base + np.array(arm.base)).round(3) + 0.0
        return posture.model_copy(update={"base": tuple(foot.tolist())})

    facing = arm.model_copy(update={"base_yaw": job.heading, "heading": job.heading})
    found = next(
        filter(None, (postures(standing(facing, at), job.home) for at in job.bases[:8])), []
    )
    ranked = []
    for base, posture in product(job.bases, found):
        placed = at_home(standing(posture, base), job.home, job.finger_yaw)
        away = np.linalg.norm(job.needed.position - base, axis=1)
        ends = [away.argmin(), away.argmax()]  # which rule most bases out, at little cost
        hardest = ToolPose(
            job.needed.position[ends], job.needed.direction[ends], job.needed.roll[ends]
        )
        if not (placed and reachable(kinematics := Kinematics(placed), hardest)[0].all()):
            continue
        if reachable(kinematics, job.needed)[0].all():
            share = reachable(kinematics, job.wished)[0].mean() - job.pedestal_cost * (base[2] > 0)
            ranked.append((-round(share / _ALIKE_SHARES), placed))
    ranked.sort(key=lambda each: each[0])
    for _, placed in ranked[:_TRIED_STANCES]:
        if clear(alone(placed, job.safety), "arm", job.needed).all():
            yield placed


def with_reach(arm: Arm, job: Job, poses: ToolPose, spare: float) -> Arm:
    """Give an arm the `reach` that holds most `poses`, `spare` metres short of any it lacks.

    If one also holds all of the job's needed poses, it is that one.
    """
    fine = clear(alone(arm, job.safety), "arm", poses)
    x, y, _ = (np.vstack([poses.position, job.needed.position]) - arm.base).T
    ahead = x * np.cos(arm.ahead) + y * np.sin(arm.ahead)
    away = np.hypot(x, y)
    is_needed = np.arange(len(x)) >= len(fine)
    fine = np.append(fine, np.ones(is_needed.sum(), bool))
    options = []
    for near in np.unique(ahead[fine].round(3).clip(0.05)) - _ROUNDING:
        lacking = ~fine & (ahead > near - spare)
        far = min(away[lacking].min(initial=np.inf) - spare, away[fine].max() + _ROUNDING)
        held = (ahead >= near) & (away <= far)
        options.append((bool(held[is_needed].all()), held.sum(), near, far))
    *_, near, far = max(options)
    return arm.model_copy(update={"reach": tuple(np.round([near, max(far, near)], 3).tolist())})


def unseen(
    planner: MovePlanner, points: Array, joints: Mapping[str, Array] | None = None
) -> list[str]:
    """Say why no camera sees each of `points` (N, 3), or give "" if one does. Arms are parked."""
    rig = planner.rig
    joints = joints or planner.parked_joints()
    planner.stage.shapes.set_joints(joints)
    reasons = ["the edge of the picture"] * len(points)
    for camera in rig.cameras.values():
        pose = camera_pose(rig, camera, np.array([joints[name] for name in sorted(joints)]))
        matrix = matrix_from_pose(pose)
        u, v, depth = intrinsics_matrix(camera) @ ((points - matrix[:3, 3]) @ matrix[:3, :3]).T
        inside = (u > 0) & (u < camera.width * depth) & (v > 0) & (v < camera.height * depth)
        for index, hider in enumerate(planner.stage.shapes.hiders(matrix[:3, 3], points)):
            if inside[index] and reasons[index]:
                reasons[index] = hider
    return reasons


def parked_aside(
    arm: Arm, job: Job, side: int, heights: Sequence[float], camera: Camera, view: Array
) -> Arm | None:
    """Give an arm the `park`, to its left (1) or right (-1), that hides least of `view` (N, 3).

    From there it has straight ways to its needed poses and, if it can, along the near edge of its
    `reach`. They are tried at the lowest of `heights` and above.
    """
    planner = alone(arm, job.safety, {"camera": camera})
    kinematics = planner.planner.kinematics["arm"]
    direction = np.array(arm.tool_direction)
    base = complex(*arm.base[:2])
    needed = np.vstack([job.needed.position, job.home])
    needed = np.unique(np.maximum(needed, (-np.inf, -np.inf, min(heights))), axis=0)
    edge = base + np.exp(1j * arm.ahead) * arm.reach[0] * (1 + 1j * np.linspace(-0.6, 0.6, 5))
    edge = np.column_stack([edge.real, edge.imag, np.full(len(edge), min(heights) / 2)])
    distance = abs(complex(*job.home[:2]) - base)

    def ways(park: Array, goals: Array) -> ToolPose:
        return tool_poses(
            np.linspace(park + 0 * goals, goals, _PATH_STEPS, endpoint=False), direction
        )

    options = []
    for turn, share, height in product(_PARK_TURNS, _PARK_DISTANCES, heights):
        flat = base + share * distance * np.exp(1j * (arm.ahead + side * turn))
        park = np.round([flat.real, flat.imag, height], 3)
        fine, joints = reachable(kinematics, ways(park, edge))
        if fine[0]:
            hidden = np.mean([bool(hider) for hider in unseen(planner, view, {"arm": joints[0]})])
            barred = 1 - fine.reshape(_PATH_STEPS, -1).all(axis=0).mean()
            options.append((hidden + _BARRED_COST * barred, park))
    for _, park in sorted(options, key=lambda each: each[0]):
        poses = ways(park, needed)
        if reachable(kinematics, poses)[0].all() and clear(planner, "arm", poses).all():
            return arm.model_copy(update={"park": tuple(park.tolist())})
    return None


def highest_point(arm: Arm, poses: ToolPose) -> float:
    """Return how high, in metres, an arm's joints come while it holds some poses."""
    kinematics = Kinematics(arm)
    return float(kinematics.frames(reachable(kinematics, poses)[1])[..., 2, 3].max())


def overhead_camera(x: float, y: float, height: float) -> Camera:
    """Return a RealSense D435's colour camera, which looks straight down."""
    pose = Pose((x, y, round(height, 2)), (1.0, 0.0, 0.0, 0.0))
    return Camera(width=640, height=480, focal_length=615.0, world_from_camera=pose)


def safety_around(tips: Array, safety: Safety = ENDLESS) -> Safety:
    """Return `safety` with a workspace that holds the points `tips` (N, 3)."""
    low = np.floor(100 * (tips.min(axis=0) - _AROUND_TOOLS)) / 100
    high = np.ceil(100 * (tips.max(axis=0) + _AROUND_TOOLS)) / 100
    box = Workspace(x=(low[0], high[0]), y=(low[1], high[1]), z=(0.0, high[2]))
    return safety.model_copy(update={"workspace": box})
