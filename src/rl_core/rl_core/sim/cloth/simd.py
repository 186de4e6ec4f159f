"""Sixteen float32 numbers that Numba kernels treat as one: portable SIMD, by LLVM's vector types.

The solver's loops are too short, and their memory overlaps too much, for the compiler to vectorise
them well by itself. `+ - * /` work on lanes, and spread a plain number over all of them. They work
on the four numbers of one point too: see `points`. Indices are not checked.
"""

import operator
from collections.abc import Callable, Sequence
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
_OPTIONS: dict[str, Any] = {
    "fastmath": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    # Kernels allocate nothing, and counting references to their many arrays would slow every call.
    "_nrt": False,
}
kernel: _Decorator = njit(**_OPTIONS)
inlined: _Decorator = njit(**_OPTIONS, forceinline=True)
# Callers leave out an intrinsic's first argument, which its declared type does not say.
typed_intrinsic: Callable[[Any], Callable[..., Floats]] = intrinsic

_FAST = ("fast",)
_TINY = 1e-18


def zeros(rows: int, columns: int) -> Array:
    """Return a float32 array that starts on a cache line, so that no load straddles two."""
    spare = np.zeros(rows * columns + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.llvm = ir.VectorType(ir.FloatType(), width)
        super().__init__(f"Floats{width}")


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
LANES = _VectorType(WIDTH)
POINT = _VectorType(4)


def _lanewise(emit: Callable[..., Any], result: Any = None) -> Any:
    """Return a function of vectors or numbers, whose code `emit(builder, *vectors)` writes."""

    def declare(_: Any, *kinds: Any) -> Any:
        vector = POINT if POINT in kinds else LANES

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def as_vector(value: Any, kind: Any) -> Any:
                if kind == vector:
                    return value
                number = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(vector.llvm(None), number, cgutils.int32_t(0))
                return shuffled(builder, first, first, [0] * vector.llvm.count)

            values = cgutils.unpack_tuple(builder, arguments[0])
            return emit(builder, *map(as_vector, values, kinds))

        return (result or vector)(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(declare)


def shuffled(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """Write the code that picks numbers from two vectors, counted one after the other."""
    mask = ir.VectorType(cgutils.int32_t, len(picks))(list(picks))
    return builder.shuffle_vector(first, second, mask)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    symbol = f"llvm.{name}.v{arguments[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, symbol)
    return builder.call(function, arguments, fastmath=_FAST)


def _overload_operator(function: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))

    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if {a, b} & {LANES, POINT} else None

    overload(function, strict=False)(implement)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")

_FLOAT = ir.FloatType()
spread = _lanewise(lambda builder, a: a)
sqrt = _lanewise(lambda builder, a: _call(builder, "sqrt", a.type, a))
# Unlike 1 / a, it is not merged into a later product, which would then wait for the division.
reciprocal = _lanewise(lambda builder, a: builder.fdiv(a.type(1.0), a, flags=("nsz",)))
absolute = _lanewise(lambda builder, a: _call(builder, "fabs", a.type, a))
minimum = _lanewise(lambda builder, a, b: _call(builder, "minnum", a.type, a, b))
maximum = _lanewise(lambda builder, a, b: _call(builder, "maxnum", a.type, a, b))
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


def element(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """Return the address of `array[row, column]`, which are the first three arguments."""
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    indices = [context.cast(builder, arguments[i], kinds[i], types.intp) for i in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kinds[0], array, indices)


def is_c_matrix(array: Any, dtype: Any = types.float32) -> bool:
    return bool(array.dtype == dtype and array.ndim == 2 and array.layout == "C")


@typed_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return `array[row, column : column + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = element(context, builder, signature.args, arguments)
        return builder.load(builder.bitcast(first, LANES.llvm.as_pointer()), align=4)

    return (LANES(array, row, column), generate) if is_c_matrix(array) else None


@typed_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Set `array[row, column : column + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = element(context, builder, signature.args, arguments)
        builder.store(arguments[3], builder.bitcast(first, LANES.llvm.as_pointer()), align=4)

    return (types.void(array, row, column, LANES), generate) if is_c_matrix(array) else None


# The index of the lowest bit that is set.
lowest_bit: Callable[..., Any] = trailing_zeros


@inlined
def first_bits(count: int) -> int:
    """Return a bit for each of the first `count` lanes."""
    return (1 << min(count, WIDTH)) - 1


@inlined
def load3(array: Array, column: int) -> Vectors:
    """Return `WIDTH` vectors of a (3, N) array."""
    return load(array, 0, column), load(array, 1, column), load(array, 2, column)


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
def cross(a: Vectors, b: Vectors) -> Vectors:
    """Return a × b."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vectors) -> Floats:
    """Return |a|, which is never quite zero, so that it can divide."""
    return sqrt(dot(a, a) + _TINY)
