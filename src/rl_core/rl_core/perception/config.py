"""Where the top-down maps lie, and what counts as foreground."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat

from rl_core.contracts.config import Section
from rl_core.contracts.data import Array
from rl_core.contracts.units import Margin

Channel = Annotated[int, Field(ge=0, le=255)]

MIN_GRID_SIZE, MAX_GRID_SIZE = 8, 1024


class MapGrid(Section):
    """A square of cells on the world's xy plane. Rows grow along +y, columns along +x."""

    origin: tuple[float, float] = (-0.64, -0.56)  # (x, y) of the outer corner of cell [0, 0]
    cell: float = Field(default=0.01, ge=0.0001, le=10)  # metres
    size: int = Field(default=128, ge=MIN_GRID_SIZE, le=MAX_GRID_SIZE)  # cells along each side

    def cell_centres(self) -> Array:
        """Return the world (x, y) of every cell's centre, (S, S, 2)."""
        return self.to_world(np.moveaxis(np.indices((self.size, self.size)), 0, -1))

    def to_world(self, cells: ArrayLike) -> Array:
        """Return (x, y), (..., 2), of (row, column) positions; whole numbers are cell centres."""
        return np.asarray((np.asarray(cells)[..., ::-1] + 0.5) * self.cell + self.origin)

    def to_cells(self, points: ArrayLike) -> Array:
        """Return fractional (row, column), (..., 2), of world points (..., 2) or (..., 3).

        This inverts `to_world`; round the result to index a map.
        """
        return np.asarray((np.asarray(points)[..., 1::-1] - self.origin[::-1]) / self.cell - 0.5)


class PerceptionConfig(Section):
    """Foreground is what stands above the table or differs from it in colour."""

    grid: MapGrid = MapGrid()
    table_height: float | None = None  # world z of a level table; None fits a plane to each view
    table_color: tuple[Channel, Channel, Channel] | None = None  # RGB; None estimates it
    # The next two are floors: depth noise and the table's texture raise them.
    min_height: PositiveFloat = 0.004  # metres above the table
    min_color_distance: PositiveFloat = 24.0  # in 8-bit RGB; 442 or more switches colour off
    shadow_brightness: float = Field(default=0.65, gt=0, le=1)  # of shaded table against lit
    min_patch_area: NonNegativeFloat = 0.001  # m²; smaller patches are noise
    robot_margin: Margin = 0.02  # metres around the arms; must exceed the calibration's error
