"""A simulated scene as geometry, for those who draw it themselves and need no picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh, joined


@dataclass(frozen=True)
class Snapshot:
    """Where the tools are, and what lies on the table. World frame."""

    tools: Mapping[str, ToolPose]  # by arm
    active: Mapping[str, float]  # how far each gripper is closed, and which blower is on; 0 to 1
    things: Sequence[VisualMesh]

    def to_arrays(self) -> Arrays:
        """Return it as `view/scene` carries it, with all things as one mesh."""
        arrays = {
            f"tool/{arm}": np.array([*at.position, *at.direction, at.roll, self.active.get(arm, 0)])
            for arm, at in self.tools.items()
        }
        if self.things:
            mesh = joined(self.things)
            arrays["vertices"] = mesh.vertices
            arrays["triangles"] = mesh.triangles
            arrays["colors"] = mesh.colors.clip(0, 255).astype(np.uint8)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Snapshot":
        """Invert `to_arrays`. The normals are left at zero."""
        rows = {k.removeprefix("tool/"): row for k, row in arrays.items() if k.startswith("tool/")}
        things = []
        if (vertices := arrays.get("vertices")) is not None:
            colors = arrays["colors"].astype(np.float32)
            things = [VisualMesh(vertices, np.zeros_like(vertices), colors, arrays["triangles"])]
        tools = {arm: ToolPose(row[:3], row[3:6], float(row[6])) for arm, row in rows.items()}
        return cls(tools, {arm: float(row[7]) for arm, row in rows.items()}, things)


@runtime_checkable
class TakesSnapshots(Protocol):
    """A simulated world, or a scene of fake drivers, that `rl console` can draw in 3D."""

    def snapshot(self) -> Snapshot:
        """Return the scene as it is now."""


class ChoosySpectator:
    """A `Spectator` that follows the simulator's time, but may do without its pictures."""

    def offer(self, draw: Callable[[], Array], seconds: float) -> None:
        """Note that `seconds` have passed, and call `draw` only if the picture is wanted."""
        raise NotImplementedError

    def __call__(self, picture: Array, seconds: float) -> None:
        self.offer(lambda: picture, seconds)


def show(spectator: Spectator, draw: Callable[[], Array], seconds: float) -> None:
    """Give a spectator the picture that `draw` makes, unless it would not look at it."""
    if isinstance(spectator, ChoosySpectator):
        spectator.offer(draw, seconds)
    else:
        spectator(draw(), seconds)
