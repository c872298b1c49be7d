"""A vector of floats for Numba, which LLVM maps to the CPU's own: AVX-512, AVX2, NEON or SSE.

Loads and stores check no bounds, and need an array whose last axis is contiguous.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

Vector: TypeAlias = Any
Code: TypeAlias = Any  # a value in LLVM's intermediate language

_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = {name[1:] for name in _features.split(",") if name.startswith("+")}
LANES = 16 if "avx512f" in FEATURES else 8
WIDENS_FLOAT16 = {"f16c", "avx"} <= FEATURES or _triple.startswith(("aarch64", "arm64"))

INT = ir.IntType(32)
FLOATS, INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(INT, LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, FLOATS)


VECTOR = VectorType()


def instruction(result: Any) -> Callable[..., Any]:
    """Turn `emit(builder, *operands)` into a function that compiled code can call.

    A number among the operands fills all lanes. An array and the indices after it become a pointer.
    """

    def decorate(emit: Callable[..., Code]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Code:
            operands = list(zip(cgutils.unpack_tuple(builder, packed[0]), signature.args[0], strict=True))
            place = []
            if isinstance(kind := operands[0][1], types.Array):
                place = [_pointer(context, builder, *operands[: kind.ndim + 1])]
                operands = operands[kind.ndim + 1 :]
            return emit(builder, *place, *(_vector(context, builder, *operand) for operand in operands))

        def typer(_: Any, *kinds: Any) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typer)

    return decorate


def _pointer(context: Any, builder: Any, array: Any, *indices: Any) -> Code:
    fields = context.make_array(array[1])(context, builder, array[0])
    *outer, column = (context.cast(builder, index, kind, types.intp) for index, kind in indices)
    row = fields.data
    for index, stride in zip(outer, cgutils.unpack_tuple(builder, fields.strides), strict=False):
        row = builder.gep(builder.bitcast(row, cgutils.voidptr_t), [builder.mul(index, stride)])
    return builder.gep(builder.bitcast(row, fields.data.type), [column])


def _vector(context: Any, builder: Any, value: Code, kind: Any) -> Code:
    if kind == VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(FLOATS(None), number, INT(0))
    return _pick(builder, first, first, [0] * LANES)


def _pick(builder: Any, a: Code, b: Code, lanes: Any) -> Code:
    return builder.shuffle_vector(a, b, ir.VectorType(INT, len(lanes))(list(lanes)))


def _call(builder: Any, name: str, result: Any, *operands: Code) -> Code:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _larger(builder: Any, a: Code, b: Code) -> Code:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, combine: Callable[[Code, Code], Code], a: Code, lanes: int) -> Code:
    """Combine the two halves of a, again and again, until so many lanes are left."""
    while (half := a.type.count // 2) >= lanes:
        a = combine(_pick(builder, a, a, range(half)), _pick(builder, a, a, range(half, 2 * half)))
    return a


@instruction(VECTOR)
def load(builder: Any, place: Code) -> Code:
    """load(array, *index): LANES numbers from there on. Those of a uint16 array are float16."""
    stored = ir.VectorType(place.type.pointee, LANES)
    numbers = builder.load(builder.bitcast(place, stored.as_pointer()), align=2)
    if stored == FLOATS:
        return numbers
    if WIDENS_FLOAT16:
        return builder.fpext(builder.bitcast(numbers, ir.VectorType(ir.HalfType(), LANES)), FLOATS)
    # Move the bits to their places in a float32, then correct the exponent's bias.
    bits = builder.and_(builder.shl(builder.sext(numbers, INTS), INTS(13)), INTS(0x8FFFE000))
    is_special = builder.icmp_unsigned("==", builder.and_(bits, INTS(0x0F800000)), INTS(0x0F800000))
    bits = builder.select(is_special, builder.or_(bits, INTS(0x7F800000)), bits)  # inf and nan
    return builder.fmul(builder.bitcast(bits, FLOATS), FLOATS(2.0**112))


@instruction(types.void)
def store(builder: Any, place: Code, vector: Code) -> None:
    """store(array, *index, vector)"""
    builder.store(vector, builder.bitcast(place, FLOATS.as_pointer()), align=4)


@instruction(types.void)
def store_totals(builder: Any, place: Code, a: Code, b: Code, c: Code, d: Code) -> None:
    """store_totals(array, *index, a, b, c, d): their four sums, for little more than the price of one."""

    def pair(x: Code, y: Code) -> Code:
        """The sums of neighbouring lanes, in an order that keeps each within its own four: that is cheap."""
        evens = [four + lane for four in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
        return builder.fadd(_pick(builder, x, y, evens), _pick(builder, x, y, [lane + 1 for lane in evens]))

    totals = _fold(builder, builder.fadd, pair(pair(a, b), pair(c, d)), 4)
    builder.store(totals, builder.bitcast(place, totals.type.as_pointer()), align=4)


@instruction(types.void)
def prefetch(builder: Any, place: Code) -> None:
    """prefetch(array, *index): a hint to fetch that cache line. It reads nothing, so any index is safe."""
    address = builder.bitcast(place, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(2), INT(1))


@instruction(VECTOR)
def splat(builder: Any, number: Code) -> Code:
    """splat(number): that number in every lane."""
    return number


@instruction(VECTOR)
def fma(builder: Any, a: Code, b: Code, c: Code) -> Code:
    """a × b + c, in one instruction where the CPU has one."""
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, c)


@instruction(VECTOR)
def shift_into_exponent(builder: Any, a: Code) -> Code:
    """The floats whose exponent bits are the lowest bits of a."""
    return builder.bitcast(builder.shl(builder.bitcast(a, INTS), INTS(23)), FLOATS)


@instruction(types.float32)
def lane_sum(builder: Any, a: Code) -> Code:
    return builder.extract_element(_fold(builder, builder.fadd, a, 1), INT(0))


@instruction(types.float32)
def lane_max(builder: Any, a: Code) -> Code:
    return builder.extract_element(_fold(builder, lambda x, y: _larger(builder, x, y), a, 1), INT(0))


maximum = instruction(VECTOR)(_larger)


def _define(symbol: Any, name: str) -> None:
    apply = instruction(VECTOR)(lambda builder, a, b: getattr(builder, name)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if VECTOR in (a, b) else None)


for _symbol, _name in [(operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")]:
    _define(_symbol, _name)
