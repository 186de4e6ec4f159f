"""Plans on a map by A*, and prices a step in each direction. Unseen space counts as free."""

import math

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

WORST = 3.0  # metres; no heading is said to cost more than this over the best
_CELL = 0.1  # metres
_WINDOW = 25.0  # metres around the base, within which it plans
_BORDER = 0.9  # metres around all that is known
_COMFORT = 0.1  # metres of clearance that are worth a small detour
_SQUEEZE = 0.05  # metres by which a gap may seem too narrow, and still be tried
_SOLID = 300.0  # the cost of a metre through an obstacle; the map may be wrong, so it is finite
_BUCKET = 0.05  # metres: how finely the search's queue is sorted
_BUCKETS = 2048  # more than the dearest move spans
_SLACK = 0.5  # metres by which the search goes on after it has reached the base
_MOVES = np.array(
    [(i, j) for i in range(-2, 3) for j in range(-2, 3) if math.gcd(i, j) == 1], np.int64
)


@njit(inline="always")
def _price(spare: float) -> float:
    """Return the cost of driving a metre with `spare` metres between the base and an obstacle."""
    if spare < -_SQUEEZE:
        return _SOLID
    if spare < 0.01:
        return 2.5 + 400 * (0.01 - spare)
    return 1 + 1.5 * max(1 - spare / _COMFORT, 0.0) ** 2


@njit(cache=True, fastmath=True)
def _prices(points: Array, low: Array, shape: tuple[int, int], radius: float) -> Array:
    """Return each cell's `_price`, (X, Y). Cell (0, 0) has its middle at `low`."""
    reach = radius + _COMFORT
    squares = np.full(shape, reach**2, np.float32)
    for n in range(len(points)):
        x, y = points[n, 0] - low[0], points[n, 1] - low[1]
        first = max(math.ceil((y - reach) / _CELL), 0)
        last = min(math.floor((y + reach) / _CELL), shape[1] - 1)
        for i in range(max(math.ceil((x - reach) / _CELL), 0), shape[0]):
            dx = i * _CELL - x
            if dx > reach:
                break
            for j in range(first, last + 1):
                squares[i, j] = min(squares[i, j], dx * dx + (j * _CELL - y) ** 2)
    for i in range(shape[0]):
        for j in range(shape[1]):
            squares[i, j] = _price(math.sqrt(squares[i, j]) - radius)
    return squares


@njit(cache=True, fastmath=True)
def _search(prices: Array, goal: tuple[int, int], base: tuple[int, int], step: float) -> Array:
    """Return the cost from each cell to the goal, (X, Y). It is exact only around the best path."""
    width, depth = prices.shape
    price = prices.ravel()
    costs = np.full(price.size, 1e9, np.float32)
    done = np.zeros(price.size, np.bool_)
    offsets = _MOVES[:, 0] * depth + _MOVES[:, 1]
    halves = _CELL / 2 * np.hypot(_MOVES[:, 0], _MOVES[:, 1])
    # The queue is a ring of linked lists, one for each `_BUCKET` of the estimated total.
    heads = np.full(_BUCKETS, -1, np.int32)
    entries = np.empty((len(_MOVES) * price.size + 1, 2), np.int32)  # a cell, and the next entry
    entries[0] = goal[0] * depth + goal[1], -1
    costs[entries[0, 0]] = 0
    bucket = int(max(_CELL * math.hypot(goal[0] - base[0], goal[1] - base[1]) - step, 0) / _BUCKET)
    heads[bucket % _BUCKETS] = 0
    used = waiting = 1
    while waiting and bucket * _BUCKET < costs[base[0] * depth + base[1]] + _SLACK:
        entry = heads[bucket % _BUCKETS]
        if entry < 0:
            bucket += 1
            continue
        cell = entries[entry, 0]
        heads[bucket % _BUCKETS] = entries[entry, 1]
        waiting -= 1
        if done[cell]:
            continue
        done[cell] = True
        i, j = divmod(cell, depth)
        if not (2 <= i < width - 2 and 2 <= j < depth - 2):
            continue
        for move in range(len(_MOVES)):
            other = cell + offsets[move]
            cost = costs[cell] + halves[move] * (price[cell] + price[other])
            if cost < costs[other] - 1e-3:
                costs[other] = cost
                if not done[other]:
                    di, dj = i + _MOVES[move, 0] - base[0], j + _MOVES[move, 1] - base[1]
                    left = max(_CELL * math.sqrt(di * di + dj * dj) - step, 0)
                    slot = max(int((cost + left) / _BUCKET), bucket) % _BUCKETS
                    entries[used, 0] = other
                    entries[used, 1] = heads[slot]
                    heads[slot] = used
                    used += 1
                    waiting += 1
    return costs.reshape(prices.shape)


@njit(cache=True, fastmath=True)
def free_runs(points: Array, pose: Array, turns: Array, radius: float, most: float) -> Array:
    """Return the metres, up to `most`, that the base can drive after each of `turns`, radians."""
    runs = np.full(len(turns), most)
    cos, sin = np.cos(pose[2] + turns), np.sin(pose[2] + turns)
    for n in range(len(points)):
        dx, dy = points[n, 0] - pose[0], points[n, 1] - pose[1]
        if dx * dx + dy * dy < (most + radius) ** 2:
            for k in range(len(turns)):
                ahead, left = cos[k] * dx + sin[k] * dy, cos[k] * dy - sin[k] * dx
                if ahead > 0.01 and abs(left) < radius:
                    runs[k] = min(runs[k], max(ahead - math.sqrt(radius**2 - left**2), 0.0))
    return runs


@njit(cache=True, fastmath=True)
def heading_costs(
    points: Array, worn: Array, pose: Array, goal: Array, turns: Array, radius: float, step: float
) -> Array:
    """Return by how many metres a step after each of `turns` lengthens the best path to the goal.

    `worn`, (N, 2) metres, are places that the base keeps returning to. Each adds to the price
    there, so that a loop ends.
    """
    here = pose[:2].astype(np.float64)
    aim = here + (goal - here) * min(_WINDOW / (math.hypot(*_pair(goal - here)) + 1e-6), 1.0)
    low, high = np.minimum(here, aim), np.maximum(here, aim)
    for n in range(len(points)):
        for axis in range(2):
            low[axis] = min(low[axis], max(points[n, axis], here[axis] - _WINDOW))
            high[axis] = max(high[axis], min(points[n, axis], here[axis] + _WINDOW))
    low = aim - _CELL * np.ceil((aim - low + _BORDER) / _CELL)  # the goal is a cell's middle
    prices = _prices(points, low, _cell_of(high + _BORDER + _CELL, low), radius)
    for place in worn:
        i, j = _cell_of(place, low)
        prices[max(i - 2, 0) : max(i + 3, 0), max(j - 2, 0) : max(j + 3, 0)] += 1
    prices = np.minimum(prices, np.float32(_SOLID))
    to_goal = _search(prices, _cell_of(aim, low), _cell_of(here, low), step)
    runs = free_runs(points, pose, turns, radius + 0.005, step)
    costs = np.empty(len(turns))
    for k in range(len(turns)):
        x = here[0] + runs[k] * math.cos(pose[2] + turns[k])
        y = here[1] + runs[k] * math.sin(pose[2] + turns[k])
        i, j = int((x - low[0]) / _CELL), int((y - low[1]) / _CELL)
        onward = 1e9
        for a in range(i - 1, i + 3):
            for b in range(j - 1, j + 3):
                gap = math.hypot(low[0] + a * _CELL - x, low[1] + b * _CELL - y)
                onward = min(onward, to_goal[a, b] + gap * prices[a, b])
        square = 1e9
        for n in range(len(points)):
            square = min(square, (points[n, 0] - x) ** 2 + (points[n, 1] - y) ** 2)
        tightness = min(_price(math.sqrt(square) - radius), 2.5) - 1
        costs[k] = onward + step * (1 + tightness / 2) + 2 * (step - runs[k])
        if runs[k] < step / 5:
            costs[k] += 1e4
    return np.asarray(np.minimum(costs - costs.min(), WORST))


@njit(inline="always")
def _pair(vector: Array) -> tuple[float, float]:
    return vector[0], vector[1]


@njit(inline="always")
def _cell_of(place: Array, low: Array) -> tuple[int, int]:
    return round((place[0] - low[0]) / _CELL), round((place[1] - low[1]) / _CELL)
