"""Quantities for settings, bounded so that millimetres given for metres are refused at once."""

from math import hypot
from typing import Annotated

from pydantic import AfterValidator, Field


def ordered(span: tuple[float, float]) -> tuple[float, float]:
    """Validate a (lower, upper) pair."""
    if span[0] > span[1]:
        raise ValueError("give the lower end first")
    return span


def _has_length(vector: tuple[float, float, float]) -> tuple[float, float, float]:
    if not 1e-6 < hypot(*vector) < 1e6:
        raise ValueError("give a direction, such as [0, 0, -1]")
    return vector


Coordinate = Annotated[float, Field(ge=-5, le=5)]  # metres
Length = Annotated[float, Field(gt=0, le=3)]  # metres
Margin = Annotated[float, Field(ge=0, le=0.5)]  # metres
Speed = Annotated[float, Field(ge=0.02, le=10)]  # m/s
Acceleration = Annotated[float, Field(ge=0.05, le=100)]  # m/s²
Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Direction = Annotated[tuple[float, float, float], AfterValidator(_has_length)]
