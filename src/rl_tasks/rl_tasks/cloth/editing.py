"""The points by which an operator sees and moves an action, and what the policy keeps of that."""

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays
from rl_core.contracts.handles import Handle, Handles
from rl_tasks.cloth.agent.round_policy import PREVIOUS_BLOW
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.grasps import left_first, with_heights
from rl_tasks.cloth.primitives import GRASPS, lift_by, move_with, points_of
from rl_tasks.cloth.rules import aim_of, arm_for_move

_JET_LENGTH = 0.5  # metres that are drawn


def handles(action: Action) -> Handles:
    """Return a grasp's two points, or the line of a blow."""
    given = action.parameters
    if action.primitive == "blow":
        end = given["position"] + _JET_LENGTH * given["direction"]
        ends = Handle("nozzle", given["position"], "nothing"), Handle("air", end, "nothing")
        return Handles(ends, is_arrow=True)
    points = [Handle(name, given[name]) for name in GRASPS.get(action.primitive, ())]
    return Handles(points, is_arrow=action.primitive != "lift")


def move_handle(
    config: ClothConfig, seen: Arrays, grasp: Action, name: str, point: Array
) -> Action:
    """Return the grasp with one point moved, at the height where a policy would pinch there."""
    pair = points_of(grasp)
    moved = with_heights(seen, config.perception.grid, point[:2])
    pair[GRASPS[grasp.primitive].index(name)] = moved
    if grasp.primitive == "lift":
        return lift_by(left_first(pair[None])[0])
    return move_with(arm_for_move(config.rig, pair), pair)


def corrected_state(config: ClothConfig, state: Arrays, executed: Action) -> Arrays:
    """Return a policy's state as if it had chosen `executed` itself."""
    if executed.primitive == "blow" and config.agent.previous_blow:
        return {**state, PREVIOUS_BLOW: np.array(aim_of(config, executed))}
    return state
