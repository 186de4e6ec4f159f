"""Geodesic distances, by SciPy's Dijkstra on a lattice, and the expert that descends them."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from rl_core.contracts.data import Array
from rl_tasks.navigation.assets.building import CELL, FloorPlan, clearance_in
from rl_tasks.navigation.config import RobotConfig

_STRIDE = 2  # cells between the lattice's nodes
SPACING = _STRIDE * CELL
# With their opposites, 16 directions, along which a path is at most 2.8% longer than a line.
_MOVES = np.array([(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2)])
_REACH = 2  # nodes around a place, through which its distance is found
_TURN_COST = 0.04  # of each turn, in steps
_COMFORT = 0.12  # metres of clearance that the expert likes to keep
_COMFORT_COST = 0.5  # of keeping none, in steps


class Lattice:
    """The graph of the places in a building where a base of some radius fits."""

    def __init__(self, building: FloorPlan, radius: float) -> None:
        self.building = building
        self.radius = radius
        fits = building.clearance[::_STRIDE, ::_STRIDE] >= radius
        self._fits = fits
        cells = np.argwhere(fits)
        self.places = cells * SPACING + CELL / 2  # (N, 2) metres
        numbers = np.full(np.add(fits.shape, 4), -1, np.int32)
        numbers[2:-2, 2:-2][fits] = np.arange(len(cells))
        ends = numbers[cells[:, :1] + 2 + _MOVES[:, 0], cells[:, 1:] + 2 + _MOVES[:, 1]]
        linked = ends >= 0
        lengths = np.broadcast_to(SPACING * np.hypot(*_MOVES.T), ends.shape)[linked]
        firsts = np.concatenate([[0], linked.sum(1).cumsum()]).astype(np.int32)
        links = csr_array((lengths, ends[linked], firsts), (len(cells),) * 2)
        self._links = links + links.T
        inside = np.ones(len(cells), bool)
        if building.outside is not None:
            room = clearance_in(~building.solid & ~building.outside)
            inside = room[::_STRIDE, ::_STRIDE][fits] >= radius
            links = links[inside][:, inside]
        regions = connected_components(links, directed=False)[1]
        # (N,): equal for nodes that a path inside the building joins, and -1 outside it.
        self.regions = np.full(len(cells), -1)
        self.regions[inside] = regions
        # The nodes of the largest region. Others are such as the inside of a shelf.
        self.main = np.flatnonzero(self.regions == np.bincount(regions, minlength=1).argmax())

    def distances(self, source: Array) -> "GeodesicDistances | None":
        """Return the distances from a place, (2,) metres, or None if the base does not fit."""
        gaps = np.hypot(*(self.places - source).T)
        node = gaps.argmin()
        if gaps[node] > SPACING:
            return None
        of_nodes = gaps[node] + dijkstra(self._links, indices=node)
        field = np.full(self._fits.shape, np.inf)
        field[self._fits] = of_nodes
        return GeodesicDistances(self, np.array(source, float), of_nodes, field)


@dataclass(frozen=True)
class GeodesicDistances:
    """Metres along the shortest path from `source`; infinite where there is none."""

    lattice: Lattice
    source: Array
    of_nodes: Array  # (N,)
    field: Array  # on the whole lattice

    def at(self, pose: Array) -> float:
        """Return the distance of a place or a pose."""
        return float(_distance(self.field, self.source, self.lattice.radius, pose[0], pose[1]))

    def expert(self, pose: Array, robot: RobotConfig) -> int:
        """Return by how many turns to the left, or to the right if negative, the path leads on."""
        clearance = self.lattice.building.clearance
        return _expert_turns(
            self.field, clearance, self.source, pose, robot.radius, robot.step, robot.turn
        )


@njit(cache=True)
def _distance(field: Array, source: Array, radius: float, x: float, y: float) -> float:
    straight = math.hypot(x - source[0], y - source[1])
    if straight < 2 * radius:  # no wall fits between two places that near
        return straight
    i = round((x - CELL / 2) / SPACING)
    j = round((y - CELL / 2) / SPACING)
    best = np.inf
    for a in range(max(i - _REACH, 0), min(i + _REACH + 1, field.shape[0])):
        for b in range(max(j - _REACH, 0), min(j + _REACH + 1, field.shape[1])):
            gap = (a * SPACING + CELL / 2 - x) ** 2 + (b * SPACING + CELL / 2 - y) ** 2
            if gap < (2 * radius) ** 2:
                best = min(best, field[a, b] + math.sqrt(gap))
    return best


@njit(cache=True)
def _clearance_at(clearance: Array, x: float, y: float) -> float:
    u, v = x / CELL - 0.5, y / CELL - 0.5
    i, j = int(u), int(v)
    if not (0 <= i < clearance.shape[0] - 1 and 0 <= j < clearance.shape[1] - 1):
        return 0.0
    low = clearance[i, j] + (u - i) * (clearance[i + 1, j] - clearance[i, j])
    high = clearance[i, j + 1] + (u - i) * (clearance[i + 1, j + 1] - clearance[i, j + 1])
    return float(low + (v - j) * (high - low))


@njit(cache=True)
def _expert_turns(
    field: Array,
    clearance: Array,
    goal: Array,
    pose: Array,
    radius: float,
    step: float,
    turn: float,
) -> int:
    """Head where a step gains most, less a little for each turn and for grazing things."""
    best = np.inf
    best_turns = 1
    count = int(np.pi / turn + 1e-6)
    tightest = min(radius + 0.01, _clearance_at(clearance, pose[0], pose[1]) + 0.005)
    for turns in range(-count, count + 1):
        dx, dy = step * math.cos(pose[2] + turns * turn), step * math.sin(pose[2] + turns * turn)
        room = _clearance_at(clearance, pose[0] + dx, pose[1] + dy)
        on_path = min(
            _clearance_at(clearance, pose[0] + dx / 3, pose[1] + dy / 3),
            _clearance_at(clearance, pose[0] + 2 * dx / 3, pose[1] + 2 * dy / 3),
        )
        if on_path >= tightest and room >= radius + 0.01:
            cost = _distance(field, goal, radius, pose[0] + dx, pose[1] + dy) / step
            cost += _COMFORT_COST * max(1 - (room - radius) / _COMFORT, 0) + _TURN_COST * abs(turns)
            if cost < best:
                best = cost
                best_turns = turns
    return best_turns
