"""Vectors for numba: `LANES` numbers that are loaded, computed and stored as one value.

The compiler does not vectorise so short an innermost axis by itself. LLVM splits these vectors to
suit whatever processor it finds. This module loads numba, so `compiling` imports it on first use.
"""

import operator
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

#: Generates the LLVM code of an operation on two vectors.
Instruction = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


class Lanes(types.Type):
    """Numba's type for a vector of `count` numbers."""

    def __init__(self, number: types.Type, count: int) -> None:
        self.number, self.count = number, count
        super().__init__(name=f"Lanes({number}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """Tells numba to keep such a vector in registers."""

    def __init__(self, manager: Any, lanes: Lanes) -> None:
        number = manager.lookup(lanes.number).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


class LanesArray(types.Array):
    """Numba's type for an array of vectors. For speed, its indices must not be negative."""


register_model(LanesArray)(models.ArrayModel)


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    """Return the address of array[indices]."""
    kind, index_kinds = signature.args[:2]
    array, indices = context.make_array(kind)(context, builder, values[0]), values[1]
    indices = zip(cgutils.unpack_tuple(builder, indices), index_kinds)
    places = [context.cast(builder, *each, types.intp) for each in indices]
    return cgutils.get_item_pointer(context, builder, kind, array, places, wraparound=False)


@lower_builtin(operator.getitem, LanesArray, types.BaseTuple)
def _load(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    """Generate array[indices]."""
    # Loops over vectors gain nothing by being unrolled, and would take longer to compile.
    builder.function.attributes.add("optsize")
    return builder.load(_address(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, LanesArray, types.BaseTuple, types.Any)
def _store(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
    """Generate array[indices] = vector."""
    builder.store(values[2], _address(context, builder, signature, values), align=4)


_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


@_intrinsic
def prefetch(typing: Any, array: types.Type, indices: types.Type) -> Any:
    """Ask for array[indices] to be brought into the cache, if that is a vector."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        if isinstance(array, LanesArray):
            integer, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
            kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            address = builder.bitcast(_address(context, builder, signature, values), pointer)
            builder.call(function, [address, integer(0), integer(2), integer(1)])

    return types.void(array, indices), generate


def _vector(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: Any, lanes: Lanes) -> Any:
    """Return a vector as it is, or one that has a number in every lane."""
    if kind == lanes:
        return value
    empty, integer = context.get_value_type(lanes)(None), ir.IntType(32)
    number = context.cast(builder, value, kind, lanes.number)
    first = builder.insert_element(empty, number, integer(0))
    return builder.shuffle_vector(first, first, ir.VectorType(integer, lanes.count)(None))


def _define_operation(function: Callable[..., Any], instruction: Instruction) -> None:
    """Let a function of two numbers take two vectors, or a vector and a number."""

    @type_callable(function)
    def result_type(context: Any) -> Callable[[Any, Any], Lanes | None]:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, Lanes)), None)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = zip(values, signature.args)
        a, b = (_vector(context, builder, *each, signature.return_type) for each in operands)
        return instruction(builder, a, b)

    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(generate)


def _greater(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Return 1 in the lanes where a > b, and 0 in the others."""
    return builder.uitofp(builder.fcmp_ordered(">", a, b), a.type)


def _higher(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Return the higher number of each lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define_in_lanes(in_lanes: Callable[..., Any], count: int) -> None:
    """Let `in_lanes` view an array of numbers as an array of vectors, with a shorter last axis."""

    @type_callable(in_lanes)
    def result_type(context: Any) -> Callable[[Any], types.Array | None]:
        def of_vectors(array: Any) -> types.Array | None:
            kind = LanesArray(Lanes(array.dtype, count), array.ndim, "C")
            return kind if array.layout == "C" else None

        return of_vectors

    @lower_builtin(in_lanes, types.Array)
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        numbers = context.make_array(signature.args[0])(context, builder, values[0])
        vectors = context.make_array(signature.return_type)(context, builder)
        shape, strides = (
            cgutils.unpack_tuple(builder, a) for a in (numbers.shape, numbers.strides)
        )
        factor = shape[-1].type(count)
        size = builder.mul(numbers.itemsize, factor)
        context.populate_array(
            vectors,
            data=builder.bitcast(numbers.data, vectors.data.type),
            shape=[*shape[:-1], builder.sdiv(shape[-1], factor)],
            strides=[*strides[:-1], size],
            itemsize=size,
            meminfo=numbers.meminfo,
        )
        context.nrt.incref(builder, signature.return_type, vectors._getvalue())
        return vectors._getvalue()


@cache
def define(compiling: ModuleType) -> None:
    """Tell numba how vectors are computed with, and what the words of a `compiling.Loop` mean."""
    for plain, in_place, instruction in (
        (operator.add, operator.iadd, ir.IRBuilder.fadd),
        (operator.sub, operator.isub, ir.IRBuilder.fsub),
        (operator.mul, operator.imul, ir.IRBuilder.fmul),
        (operator.truediv, operator.itruediv, ir.IRBuilder.fdiv),
    ):
        _define_operation(plain, instruction)
        _define_operation(in_place, instruction)
    _define_operation(operator.gt, _greater)
    _define_operation(compiling.at_least, _higher)
    in_lanes, lanes = compiling.in_lanes, compiling.LANES
    _define_in_lanes(in_lanes, lanes)
    meanings: dict[Callable[..., Any], Callable[..., Any]] = {
        compiling.together: lambda count: range(count),
        compiling.downwards: lambda count: range(count),
        compiling.each: lambda kinds: range(len(kinds)),
        compiling.following: lambda start, count: range(start, start + count),
        compiling.scratch: lambda rows, columns: in_lanes(np.empty((rows, columns * lanes))),
    }
    for word, meaning in meanings.items():
        _define_word(word, meaning)


def _define_word(word: Callable[..., Any], meaning: Callable[..., Any]) -> None:
    """Let compiled code that calls `word` get `meaning`."""
    overload(word, strict=False, jit_options={"forceinline": True})(lambda *kinds: meaning)
