"""Arrays of points, (P, 4) float32: x, y, z and a zero, so that one load fetches a whole point.

Links are solved on rows of x, y and z, where neighbours lie side by side. Contacts join particles
from anywhere, and fetching those a number at a time would take three times as long.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from rl_core.sim.cloth.simd import (
    LANES,
    POINT,
    WIDTH,
    element,
    is_c_matrix,
    shuffled,
    typed_intrinsic,
)

_VECTORS = types.UniTuple(LANES, 3)
_QUARTERS = range(0, WIDTH, 4)


def _address(context: Any, builder: Any, array: tuple[Any, Any], row: tuple[Any, Any]) -> Any:
    """Return the address of a point. The array and its row are each a Numba type and a value."""
    data = context.make_array(array[0])(context, builder, array[1]).data
    index = context.cast(builder, row[1], row[0], types.intp)
    return builder.gep(builder.bitcast(data, POINT.llvm.as_pointer()), [index])


def _joined(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    first = _joined(builder, parts[: len(parts) // 2])
    second = _joined(builder, parts[len(parts) // 2 :])
    return shuffled(builder, first, second, range(2 * first.type.count))


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose four vectors as 4 × 4 blocks that lie side by side, which processors do fast."""

    def mixed(first: Any, second: Any, pattern: tuple[int, ...]) -> Any:
        picks = [start + pick % 4 + pick // 4 * WIDTH for start in _QUARTERS for pick in pattern]
        return shuffled(builder, first, second, picks)

    return [
        mixed(mixed(rows[0], rows[1], woven), mixed(rows[2], rows[3], woven), halves)
        for woven in ((0, 4, 1, 5), (2, 6, 3, 7))
        for halves in ((0, 1, 4, 5), (2, 3, 6, 7))
    ]


def _as_lanes(context: Any, builder: Any, addresses: list[Any]) -> Any:
    points = [builder.load(address, align=4) for address in addresses]
    rows = [_joined(builder, points[row::4]) for row in range(4)]
    return context.make_tuple(builder, _VECTORS, _transposed(builder, rows)[:3])


@typed_intrinsic
def point(_: Any, array: Any, row: Any) -> Any:
    """Return `array[row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, *zip(signature.args, arguments, strict=True))
        return builder.load(address, align=4)

    return (POINT(array, row), generate) if is_c_matrix(array) else None


@typed_intrinsic
def set_point(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Set `array[row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, (array, arguments[0]), (row, arguments[1]))
        builder.store(arguments[2], address, align=4)

    return (types.void(array, row, POINT), generate) if is_c_matrix(array) else None


@typed_intrinsic
def gather(_: Any, array: Any, table: Any, row: Any, column: Any) -> Any:
    """Return the x, y and z of the points that `table[row, column : column + WIDTH]` names."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = element(context, builder, signature.args[1:], arguments[1:])
        indices = [builder.load(cgutils.gep(builder, first, lane)) for lane in range(WIDTH)]
        points = (array, arguments[0])
        addresses = [_address(context, builder, points, (types.uint32, i)) for i in indices]
        return _as_lanes(context, builder, addresses)

    fits = is_c_matrix(array) and is_c_matrix(table, types.uint32)
    return (_VECTORS(array, table, row, column), generate) if fits else None


@typed_intrinsic
def load_points(_: Any, array: Any, first: Any) -> Any:
    """Return the x, y and z of `array[first : first + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, *zip(signature.args, arguments, strict=True))
        return _as_lanes(context, builder, [cgutils.gep(builder, start, i) for i in range(WIDTH)])

    return (_VECTORS(array, first), generate) if is_c_matrix(array) else None


@typed_intrinsic
def store_points(_: Any, array: Any, first: Any, vectors: Any) -> Any:
    """Set `array[first : first + WIDTH]` from x, y and z."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, (array, arguments[0]), (first, arguments[1]))
        axes = [*cgutils.unpack_tuple(builder, arguments[2]), LANES.llvm(None)]
        for offset, row in enumerate(_transposed(builder, axes)):
            for quarter in _QUARTERS:
                value = shuffled(builder, row, row, range(quarter, quarter + 4))
                builder.store(value, cgutils.gep(builder, start, quarter + offset), align=4)

    return (types.void(array, first, _VECTORS), generate) if is_c_matrix(array) else None
