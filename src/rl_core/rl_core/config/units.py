"""Quantities for settings, bounded so that millimetres given for metres are refused at once."""

from collections.abc import Callable
from math import hypot
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError


def _quantity(allows: Callable[[float], bool], wanted: str) -> WrapValidator:
    def check(given: Any, to_number: Callable[[Any], float]) -> float:
        try:
            number = to_number(given)
        except ValidationError:
            number = None
        # pydantic would take true for 1.
        if number is None or isinstance(given, bool) or not allows(number):
            raise PydanticCustomError("quantity", "Give {wanted}", {"wanted": wanted})
        return number

    return WrapValidator(check)


def within(low: float, high: float, unit: str) -> WrapValidator:
    """Bound a number, as in `Annotated[float, within(0, 2, "m/s")]`. A refusal states all three."""
    return _quantity(lambda number: low <= number <= high, f"{unit}, from {low:g} to {high:g}")


def up_to(high: float, unit: str) -> WrapValidator:
    """Bound a number that must be above zero."""
    return _quantity(lambda number: 0 < number <= high, f"{unit}, above 0 and up to {high:g}")


def ordered(span: tuple[float, float]) -> tuple[float, float]:
    """Validate a (lower, upper) pair."""
    if span[0] > span[1]:
        raise ValueError("give the lower end first")
    return span


def _has_length(vector: tuple[float, float, float]) -> tuple[float, float, float]:
    if not 1e-6 < hypot(*vector) < 1e6:
        raise ValueError("give a direction, such as [0, 0, -1]")
    return vector


Coordinate = Annotated[float, within(-5, 5, "metres")]
Length = Annotated[float, up_to(3, "metres")]
Margin = Annotated[float, within(0, 0.5, "metres")]
Speed = Annotated[float, within(0.02, 10, "m/s")]
Acceleration = Annotated[float, within(0.05, 100, "m/s²")]
Angle = Annotated[float, within(-6.3, 6.3, "radians")]
JointAngle = Annotated[float, within(-13, 13, "radians")]
Force = Annotated[float, within(0.1, 250, "newtons")]
FlatArea = Annotated[float, within(0.001, 10, "m²")]
Share = Annotated[float, within(0, 1, "a share")]
Point = tuple[Coordinate, Coordinate, Coordinate]
Direction = Annotated[tuple[float, float, float], AfterValidator(_has_length)]


class _KnownQuantities(BaseModel):
    flat_area: FlatArea = 1.0
    coverage: Annotated[float, within(0, 1.02, "a share")] = 1.0


def check_known_quantities(values: object) -> object:
    """Validate those of some named values whose names say their unit."""
    if isinstance(values, dict):
        _KnownQuantities.model_validate(values)
    return values


# What is known of an item, by quantity. A task may bring quantities of its own.
Measurements = Annotated[dict[str, float], BeforeValidator(check_known_quantities)]
