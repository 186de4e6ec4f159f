"""Dry-runs the cloth primitives on a rig, at the edges of what the rules allow and inside."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Action, Array
from rl_core.contracts.errors import InputError
from rl_core.control.moves import Robot
from rl_core.sim.dry_run import DryRunRobot, Findings
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS, grippers_of
from rl_tasks.cloth.primitives import aim, lift_by, move_with, perform
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp, can_move
from rl_tasks.cloth.variants import VARIANTS

_INSIDE = 1e-6  # metres; keeps a point on a boundary from being rounded out of it
_SAMPLES = 20_000
_LIFT_STRIDE = 3  # a lift takes half a second to check, and neighbours differ little


@dataclass(frozen=True)
class Round:
    """Actions from park to park, and how the absent cloth answers them."""

    actions: tuple[Action, ...]
    grips: bool = True
    taut_at: float = 1.0  # the share of the stretch after which the cloth is taut


def check_rounds(config: ClothConfig, rounds: Iterable[Round]) -> Findings:
    """Return every fault of `rounds`, with the least margins of any."""
    robot = DryRunRobot(config.rig)
    total = Findings()
    for played in rounds:
        robot.reset(played.grips, played.taut_at)
        for action in played.actions:
            perform(robot, config, action)
        total.faults += robot.findings.faults
        total.speed_share = max(total.speed_share, robot.findings.speed_share)
        total.gap = min(total.gap, robot.findings.gap)
    return total


def try_moves(robot: Robot, config: ClothConfig) -> None:
    """Play extreme rounds of the kinds that the policy chooses; for a plug-in, of every kind."""
    variant = VARIANTS.get(config.policy)
    # The last rounds go everywhere that the cloth is held, so they find a fault soonest.
    for number, played in enumerate(reversed(list(extreme_rounds(config)))):
        primitives = {action.primitive for action in played.actions} - {"place"}
        if primitives == {"lift"} and number % _LIFT_STRIDE:
            continue
        if variant is None or primitives <= set(variant.primitives):
            for action in played.actions:
                perform(robot, config, action)


def random_rounds(config: ClothConfig, count: int, seed: int) -> Iterator[Round]:
    """Yield valid lifts followed by blows, a fling, or nothing after a miss; and one-arm moves."""
    rng = np.random.default_rng(seed)
    rig = config.rig
    sides = [GRIPPER_ARMS.index(name) for name in grippers_of(rig)]
    arms = [rig.arms[name] for name in grippers_of(rig)]
    limits = np.array([config.primitives.blow_offset, config.primitives.blow_yaw])
    for _ in range(count):
        points = np.stack(
            [arm.base + arm.reach[1] * rng.uniform(-1, 1, (_SAMPLES, 3)) for arm in arms], axis=1
        )
        points[..., 2] = rng.uniform(*GRASP_HEIGHTS, points.shape[:2])
        kind = rng.integers(4) if len(arms) == 2 else 3
        if kind < 3:
            then = []
            if kind == 0 and BLOWER in rig.arms:
                then = [aim(config, *rng.uniform(-limits, limits)) for _ in range(4)]
            elif kind < 2:
                then = [Action("fling")]
            yield _round(_valid(config, points)[0], then, grips=bool(then), taut_at=rng.uniform())
        else:
            index = int(rng.integers(len(arms)))
            moves = points[:, index].reshape(-1, 2, 3)
            reached = can_move(rig, moves)[:, sides[index]]
            yield _move_round(sides[index], moves[reached][0])


def extreme_rounds(config: ClothConfig) -> Iterator[Round]:
    """Yield the farthest and the closest grasps, the longest moves and the widest swings."""
    outlines = {name: _outline(config.rig.arms[name]) for name in grippers_of(config.rig)}
    for name, outline in outlines.items():
        across = np.roll(outline, len(outline) // 2, axis=0)
        moves = np.stack([outline, across], axis=1)
        for move, heights in zip(moves, cycle(product(GRASP_HEIGHTS, repeat=2))):
            yield _move_round(GRIPPER_ARMS.index(name), np.column_stack([move, heights]))
    if len(outlines) == 2:
        yield from _extreme_lifts(config, *outlines.values())


def _extreme_lifts(config: ClothConfig, left: Array, right: Array) -> Iterator[Round]:
    gap = config.rig.min_gripper_distance + _INSIDE
    steps = np.array([(gap, 0), (0, gap), (0, -gap)])
    candidates = [
        *zip(left, right, strict=True),
        *zip(left, right[::-1], strict=True),
        *((point, point + step) for point in left for step in steps),
        *((point - step, point) for point in right for step in steps),
    ]
    pairs = _valid(config, np.array(candidates))
    for pair, heights in zip(pairs, cycle(product(GRASP_HEIGHTS, repeat=2))):
        yield _round(np.column_stack([pair, heights]), [], taut_at=0.0)

    follow_ups = [[Action("fling")]]
    if BLOWER in config.rig.arms:
        offset = config.primitives.blow_offset
        yaw = config.primitives.blow_yaw
        corners = [aim(config, *pose) for pose in product((-offset, offset), (-yaw, yaw))]
        follow_ups.append([corners[index] for index in (0, 1, 2, 3, 0, 2, 1, 3, 1, 0, 3, 2, 0)])
    closest = pairs[np.linalg.norm(pairs[:, 1] - pairs[:, 0], axis=1).argmin()]
    grasp = np.column_stack([closest, [GRASP_HEIGHTS[0]] * 2])
    for then, taut_at in product(follow_ups, (0.0, 1.0)):
        yield _round(grasp, then, taut_at=taut_at)


def _round(pair: Array, then: list[Action], grips: bool = True, taut_at: float = 1.0) -> Round:
    return Round((lift_by(pair), *then, Action("place")), grips, taut_at)


def _move_round(arm: int, pair: Array) -> Round:
    return Round((move_with(arm, pair), Action("place")))


def _valid(config: ClothConfig, pairs: Array) -> Array:
    valid = pairs[can_grasp(config.rig, pairs)]
    if not len(valid):
        raise InputError(
            "The rig allows no pair of grasps. Check each gripper's base, base_yaw and reach."
        )
    return np.asarray(valid)


def _outline(arm: Arm) -> Array:
    """Return world points (K, 2) along the straight and the curved edge of an arm's reach."""
    near = arm.reach[0] + _INSIDE
    far = arm.reach[1] - _INSIDE
    half_angle = np.arccos(min(near / far, 1.0))
    curved = far * np.exp(1j * half_angle * np.linspace(-1, 1, 7))
    straight = near + 1j * far * np.sin(half_angle) * np.array([-0.25, 0, 0.25])
    points = np.concatenate([curved, straight]) * np.exp(1j * arm.ahead)
    return np.column_stack([points.real + arm.base[0], points.imag + arm.base[1]])
