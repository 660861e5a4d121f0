"""Vectors of float32 lanes for numba, which has no such type of its own.

There are 16 lanes with AVX-512 and 8 without, so that a kernel's twelve running sums stay in registers.
Numba's own vectoriser is not enough: it gives up on short rows, and may add in another order from one loop to the
next. Positions count the elements of a C-contiguous array as if it were flat, and are not checked.

Numba renews a cached kernel only when the kernel's own file changes. After editing a function that kernels
in other files call, delete the `*.nbi` files.
"""

import importlib
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model


def _has(feature: str) -> bool:
    """Whether numba compiles for this very processor, and it has this kind of AVX."""
    if getattr(config, "CPU_NAME", None) or getattr(config, "CPU_FEATURES", None):
        return False
    try:
        return bool(getattr(config, "ENABLE_AVX", True) and binding.get_host_cpu_features().get(feature))
    except RuntimeError:
        return False


HAS_AVX2, HAS_AVX512 = _has("avx2"), _has("avx512f")
# The floats in a cache line, and in a vector.
LINE, LANES = 16, 16 if HAS_AVX512 else 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INDICES = ir.VectorType(ir.IntType(32), LANES)
# The halvings that take a vector down to one lane.
SPANS = (8, 4, 2, 1) if LANES == 16 else (4, 2, 1)


def private_options(**options: bool) -> dict[str, Any]:
    """Keep the undocumented options that this numba knows. They only save time, so the rest can be dropped."""
    try:
        known = importlib.import_module("numba.core.cpu").CPUTargetOptions
    except (ImportError, AttributeError):
        return {}
    return {name: value for name, value in options.items() if hasattr(known, name)}


def compiled(**options: Any) -> Any:
    """Like `njit`, for a function that releases the GIL and whose machine code is cached on disk."""

    def decorate(function: Any) -> Any:
        try:
            return njit(function, **options, cache=True, nogil=True)
        except RuntimeError:
            # No folder is writable, neither beside the source nor in the user's cache.
            return njit(function, **options, nogil=True)

    return decorate


# A kernel allocates nothing, so it need not count references to its arrays.
_KERNEL: dict[str, Any] = {"error_model": "numpy"} | private_options(_nrt=False, no_cfunc_wrapper=True)
kernel = compiled(**_KERNEL)
# For functions that only kernels call, and that need no wrapper for Python. They must be inlined, or a freshly
# compiled kernel would call another copy than a cached one does, and round differently.
inlined: Any = njit(**_KERNEL, **private_options(no_cpython_wrapper=True), forceinline=True)
# An intrinsic's callers leave out its first argument, which numba's annotations do not know.
intrinsic: Any = extending.intrinsic


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Lanes) -> None:
        super().__init__(manager, lanes_type, VECTOR)


lanes = Lanes()


def padded(n: int, multiple: int = LANES) -> int:
    return -(-n // multiple) * multiple


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that begin on a cache line: a vector that straddles two takes twice as long to load."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LINE
    return memory[start : start + size].reshape(shape)


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INDICES([0] * LANES))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return value if kind == lanes else _broadcast(builder, context.cast(builder, value, kind, types.float32))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        builder.module.globals.get(name) or ir.Function(builder.module, signature, name), arguments
    )


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""
    return lanes(value), lambda context, builder, _, args: _as_lanes(context, builder, args[0], value)


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """The vector of floats from `position` on, rounded to float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_address(context, builder, array, *args), align=4)
        return values if values.type == VECTOR else builder.fptrunc(values, VECTOR)

    return lanes(array, types.intp), emit


def _load_first(context: Any, builder: Any, array_type: Any, array: Any, position: Any, count: Any) -> Any:
    address = _address(context, builder, array_type, array, position)
    wanted = builder.icmp_signed("<", INDICES(list(range(LANES))), _broadcast(builder, count))
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    name = f"llvm.masked.load.v{LANES}f{array_type.dtype.bitwidth}.p0"
    values = call(builder, name, vector, address, ir.IntType(32)(4), wanted, vector(None))
    return values if vector == VECTOR else builder.fptrunc(values, VECTOR)


@intrinsic
def load_first(typing: Any, array: Any, position: Any, count: Any) -> Any:
    """As `load`, but lanes from `count` on are zero, and their memory is not read."""
    signature = lanes(array, types.intp, types.int32)
    return signature, lambda context, builder, _, args: _load_first(context, builder, array, *args)


@intrinsic
def store(typing: Any, array: Any, position: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, lanes), emit


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two vectors, either of which may be a number."""

    @intrinsic
    def function(typing: Any, a: Any, b: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(
                builder, _as_lanes(context, builder, args[0], a), _as_lanes(context, builder, args[1], b)
            )

        return lanes(a, b), lower

    return function


def _define(symbol: Any, instruction: str) -> None:
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if lanes in (a, b) else None)


for _name in ("add", "sub", "mul", "truediv"):
    for _symbol in (_name, f"i{_name}"):
        _define(getattr(operator, _symbol), "f" + _name.removeprefix("true"))

minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
#: 1 where a > b, and 0 elsewhere.
above = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), VECTOR))


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    """Of a vector or a number."""
    name = f"llvm.sqrt.v{LANES}f32" if x == lanes else f"llvm.sqrt.f{x.bitwidth}"
    return x(x), lambda _, builder, __, args: call(builder, name, args[0].type, *args)


def _add_halves(builder: Any, a: Any, b: Any, span: int) -> Any:
    """Add lanes that are `span` apart. Runs of `span` lanes in the result come from a and b in turn."""
    low = [i + (LANES - span) * (i // span % 2) for i in range(LANES)]
    halves = (builder.shuffle_vector(a, b, INDICES([i + shift for i in low])) for shift in (0, span))
    return builder.fadd(*halves)


@intrinsic
def total(typing: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for span in SPANS:
            sums = _add_halves(builder, sums, sums, span)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(lanes), emit


def _fold(builder: Any, vectors: Any, span: int) -> Any:
    a, b, c, d = vectors
    return _add_halves(builder, _add_halves(builder, a, c, span), _add_halves(builder, b, d, span), span // 2)


@intrinsic
def fold(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four vectors in one, each summed down to a quarter of the lanes."""
    return lanes(lanes, lanes, lanes, lanes), lambda _, builder, __, args: _fold(builder, args, SPANS[0])


@intrinsic
def totals(typing: Any, folds: Any, position: Any) -> Any:
    """The sum of each of the LANES vectors in the folds from `position` on, in one lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = LANES // 4
        places = (builder.add(args[1], args[1].type(k * LANES)) for k in range(count))
        parts = [builder.load(_address(context, builder, folds, args[0], at), align=4) for at in places]
        sums = _fold(builder, parts, 2) if count == 4 else _add_halves(builder, parts[0], parts[1], 1)
        return builder.shuffle_vector(sums, sums, INDICES([i % 4 * count + i // 4 for i in range(LANES)]))

    return lanes(folds, types.intp), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded in the same way wherever it stands."""
    name = f"llvm.fmuladd.v{LANES}f32"
    return lanes(lanes, lanes, lanes), lambda _, builder, __, args: call(builder, name, VECTOR, *args)


@intrinsic
def one_at(typing: Any, lane: Any) -> Any:
    """1 in this lane, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        here = builder.icmp_signed("==", INDICES(list(range(LANES))), _broadcast(builder, args[0]))
        return builder.uitofp(here, VECTOR)

    return lanes(types.int32), emit


def _picking(instruction: str) -> Any:
    def emit(builder: Any, table: Any, places: Any) -> Any:
        return call(builder, f"llvm.x86.{instruction}", VECTOR, table, builder.fptosi(places, INDICES))

    return _lanewise(emit)


#: In each lane, the lane of `table` that `places` names. It needs AVX2.
pick = _picking("avx512.permvar.sf.512" if LANES == 16 else "avx2.permps")
#: The same, and quicker, for a table that repeats its first four lanes.
pick_of_four = _picking("avx512.permvar.sf.512" if LANES == 16 else "avx.vpermilvar.ps.256")


@intrinsic
def transpose(typing: Any, source: Any, places: Any, shape: Any, target: Any, targets: Any) -> Any:
    """Copy a block of `shape`, at most LANES x LANES, so that its rows become the columns of a whole such block.

    `places` and `targets` are each a first position and a stride. Missing columns give zeros, and missing rows
    repeat the last.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (first, stride), (height, width), (to, step) = (
            cgutils.unpack_tuple(builder, args[i]) for i in (1, 2, 4)
        )
        number, width = first.type, builder.trunc(width, ir.IntType(32))
        last, vectors = builder.sub(height, number(1)), []
        for row in map(number, range(LANES)):
            at = builder.mul(builder.select(builder.icmp_signed("<", row, last), row, last), stride)
            vectors.append(_load_first(context, builder, source, args[0], builder.add(first, at), width))
        half = LANES // 2
        halves = [INDICES([start + i // 2 + LANES * (i % 2) for i in range(LANES)]) for start in (0, half)]
        for _ in SPANS:
            vectors = [builder.shuffle_vector(*vectors[i::half], mix) for i in range(half) for mix in halves]
        for column, vector in enumerate(vectors):
            at = builder.add(to, builder.mul(number(column), step))
            builder.store(vector, _address(context, builder, target, args[3], at), align=4)

    pair = types.UniTuple(types.intp, 2)
    return types.void(source, pair, pair, target, pair), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line at `position`, which will soon be read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 2, 1)))

    return types.void(array, types.intp), emit


@intrinsic
def _two_to(typing: Any, n: Any) -> Any:
    """2 to the power of whole numbers from -126 to 127."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], INDICES), INDICES([127] * LANES))
        return builder.bitcast(builder.shl(biased, INDICES([23] * LANES)), VECTOR)

    return lanes(lanes), emit


@intrinsic
def _exponent(typing: Any, x: Any) -> Any:
    """The floor of the binary logarithm of positive numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], INDICES), INDICES([23] * LANES))
        return builder.sitofp(builder.sub(biased, INDICES([127] * LANES)), VECTOR)

    return lanes(lanes), emit


@inlined
def exp(x: Any) -> Any:
    """For x up to 0. It stops falling at -30, so that products stay clear of the slow subnormal numbers."""
    x = maximum(x, -30.0)
    # Adding 1.5 times 2^23 rounds to a whole number.
    n = (x * 1.44269504 + 12582912.0) - 12582912.0
    r = x - n * 0.693147181
    series = (((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1.0) * r + 1.0
    return series * _two_to(n)


@inlined
def log(x: Any) -> Any:
    """For x from 1 up."""
    n = _exponent(x * 1.41421356)
    r = (x - _two_to(n)) / (x + _two_to(n))
    s = r * r
    return n * 0.693147181 + r * (((s * (2 / 7) + 2 / 5) * s + 2 / 3) * s + 2.0)


@inlined
def tanh(x: Any) -> Any:
    """A rational function that is within 1e-6 of tanh everywhere."""
    x = maximum(minimum(x, 8.0), -8.0)
    s = x * x
    above = (((s * 1.52100499e-8 + 2.18802728e-5) * s + 3.570731e-3) * s + 0.134437702) * s + 1.0
    below = (((s * 8.51421583e-7 + 3.40986964e-4) * s + 2.61611506e-2) * s + 0.46777098) * s + 1.0
    return x * above / below
