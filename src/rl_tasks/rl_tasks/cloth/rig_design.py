"""Lays out a workcell for one gripper arm, for two, or for two and a third with the blower."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from rl_core.config.rig import Arm, Camera, Rig
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.control.postures import reachable, tool_poses
from rl_core.geometry.tools import FINGER_GAP
from rl_core.sim import placement
from rl_core.sim.placement import BareArm, Job, RigDesign, grid_points
from rl_core.sim.safe_planning import move_planner
from rl_tasks.cloth.config import ClothConfig, PrimitiveConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS, LEFT, RIGHT
from rl_tasks.cloth.primitives import aim, held
from rl_tasks.cloth.rules import GRASP_HEIGHTS

_POLICIES = {1: "pick_and_place", 2: "flingbot_plus", 3: "dextairity"}  # by the number of arms
# Of the whole task, and then of the widest hold and the lift's height, in the order of trying.
_SIZES = [(1.0, 1.0, 1.0), (1.0, 0.8, 1.0), (1.0, 0.8, 0.85)]
_SIZES += [(scale, 0.8, 0.85) for scale in (0.85, 0.7, 0.6, 0.5)]
_SCALED = ("hold_y", "blow_height", "nozzle_y", "blow_offset", "fling_y", "move_height")
_DISTANCES = sorted(np.arange(24, 41) / 40, key=lambda share: abs(share - 0.8))  # of the arm's size
_PEDESTALS = (0.0, 0.12, 0.24, 0.36)  # likewise
_FARTHEST = 1.25  # metres; a long arm is sized as if it reached no farther
_TILT = np.radians(10)  # of the grippers toward each other, which keeps their wrists apart
_CAMERA = 0.0, 0.08, 1.75  # metres
_CLOTH = 0.95  # metres, of the largest at full size
_WAY_POINTS = 7  # along each straight move
# Metres between the grippers, down to which they must be able to hold. Narrower lifts do little,
# and would draw a short arm so near that it lost the corners of a spread cloth.
_NARROWEST = 0.24
_WRIST_GAP = 0.02  # metres between the arms at the narrowest hold


def design_rigs(config: ClothConfig, arms: Sequence[BareArm]) -> Iterator[RigDesign]:
    """Yield workcells from full size downward. `config` has the settings of full size."""
    if len(arms) not in _POLICIES:
        raise InputError(
            "cloth needs one arm, two, or three of which the last blows. Give --arm so."
        )
    if len({arm.joints for arm in arms}) > 1:
        raise InputError("All the arms of a rig need the same number of joints.")
    if len(arms) == 3 and arms[2].joints == 5:
        raise InputError(
            "An arm with five joints cannot turn the blower aside. Leave out the third."
        )
    bare = dict(zip((*GRIPPER_ARMS, BLOWER), arms, strict=False))
    stuck = LEFT
    for scale, width, height in _SIZES:
        moves = _primitives(
            config.primitives, scale, width, height * (0.75 if len(arms) == 1 else 1)
        )
        camera = placement.overhead_camera(*_CAMERA)
        placed = {}
        for name in bare:
            if name == BLOWER:
                arm = _blower(config, bare[name], moves, scale)
            else:
                arm = _gripper(bare[name], name, moves, scale, camera, alone=len(arms) == 1)
            if not arm:
                stuck = name
                break
            placed[name] = arm
        else:
            yield _design(config, placed, moves, scale, camera)
    job = "aim the nozzle" if stuck == BLOWER else "take it from the table and lift it clear"
    raise InputError(
        f"{bare[stuck].name} cannot be cloth's {stuck} arm: wherever it stands, even with a "
        f"cloth of {_SIZES[-1][0] * _CLOTH:.2f} m, it cannot {job}. Smaller arms can do push_grasp."
    )


def _primitives(
    full: PrimitiveConfig, scale: float, width: float, height: float
) -> PrimitiveConfig:
    lengths = {name: scale * getattr(full, name) for name in _SCALED}
    lengths |= {name: scale * width * getattr(full, name) for name in ("max_width", "fling_width")}
    lengths["lift_height"] = scale * height * full.lift_height
    return full.model_copy(update={name: round(value, 3) for name, value in lengths.items()})


def _holds(moves: PrimitiveConfig, least: float) -> Array:
    """Return the left and right points, (K, 2, 3), through which a held cloth passes."""
    widths = least, moves.fling_width, moves.max_width
    top = moves.hold_y, moves.lift_height
    swung = moves.fling_y, moves.lift_height
    low = moves.hold_y, moves.blow_height
    down = moves.hold_y - moves.place_pull, moves.place_height
    ways = [(held(width, *top), held(width, *down)) for width in widths]
    ways += [(held(width, *swung), held(width, *end)) for width in widths[:2] for end in (top, low)]
    return np.vstack([np.linspace(start, end, _WAY_POINTS) for start, end in ways])


def _gripper(
    bare: BareArm, name: str, moves: PrimitiveConfig, scale: float, camera: Camera, *, alone: bool
) -> Arm | None:
    side = GRIPPER_ARMS.index(name)
    mirror = np.array([1 - 2 * side, 1, 1])  # the left arm's layout serves the right one too
    tilt = 0.0 if alone or bare.joints == 5 else _TILT
    direction = (mirror * (np.sin(tilt), 0, -np.cos(tilt))).round(6) + 0.0
    arm = bare.with_gripper(FINGER_GAP, 0.01)
    arm = arm.model_copy(update={"tool_direction": tuple(direction.tolist())})
    heights = np.linspace(GRASP_HEIGHTS[0], GRASP_HEIGHTS[1] + moves.approach_height, 4)
    size = min(bare.size, _FARTHEST)

    def over(near: float, far: float, aside: float, count: int) -> Array:
        along, across = scale * np.linspace((near, -aside), (far, aside), count).T
        return np.asarray(mirror * grid_points(along, across, heights))

    if alone:
        needed = np.vstack([over(-0.15, 0.15, 0.2, 3), (0, 0, moves.lift_height)])
    else:
        needed = np.vstack([over(-0.25, 0.0, 0.2, 3), _holds(moves, scale * _NARROWEST)[:, side]])
    far = 0.5 if alone else 0.2
    # The corners of a spread cloth lie on each arm's own side, so that side counts most.
    wished = over(-0.42, 0.42 if alone else 0.0, 0.42, 8)
    if not alone:  # and halfway from there to the widest hold
        widest = held(moves.max_width, moves.hold_y, moves.lift_height)[side]
        wished = np.vstack([wished, (wished + widest) / 2])
    job = Job(
        heading=np.pi * side,
        bases=mirror * [(-size * x, 0, size * z) for z, x in product(_PEDESTALS, _DISTANCES)],
        home=scale * mirror * (0 if alone else -0.2, 0, 0.25),
        needed=tool_poses(needed, direction),
        wished=tool_poses(wished, direction),
        pedestal_cost=0.02,  # a cloth is large, and all reach counts
        finger_yaw=np.pi / 2,  # so that two wide hands lie side by side
    )
    across = np.linspace(-0.5, 0.5, 14) * scale * _CLOTH
    view = grid_points(across, across, heights[:1])
    for placed in placement.stances(arm, job):
        placed = placement.with_reach(
            placed, job, tool_poses(over(-0.5, far, 0.6, 31), direction), 0.02
        )
        if parked := placement.parked_aside(placed, job, 2 * side - 1, [0.3 * scale], camera, view):
            return parked
    return None


def _blower(config: ClothConfig, bare: BareArm, moves: PrimitiveConfig, scale: float) -> Arm | None:
    shipped = config.rig.arms[BLOWER]
    park = np.array(shipped.park) * (scale, scale, 1)
    arm = bare.with_tool("blower").model_copy(
        update={"tool_direction": shipped.tool_direction, "park": tuple(park.round(3).tolist())}
    )
    aimed = config.model_copy(update={"primitives": moves})
    corners = product(*np.outer([moves.blow_offset, moves.blow_yaw], [-1, 1]))
    aims = [aim(aimed, *corner).parameters for corner in corners]
    nozzles = tool_poses(
        np.array([park, *(each["position"] for each in aims)]),
        np.array([shipped.tool_direction, *(each["direction"] for each in aims)]),
    )
    distances = arm.tool_length + min(bare.size, _FARTHEST) * np.array(_DISTANCES)
    bases = np.array([(0.05, moves.nozzle_y - distance, 0) for distance in distances])
    job = Job(np.pi / 2, bases, nozzles.position.mean(axis=0), needed=nozzles, wished=nozzles)
    for placed in placement.stances(arm, job):
        away = np.hypot(*(nozzles.position - placed.base)[:, :2].T)
        reach = round(float(away.min()) - 0.05, 2), round(float(away.max()) + 0.01, 2)
        return placed.model_copy(update={"reach": reach})
    return None


def _design(
    config: ClothConfig, arms: dict[str, Arm], moves: PrimitiveConfig, scale: float, camera: Camera
) -> RigDesign:
    rig = config.rig.model_copy(update={"arms": arms, "cameras": {"overhead": camera}})
    corners = [(0.0, 0.0, max(moves.lift_height, sum(GRASP_HEIGHTS) + moves.approach_height))]
    for arm in arms.values():
        near, far = arm.reach
        aside = np.sqrt(far**2 - near**2)
        turned = np.exp(1j * arm.ahead) * np.array([far, near + 1j * aside, near - 1j * aside])
        reached = [(arm.base[0] + at.real, arm.base[1] + at.imag, 0) for at in turned]
        corners += [arm.park, *(reached if arm.tool == "gripper" else [])]
    tips = np.vstack([corners, _holds(moves, 0.08).reshape(-1, 3)])
    safety = placement.safety_around(tips)
    least = _narrowest_hold(rig, moves) if RIGHT in arms else rig.min_gripper_distance
    rig = rig.model_copy(update={"safety": safety, "min_gripper_distance": least})
    full = config.primitives
    settings: dict[str, Any] = {"policy": _POLICIES[len(arms)]}
    if changed := {name: value for name, value in moves if value != getattr(full, name)}:
        settings["primitives"] = changed
    notes = []
    if scale < 1:
        settings["scene"] = {
            "scale": scale,
            "garment_size": round(scale * config.scene.garment_size, 2),
        }
        notes.append(f"The arms are small, so the task is at {scale:.0%} of its full size.")
    if RIGHT in arms:
        notes.append(
            f"The arms hold cloth up to {moves.max_width:g} m wide, {moves.lift_height:g} m high."
        )
    return RigDesign(rig, settings, notes)


def _narrowest_hold(rig: Rig, moves: PrimitiveConfig) -> float:
    """Return the least distance between the grippers at which the arms reach, and keep clear."""
    planner = move_planner(rig)
    shapes = planner.stage.shapes
    shapes.set_joints(planner.parked_joints())

    def is_clear(points: Array) -> bool:
        for name, point in zip(GRIPPER_ARMS, points, strict=True):
            pose = tool_poses(point, np.array(rig.arms[name].tool_direction))
            (is_reached,), (joints,) = reachable(shapes.kinematics[name], pose)
            if not is_reached:
                return False
            shapes.set_joints({name: joints})
        return shapes.gap_between_arms().distance > _WRIST_GAP

    widths = np.arange(0.08, moves.fling_width, 0.02).round(2).tolist()
    return float(next((w for w in widths if all(map(is_clear, _holds(moves, w)))), widths[-1]))
