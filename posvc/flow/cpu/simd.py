"""A vector of eight float32 for Numba, which LLVM maps onto any processor's SIMD registers.

Numba's own vectoriser gives up on stencils that update in place. Every operation here is
correctly rounded: the approximate reciprocals differ between makers of processors.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 8
FLUSH_DENORMALS = 0x9FC0  # x86's default mode, plus flush-to-zero and denormals-are-zero.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)

Vector = Any  # In annotations: a vector exists only inside compiled code.
intrinsic: Any = extending.intrinsic  # Its stub takes the typing context for a real argument.


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="FlowVector")


vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(picks))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first_lane = builder.insert_element(_VECTOR(None), number, _INDEX(0))
    return _shuffle(builder, first_lane, first_lane, [0] * LANES)


def _operation(emit: Callable[..., Any]) -> Any:
    """A compiled function of vectors, which `emit` builds. A number stands for all lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand) for operand in operands))

    @intrinsic
    def operation(typing: Any, *operands: Any) -> Any:
        return vector(types.StarArgTuple.from_types(operands)), generate

    return operation


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, operands)

    return emit


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _picking(picks: Any) -> Any:
    """Lanes of two vectors laid end to end, by their positions."""
    return _operation(lambda builder, a, b: _shuffle(builder, a, b, list(picks)))


splat = _operation(lambda builder, number: number)
lane_numbers = _operation(lambda builder: _VECTOR(list(range(LANES))))
fma = _operation(_llvm("fmuladd"))  # a * b + c
sqrt = _operation(_llvm("sqrt"))
floor = _operation(_llvm("floor"))
minimum = _operation(_smaller)
maximum = _operation(_larger)
shift_in_first = _picking([0, *range(LANES, 2 * LANES - 1)])  # a, b0, ..., b6
shift_in_last = _picking(range(1, LANES + 1))  # a1, ..., a7, b
halves = _picking([0, 1, 2, 3, 12, 13, 14, 15])  # a0, ..., a3, b4, ..., b7
swap_halves = _picking([4, 5, 6, 7, 0, 1, 2, 3])


def _define_operator(symbol: Any, instruction: str) -> None:
    operation = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda a, b: operation(a, b)) if vector in (a, b) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]], inbounds=True), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The vector `array.flat[start : start + LANES]`, with no check of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def lane(typing: Any, value: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(vector, types.intp), generate


@intrinsic
def swap_float_mode(typing: Any, mode: Any) -> Any:
    """Set this thread's x86 floating-point control register, and return what it held.

    Other processors are left alone: they have no penalty for denormal numbers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        before = cgutils.alloca_once_value(builder, _INDEX(0))
        wanted = cgutils.alloca_once_value(builder, arguments[0])
        if platform.machine() in ("x86_64", "AMD64"):
            kind = ir.FunctionType(ir.VoidType(), [before.type])
            for name, slot in (("stmxcsr", before), ("ldmxcsr", wanted)):
                call = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
                builder.call(call, [slot])
        return builder.load(before)

    return types.uint32(types.uint32), generate
