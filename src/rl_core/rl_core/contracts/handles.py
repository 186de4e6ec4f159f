"""An action as points that a person sees on the camera's picture, and may move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rl_core.contracts.data import Array


@dataclass(frozen=True)
class Handle:
    """One point of an action."""

    name: str
    point: Array  # (3,) metres, world frame
    # A click on the picture moves the nearest handle that allows it. Such a one can be dragged too.
    moved_by: Literal["click", "drag", "nothing"] = "click"


@dataclass(frozen=True)
class Handles:
    """The points of an action, which a line joins in their order. An action may have none."""

    points: Sequence[Handle] = ()
    is_arrow: bool = False  # a motion toward the last point
