"""Searches for the push that frees the target, by imagining pushes on what the camera saw.

A rough planar model sifts hundreds of pushes, and PyBullet plays the best. Those that still look
best are played again from slightly other starts, since a push that works only just will not work.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.special import expit

from rl_core.contracts.data import Array
from rl_tasks.push_grasp.agent import finger_fit as fit
from rl_tasks.push_grasp.agent.candidates import TurnedScene
from rl_tasks.push_grasp.agent.grasps import GraspFinder, quality
from rl_tasks.push_grasp.agent.imagined_table import ImaginedTable
from rl_tasks.push_grasp.agent.segments import Segment, as_seen, drawn, find_segments
from rl_tasks.push_grasp.agent.sliding import pushed
from rl_tasks.push_grasp.agent.views import REACH, TARGET
from rl_tasks.push_grasp.config import PushGraspConfig

_MOST_GRASPS = 60  # of the target alone
_SPARE = 0.004  # metres between a finger and the target, when a grasp is shifted to one side
_NEEDED_ROOM = 0.003  # metres beyond the centres of a neighbour's outer cells, for even odds
_LANDING_ROOM = 0.0045  # the same for the start of a push, whose corners may meet a corner
_ROOM_SCALE = 0.003  # metres of room that raise the odds e-fold
_PLANAR_SHARE = 0.15  # of a push's chance, where both models have played it
# Shifts of a start to its side, in metres, and of its yaw. Each is tried on half as many pushes.
_NUDGES = ((0.0, 0.0), (0.002, 0.02), (-0.002, -0.02), (0.002, -0.02), (-0.002, 0.02))
_LENGTHS = np.array(
    [0.6, 0.8, 1.0, 1.25, 1.5, 1.75, 2.0]
)  # at which a push may stop, in usual ones
_EFFORT = 0.3  # the share of its chance that a push loses for each metre
_STRAYING = 0.3  # the share that it keeps, if it takes something else out of the arm's reach
_BORDER = 4  # cells
_DOUBTFUL = 0.5  # with no better chance than this, the search goes on to a second push
_BRANCHES = 4  # first pushes from which it does
_SECOND_PUSHES = 60


class PushSearch:
    """Values pushes on planes that have a target."""

    def __init__(self, config: PushGraspConfig, planes: Array) -> None:
        self._config = config
        self._planes = planes
        self._segments = find_segments(planes, config.perception.grid)
        self._grasps = _grasps_alone(config, planes, self._segments[0])

    def chances(self, poses: Array, simulated: int) -> tuple[Array, Array]:
        """Return how surely pushes from (K, 3) leave the target free, and how long each should be.

        Both are (K,). PyBullet plays `simulated` pushes, and those that it does not count for
        less. With none, only the planar model plays, and every push has the usual length.
        """
        moves = self._config.primitives
        seen = as_seen(self._segments)
        if not simulated:
            rough = self._freedom(self._slid(seen, poses, np.array([moves.push_length])))
            return rough[:, 0], np.full(len(poses), moves.push_length)
        lengths = moves.push_length * _LENGTHS[self._config.agent.longest_push >= _LENGTHS]
        ends = poses[:, None, :2] @ (1, 1j) + lengths * np.exp(1j * poses[:, 2:])
        worth = self._is_served(np.stack([ends.real, ends.imag], axis=-1)) * (1 - _EFFORT * lengths)
        worth *= self._lands_clear(poses)[:, None]
        states = self._slid(seen, poses, lengths)
        chances = _PLANAR_SHARE * self._freedom(states)
        table = ImaginedTable(self._config, self._segments)
        played = np.arange(len(poses))
        for number, (aside, turn) in enumerate(_NUDGES):
            merits = (chances * worth)[played].max(axis=1)
            played = played[np.argsort(-merits, kind="stable")[: max(simulated >> number, 1)]]
            yaws = poses[played, 2]
            nudges = np.column_stack([-aside * np.sin(yaws), aside * np.cos(yaws), 0 * yaws + turn])
            states[played] = [table.pushed(pose, lengths) for pose in poses[played] + nudges]
            chances[played] += (1 - _PLANAR_SHARE) / len(_NUDGES) * self._freedom(states[played])
        stops = (chances * worth + 1e-6 * worth).argmax(axis=1)
        best = (chances * worth).max(axis=1)
        if best.max() < _DOUBTFUL:
            for k in np.argsort(-best, kind="stable")[:_BRANCHES]:
                later = self._config.agent.labels.discount * self._next_chance(states[k, stops[k]])
                best[k] += (1 - best[k]) * later
        return best, lengths[stops]

    def _next_chance(self, states: Array) -> float:
        """Return the best chance of one more push, after the things have come to `states`."""
        config = self._config
        planes = drawn(self._planes, config.perception.grid, self._segments, states)
        if not planes[..., TARGET].any():
            return 0.0
        poses = TurnedScene(config, planes, retrieving=True).pushes.poses
        some = poses[:: len(poses) // _SECOND_PUSHES + 1]
        return float(
            self._freedom(self._slid(states, some, np.array([config.primitives.push_length]))).max(
                initial=0
            )
        )

    def _slid(self, states: Array, poses: Array, lengths: Array) -> Array:
        return pushed(self._segments, states, self._config.fingers, poses, lengths)

    def _lands_clear(self, poses: Array) -> Array:
        """Return the chance, (K,), that the fingers come down on the table at each start."""
        fingers = self._config.fingers
        points = np.vstack([each.outline + each.middle for each in self._segments]) @ (1, 1j)
        seen = (points - (poses[:, :2] @ (1, 1j))[:, None]) * np.exp(-1j * poses[:, 2:])
        along, across = np.abs(seen.real) - fingers.width / 2, np.abs(seen.imag) - fingers.thickness
        return np.asarray(expit((np.maximum(along, across).min(axis=1) - _LANDING_ROOM) / 0.001))

    def _is_served(self, points: Array) -> Array:
        """Return whether points (..., 2) are well inside the map and in the arm's reach."""
        grid = self._config.perception.grid
        cells = grid.to_cells(points).round().astype(int)
        inside = ((cells >= _BORDER) & (cells < grid.size - _BORDER)).all(axis=-1)
        rows, columns = np.moveaxis(cells.clip(0, grid.size - 1), -1, 0)
        return np.asarray(inside & (self._planes[rows, columns, REACH] > 0))

    def _freedom(self, states: Array) -> Array:
        """Return the chance, (K, L), of the target's best grasp among things at (K, L, B, 3)."""
        fingers = self._config.fingers
        others: Sequence[Segment] = self._segments[1:]
        owners = np.repeat(np.arange(len(others)) + 1, [len(each.outline[::2]) for each in others])
        outlines = np.concatenate([np.empty(0), *(each.outline[::2] @ (1, 1j) for each in others)])
        flat = states.reshape(-1, *states.shape[2:])
        places = flat[..., :2] @ (1, 1j)
        turns = np.exp(1j * flat[..., 2])
        points = (outlines * turns[:, owners] + places[:, owners] - places[:, :1]) / turns[:, :1]
        halves = fingers.opening / 2 + fingers.thickness, fingers.width / 2
        free = _best_grasps(points, self._grasps, *halves).reshape(states.shape[:2])
        served = self._is_served(states[..., :2])
        lost = (served < self._is_served(as_seen(self._segments)[:, :2])).any(axis=-1)
        return np.asarray(free * served[..., 0] * np.where(lost, _STRAYING, 1))


def _grasps_alone(config: PushGraspConfig, planes: Array, target: Segment) -> Array:
    """Return the lone target's grasps, (G, 4): x and y from its middle, yaw, and worth."""
    alone = drawn(planes, config.perception.grid, [target], as_seen([target]))
    alone[..., REACH] = 255
    found = GraspFinder(config, alone).find()
    worth = quality(found.measures) * (found.measures[:, fit.WEDGE] <= config.masks.steepest_wedge)
    best = np.argsort(-worth, kind="stable")[: 3 * _MOST_GRASPS][::3]
    best = best[worth[best] > 0]
    yaws = found.poses[best, 2]
    places = (found.poses[best, :2] - target.middle) @ (1, 1j)
    slack = ((config.fingers.opening - found.measures[best, fit.WIDTH] / 1000) / 2 - _SPARE).clip(0)
    grasps = []
    for side in (-1, -0.5, 0, 0.5, 1):
        at = places + side * slack * np.exp(1j * yaws)
        shares = np.sqrt(worth[best] / worth.max(initial=1e-6)) * (1 - 0.05 * abs(side))
        grasps.append(np.column_stack([at.real, at.imag, yaws, shares]))
    return np.vstack(grasps)


@njit(cache=True, fastmath=True)
def _best_grasps(points: Array, grasps: Array, half_span: float, half_width: float) -> Array:
    """`points`, (K, N) complex, are the other things' outlines in the target's own frame."""
    best = np.zeros(len(points))
    backs = np.exp(-1j * grasps[:, 2])
    for k in range(len(points)):
        near = points[k][points[k].real ** 2 + points[k].imag ** 2 < (2.2 * half_span) ** 2]
        blocker = 0  # the point that ruled out the last grasp is likely to rule out the next
        for g, (x, y, _, worth) in enumerate(grasps):
            if worth <= best[k]:
                continue
            room = 1.0
            for i in range(blocker - len(near), blocker):
                seen = (near[i] - complex(x, y)) * backs[g]
                room = min(room, max(abs(seen.real) - half_span, abs(seen.imag) - half_width))
                if room < _NEEDED_ROOM - 3.5 * _ROOM_SCALE:
                    blocker = i % len(near)
                    break
            else:
                best[k] = max(best[k], worth / (1 + np.exp((_NEEDED_ROOM - room) / _ROOM_SCALE)))
    return best
