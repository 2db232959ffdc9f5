"""Vector instructions for numba: one voxel of `LANES` images is loaded and computed as one value.

The compiler does not vectorise so short an innermost axis by itself. LLVM splits these vectors to
suit whatever processor it finds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .grid import Singles

#: Images that are processed together.
LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()
_compiled: Callable[[Any], Any] = intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_compiled
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return the `index`-th group of `LANES` values in a contiguous array."""

    def generate(*call: Any) -> Any:
        return call[1].load(_address(*call), align=4)

    return _lanes(array, types.int64), generate


@_compiled
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Set the `index`-th group of `LANES` values in a contiguous array."""

    def generate(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return types.void(array, types.int64, _lanes), generate


@_compiled
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the `index`-th group to be brought into the cache."""

    def generate(*call: Any) -> None:
        builder, integer, pointer = call[1], ir.IntType(32), ir.IntType(8).as_pointer()
        signature = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        address = builder.bitcast(_address(*call), pointer)
        builder.call(function, [address, integer(0), integer(2), integer(1)])

    return types.void(array, types.int64), generate


@_compiled
def scale(typing: Any, factor: Any, value: Any) -> Any:
    """Return factor * value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(_broadcast(builder, arguments[0]), arguments[1], flags=["contract"])

    return _lanes(types.float32, _lanes), generate


@_compiled
def multiply(typing: Any, left: Any, right: Any) -> Any:
    """Return left * right."""
    return _lanes(_lanes, _lanes), lambda *call: call[1].fmul(*call[3])


@_compiled
def add(typing: Any, left: Any, right: Any) -> Any:
    """Return left + right."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["contract"])

    return _lanes(_lanes, _lanes), generate


def batch_zeros(*shape: int) -> Singles:
    """Return zeros of shape (*shape, LANES), aligned so that no vector straddles cache lines."""
    size = int(np.prod(shape)) * LANES
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data % (4 * LANES) // 4
    return spare[start : start + size].reshape(*shape, LANES)
