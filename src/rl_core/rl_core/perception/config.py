"""Where the top-down maps lie, and what counts as foreground."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, field_validator

from rl_core.config.units import Margin, up_to, within
from rl_core.contracts.config import Section
from rl_core.contracts.data import Array

Channel = Annotated[int, within(0, 255, "whole 8-bit levels")]

MIN_GRID_SIZE = 8
MAX_GRID_SIZE = 1024
_MAX_CELL = 0.5  # metres
_MAX_ORIGIN = 100  # metres


class MapGrid(Section):
    """The maps' square grid on the world's xy plane. Rows grow along +y, columns along +x."""

    origin: tuple[float, float] = (-0.64, -0.56)  # (x, y) of the outer corner of cell [0, 0]
    cell: Annotated[float, within(0.0001, 10, "metres")] = 0.01
    size: Annotated[int, within(MIN_GRID_SIZE, MAX_GRID_SIZE, "whole cells a side")] = 128

    def cell_centres(self) -> Array:
        """Return the world (x, y) of every cell's centre, (S, S, 2)."""
        return self.to_world(np.moveaxis(np.indices((self.size, self.size)), 0, -1))

    def extent(self) -> str:
        """Return where the map lies, in words."""
        x, y = self.origin
        side = self.cell * self.size
        return f"x from {x:.2f} to {x + side:.2f} m and y from {y:.2f} to {y + side:.2f} m"

    def to_world(self, cells: ArrayLike) -> Array:
        """Return (x, y), (..., 2), of (row, column) positions; whole numbers are cell centres."""
        return np.asarray((np.asarray(cells)[..., ::-1] + 0.5) * self.cell + self.origin)

    def to_cells(self, points: ArrayLike) -> Array:
        """Return fractional (row, column), (..., 2), of world points (..., 2) or (..., 3).

        This inverts `to_world`; round the result to index a map.
        """
        return np.asarray((np.asarray(points)[..., 1::-1] - self.origin[::-1]) / self.cell - 0.5)


class PerceptionConfig(Section):
    """Perception's settings. The default foreground is whatever is not table."""

    # `threshold` marks what stands above the table or differs in colour; `network` marks cloth.
    method: Literal["threshold", "network"] = "threshold"
    grid: MapGrid = MapGrid()
    # World z of a level table; None fits a plane to each view.
    table_height: Annotated[float, within(-20, 20, "metres")] | None = None
    table_color: tuple[Channel, Channel, Channel] | None = None  # RGB; None estimates it
    # The next three are `threshold`'s. Two are floors: noise and the table's texture raise them.
    min_height: Annotated[float, up_to(1, "metres")] = 0.004  # above the table
    min_color_distance: PositiveFloat = 24.0  # in 8-bit RGB; 442 or more switches colour off
    shadow_brightness: Annotated[float, up_to(1, "a share")] = 0.65  # of shaded table against lit
    # With `threshold`, what only its colour sets apart must stand this high on the whole, so that a
    # key counts and a stain does not. 0 takes any.
    min_mean_height: Margin = 0.0
    min_patch_area: Annotated[float, within(0, 1, "m²")] = 0.001  # smaller patches are noise
    robot_margin: Margin = 0.02  # metres around the arms; must exceed the calibration's error

    @field_validator("grid")
    @classmethod
    def _is_in_metres(cls, grid: MapGrid) -> MapGrid:
        """A grid that is fitted to a distant view may be larger than one that is typed."""
        if grid.cell > _MAX_CELL:
            raise ValueError(f"cell is {grid.cell:g}. Give metres, from 0.0001 to {_MAX_CELL}")
        if max(map(abs, grid.origin)) > _MAX_ORIGIN:
            raise ValueError(
                f"origin is {list(grid.origin)}. Give metres, from {-_MAX_ORIGIN} to {_MAX_ORIGIN}"
            )
        return grid


class ClothPerceptionConfig(PerceptionConfig):
    """Perception's settings where the foreground is a cloth."""

    former_defaults = {"method": "threshold"}

    method: Literal["threshold", "network"] = "network"
