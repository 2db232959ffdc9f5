"""Vector instructions for numba: one voxel of `LANES` images is loaded and computed as one value.

The compiler does not vectorise so short an innermost axis by itself. LLVM splits these vectors to
suit whatever processor it finds.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

from .grid import Floats32

#: Images that are processed together.
LANES = 16
#: One voxel of `LANES` images. It exists only inside compiled code.
Vector: TypeAlias = Any
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    """Numba's type for a vector that holds one value of each image in a batch."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    """Tells Numba to keep such a vector in a register."""

    def __init__(self, manager: object, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()
#: Each instruction is a function of numba's types. It returns its signature, and a function that
#: generates its LLVM code from the arguments' values.
Instruction: TypeAlias = tuple[Signature, Callable[..., ir.Value | None]]
Values: TypeAlias = Sequence[ir.Value]
_compiled: Callable[[Callable[..., Instruction]], Any] = intrinsic


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
) -> ir.Value:
    """Return the address of one vector in an array."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    """Return a vector that has one scalar in every lane."""
    first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_compiled
def load(typing: Context, array: types.Type, index: types.Type) -> Instruction:
    """Return the `index`-th group of `LANES` values in a contiguous array."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.int64), generate


@_compiled
def store(typing: Context, array: types.Type, index: types.Type, value: types.Type) -> Instruction:
    """Set the `index`-th group of `LANES` values in a contiguous array."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.int64, _lanes), generate


@_compiled
def prefetch(typing: Context, array: types.Type, index: types.Type) -> Instruction:
    """Ask for the `index`-th group to be brought into the cache."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        integer, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        builder.call(function, [address, integer(0), integer(2), integer(1)])

    return types.void(array, types.int64), generate


@_compiled
def scale(typing: Context, factor: types.Type, value: types.Type) -> Instruction:
    """Return factor * value."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.fmul(_broadcast(builder, arguments[0]), arguments[1], flags=["contract"])

    return _lanes(types.float32, _lanes), generate


@_compiled
def multiply(typing: Context, left: types.Type, right: types.Type) -> Instruction:
    """Return left * right."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.fmul(*arguments)

    return _lanes(_lanes, _lanes), generate


@_compiled
def add(typing: Context, left: types.Type, right: types.Type) -> Instruction:
    """Return left + right."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.fadd(*arguments, flags=["contract"])

    return _lanes(_lanes, _lanes), generate


def batch_zeros(*shape: int) -> Floats32:
    """Return zeros of shape (*shape, LANES), aligned so that no vector straddles cache lines."""
    size = int(np.prod(shape)) * LANES
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data % (4 * LANES) // 4
    return spare[start : start + size].reshape(*shape, LANES)
