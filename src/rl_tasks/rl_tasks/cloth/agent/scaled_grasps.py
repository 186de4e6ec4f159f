"""FlingBot's action spaces: a zoom, an angle and a pixel of the zoomed picture name two points.

Each has up to 262,144 members, too many to score one by one. Policies score a sample of the valid
ones, and then more near the best.
"""

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.grasps import left_first, look_up, with_heights
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp, can_move

VIEW = 1.44  # metres along a side of the picture at zoom 1, around the middle of the map
PIXELS = 64  # along a side, at every zoom
SPAN = 16  # pixels between the two points
ZOOMS = np.arange(1, 3, 0.25)

_DRAWS_PER_CANDIDATE = 12  # most draws break a rule
_EDGE_DEPTH = 0.02  # metres; a grasp this far inside the outline is kept half as readily
_EMPTY_SHARE = 1 / 16  # of the candidates, at most; they all do the same
_NEARBY = 0.015  # metres by which a second pass scatters


class ScaledSpace:
    """Samples left and right grasp points or, if `one_armed`, picks and drops. World frame."""

    def __init__(self, *, one_armed: bool) -> None:
        self._one_armed = one_armed
        self._directions = 8 if one_armed else 16  # evenly spaced, all the way round
        self._pixel_at = 0.0 if one_armed else 0.5  # a pixel names the pick, or the pair's middle

    def sample(self, observation: Arrays, config: ClothConfig, rng: np.random.Generator) -> Array:
        """Return valid members (K, 2, 3). Any may be drawn, but those at the outline are likelier.

        That is where hems and corners are, which a dense search would find by itself.
        """
        grid = config.perception.grid
        mask = observation["mask"]
        count = config.actions.scaled_draws
        cells = np.argwhere(mask)
        if not len(cells):
            return np.empty((0, 2, 3))
        draws = count * _DRAWS_PER_CANDIDATE
        spare = int(count * _EMPTY_SHARE)
        starts = cells[rng.integers(len(cells), size=draws)] + rng.uniform(-0.5, 0.5, (draws, 2))
        starts[: 4 * spare] = rng.uniform(0, grid.size, (4 * spare, 2))
        zooms, turns = rng.integers((len(ZOOMS), self._directions), size=(draws, 2)).T
        pairs = self._valid(observation, config, grid.to_world(starts), zooms, turns)

        inside = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)
        depths = look_up(inside.clip(max=grid.size), grid, pairs) * grid.cell
        # Sorting exponential draws over weights samples without replacement.
        rarity = (1 + depths / _EDGE_DEPTH).prod(axis=1)
        order = np.argsort(rng.exponential(size=len(pairs)) * rarity)
        empty = ~depths[order].any(axis=1)
        idle = order[empty][:spare]
        kept = np.concatenate([order[~empty][: count - len(idle)], idle])
        return self._candidates(observation, config, pairs[kept])

    def near(
        self, observation: Arrays, config: ClothConfig, best: Array, rng: np.random.Generator
    ) -> Array:
        """Return valid members (K, 2, 3) within a zoom, an angle and a few pixels of `best`."""
        count = config.actions.scaled_refinements
        draws = count * _DRAWS_PER_CANDIDATE // 2
        around = best[rng.integers(len(best), size=draws), :, :2]
        if not self._one_armed:  # either end may be the one that stays
            around[::2] = around[::2, ::-1].copy()
        x, y = (around[:, 1] - around[:, 0]).T
        zoom_steps, turn_steps = rng.choice([-1, 0, 0, 1], (2, draws))
        own_zooms = SPAN * VIEW / PIXELS / np.hypot(x, y)
        zooms = np.abs(ZOOMS - own_zooms[:, None]).argmin(axis=1)
        zooms = (zooms + zoom_steps).clip(0, len(ZOOMS) - 1)
        turns = np.rint(np.arctan2(y, x) / (2 * np.pi) * self._directions).astype(int) + turn_steps
        starts = around[:, 0] + rng.normal(0, _NEARBY, (draws, 2))
        pairs = self._valid(observation, config, starts, zooms, turns % self._directions)
        return self._candidates(observation, config, rng.permutation(pairs)[:count])

    def _valid(
        self, observation: Arrays, config: ClothConfig, starts: Array, zooms: Array, turns: Array
    ) -> Array:
        """Return the distinct valid members whose first points are nearest to `starts`, (K, 2).

        `zooms` (K,) index `ZOOMS`, and `turns` (K,) count directions from +x.
        """
        grid = config.perception.grid
        middle = grid.to_world(np.full(2, (grid.size - 1) / 2))
        pixel = (VIEW / PIXELS / ZOOMS[zooms])[:, None]
        angles = turns * 2 * np.pi / self._directions
        step = SPAN * np.column_stack([np.cos(angles), np.sin(angles)])
        named = np.floor((starts - middle) / pixel + self._pixel_at * step)
        first = named + 0.5 - self._pixel_at * step
        ends = np.stack([first, first + step], axis=1)  # pixels from the middle
        pairs = middle + ends * pixel[:, None]
        seen = np.abs(ends).max(axis=(1, 2)) < PIXELS / 2
        seen &= np.abs(pairs - middle).max(axis=(1, 2)) < grid.size * grid.cell / 2
        if not self._one_armed:  # opposite directions name the same two points
            turns = turns % (self._directions // 2)
        names = ((zooms * self._directions + turns) * PIXELS + named[:, 0]) * PIXELS + named[:, 1]
        _, distinct = np.unique(names[seen], return_index=True)
        pairs = pairs[seen][distinct]
        on_cloth = look_up(observation["mask"], grid, pairs)
        if self._one_armed:  # from the cloth to the bare table
            allowed = on_cloth[:, 0] & ~on_cloth[:, 1] & can_move(config.rig, pairs).any(1)
        else:  # two points that both miss the cloth leave it as it lies
            allowed = (on_cloth[:, 0] == on_cloth[:, 1]) & can_grasp(config.rig, left_first(pairs))
        return np.asarray(pairs[allowed])

    def _candidates(self, observation: Arrays, config: ClothConfig, pairs: Array) -> Array:
        """Return pairs (K, 2, 2) as a primitive takes them, with heights, (K, 2, 3)."""
        if not self._one_armed:
            return with_heights(observation, config.perception.grid, left_first(pairs))
        moves = with_heights(observation, config.perception.grid, pairs)
        moves[:, 1, 2] = np.clip(config.primitives.place_height, *GRASP_HEIGHTS)
        return moves


SCALED_PAIRS = ScaledSpace(one_armed=False)
SCALED_MOVES = ScaledSpace(one_armed=True)
