"""The labels that the networks learn to predict, which take the place of a reward.

They say whether a part moved, and whether toward the reference: the goal, or else the start.
"""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array, Arrays, Transition
from rl_tasks.articulated.joint_tables import Paths
from rl_tasks.articulated.motion import SHORTEST_DRAG, has_moved

BACKWARD, STATIC, FORWARD = range(3)  # a drag's arrow of time; backward nears the reference
MOVED_EITHER_WAY = 3  # a drag's class if a real workcell could not tell its arrow
NOT_TRIED = 4  # the class of a place for which there is only the simulator's label
UNKNOWN_LABEL = -1.0
AT_REFERENCE = 0.001  # metres
_FAR = 0.25  # metres from the reference at which a position's `apart` is 1
_TRULY_MOVED = 0.015  # metres in one drag, or else half of its stroke


def shows_movable(stroke: Array, travel: Array) -> bool:
    """Return whether a drag's travel, (3,), labels the position that it held as movable."""
    return bool(np.linalg.norm(travel) > min(_TRULY_MOVED, np.linalg.norm(stroke) / 2))


def position_labels(attach: Transition, movable: bool) -> Arrays:
    """Return a position's labels: whether it is movable, and how far `apart` from the reference."""
    gap = _gap(attach.next_truth)
    apart = UNKNOWN_LABEL if gap < 0 else min(gap / _FAR, 1) ** 0.5
    return {"kind": np.array(movable, np.int8), "apart": np.array(apart, np.float32)}


def direction_labels(drag: Transition, travel: Array) -> Arrays:
    """Return a drag's labels: its class, its stroke and travel (3,), and the gap before it."""
    stroke = drag.executed.parameters["stroke"]
    gap = _gap(drag.truth)
    if not has_moved(stroke, travel):
        kind = STATIC
    elif gap < 0:
        kind = MOVED_EITHER_WAY
    else:
        closer = gap > AT_REFERENCE and travel @ drag.truth["to_reference"] > 0
        kind = BACKWARD if closer else FORWARD
    metres: dict[str, Array | float] = {"stroke": stroke, "travel": travel, "gap": gap}
    if "held_joint" not in drag.truth:
        return _direction_labels(kind, metres, None)
    paths = Paths.of(drag.truth["held_joint"][None], drag.observation["cup"][None])
    return _direction_labels(kind, metres, paths.packed()[0])


def untried_labels(path: Array, longest: float) -> Arrays:
    """Return the labels of a place that was never held, from its path (3, 3) alone."""
    paths = Paths(*path[:, None])
    gap = float(np.linalg.norm(paths.chords(paths.ways[:, 2])))
    stroke = np.array([np.clip(gap, SHORTEST_DRAG, longest), 0, 0])  # only its length counts
    return _direction_labels(NOT_TRIED, {"stroke": stroke, "travel": np.zeros(3), "gap": gap}, path)


def _direction_labels(kind: int, metres: Mapping[str, Array | float], path: Array | None) -> Arrays:
    return {name: np.array(value, np.float32) for name, value in metres.items()} | {
        "kind": np.array(kind, np.int8),
        "knows_path": np.array(path is not None),
        "path": np.zeros((3, 3), np.float32) if path is None else path,
    }


def _gap(truth: Arrays) -> float:
    """Return the metres from the held point to where it is in the reference, if that is known."""
    known = truth["knows_reference"]
    return float(np.linalg.norm(truth["to_reference"])) if known else UNKNOWN_LABEL
