"""Sixteen float32 numbers that Numba kernels treat as one: portable SIMD, by LLVM's vector types.

The solver's loops are too short, and their memory overlaps too much, for the compiler to vectorise
them well by itself. `+ - * /` work on lanes, and spread a plain number over all of them. Indices
are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, models, overload, register_model

from rl_core.contracts.data import Array

WIDTH = 16
Floats = Any
Vectors = tuple[Floats, Floats, Floats]  # x, y and z

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Decorator(Protocol):
    def __call__(self, function: _Function, /) -> _Function: ...


# Not cached: see `stepping`.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cpython_wrapper": True}
kernel: _Decorator = njit(**_OPTIONS)
inlined: _Decorator = njit(**_OPTIONS, forceinline=True)
# Callers leave out an intrinsic's first argument, which its declared type does not say.
_intrinsic: Callable[[Any], Callable[..., Floats]] = intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FAST = ("fast",)
_TINY = 1e-18


def zeros(rows: int, columns: int) -> Array:
    """Return a float32 array that starts on a cache line, so that no load straddles two."""
    spare = np.zeros(rows * columns + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Floats")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _packed(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
    return vector


def _lanewise(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """Return a function of lanes or numbers, whose code `emit(builder, *vectors)` writes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if kind == _LANES
            else _packed(builder, [context.cast(builder, value, kind, types.float32)] * WIDTH)
            for value, kind in zip(
                cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], strict=True
            )
        ]
        return emit(builder, *vectors)

    return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), generate))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=_FAST)


def _overload_operator(function: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")

_FLOAT = ir.FloatType()
spread = _lanewise(lambda builder, a: a)
sqrt = _lanewise(lambda builder, a: _call(builder, "sqrt", _VECTOR, a))
absolute = _lanewise(lambda builder, a: _call(builder, "fabs", _VECTOR, a))
minimum = _lanewise(lambda builder, a, b: _call(builder, "minnum", _VECTOR, a, b))
maximum = _lanewise(lambda builder, a, b: _call(builder, "maxnum", _VECTOR, a, b))
# if_less(a, b, c, d) is c in the lanes where a < b, and d in the others.
if_less = _lanewise(
    lambda builder, a, b, c, d: builder.select(builder.fcmp_ordered("<", a, b), c, d)
)
# less_bits(a, b) has bit i set where a < b in lane i.
less_bits = _lanewise(
    lambda builder, a, b: builder.zext(
        builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH)), ir.IntType(64)
    ),
    types.int64,
)
lowest = _lanewise(
    lambda builder, a: _call(builder, "vector.reduce.fmin", _FLOAT, a), types.float32
)
highest = _lanewise(
    lambda builder, a: _call(builder, "vector.reduce.fmax", _FLOAT, a), types.float32
)
total = _lanewise(
    lambda builder, a: _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), a), types.float32
)


def _element(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """Return the address of `array[row, column]`, which are the first three arguments."""
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    indices = [context.cast(builder, arguments[i], kinds[i], types.intp) for i in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kinds[0], array, indices)


def _is_c_matrix(array: Any, dtype: Any = types.float32) -> bool:
    return bool(array.dtype == dtype and array.ndim == 2 and array.layout == "C")


@_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return `array[row, column : column + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _element(context, builder, signature.args, arguments)
        return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=4)

    return (_LANES(array, row, column), generate) if _is_c_matrix(array) else None


@_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Set `array[row, column : column + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _element(context, builder, signature.args, arguments)
        builder.store(arguments[3], builder.bitcast(first, _VECTOR.as_pointer()), align=4)

    return (types.void(array, row, column, _LANES), generate) if _is_c_matrix(array) else None


@_intrinsic
def gather(_: Any, array: Any, axis: Any, table: Any, row: Any, column: Any) -> Any:
    """Return `array[axis, table[row, column : column + WIDTH]]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = (*signature.args[:2], types.uint32)
        first = _element(context, builder, signature.args[2:], arguments[2:])
        indices = [builder.load(cgutils.gep(builder, first, lane)) for lane in range(WIDTH)]
        places = [_element(context, builder, kinds, (*arguments[:2], index)) for index in indices]
        return _packed(builder, [builder.load(place) for place in places])

    fits = _is_c_matrix(array) and _is_c_matrix(table, types.uint32)
    return (_LANES(array, axis, table, row, column), generate) if fits else None


# The index of the lowest bit that is set.
lowest_bit: Callable[..., Any] = trailing_zeros


@inlined
def load3(array: Array, column: int) -> Vectors:
    """Return `WIDTH` vectors of a (3, N) array."""
    return load(array, 0, column), load(array, 1, column), load(array, 2, column)


@inlined
def gather3(array: Array, table: Array, row: int, column: int) -> Vectors:
    """Return the vectors of a (3, N) array that `WIDTH` entries of `table` name."""
    return (
        gather(array, 0, table, row, column),
        gather(array, 1, table, row, column),
        gather(array, 2, table, row, column),
    )


@inlined
def store3(array: Array, column: int, vectors: Vectors) -> None:
    """Set `WIDTH` vectors of a (3, N) array."""
    store(array, 0, column, vectors[0])
    store(array, 1, column, vectors[1])
    store(array, 2, column, vectors[2])


@inlined
def minus(a: Vectors, b: Vectors) -> Vectors:
    """Return a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def plus(a: Vectors, scale: Floats, b: Vectors) -> Vectors:
    """Return a + scale × b."""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def times(scale: Floats, a: Vectors) -> Vectors:
    """Return scale × a."""
    return scale * a[0], scale * a[1], scale * a[2]


@inlined
def dot(a: Vectors, b: Vectors) -> Floats:
    """Return a · b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def length(a: Vectors) -> Floats:
    """Return |a|, which is never quite zero, so that it can divide."""
    return sqrt(dot(a, a) + _TINY)
