"""Machine instructions that Numba has no spelling for. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 4
"""Keys that `count_below` compares at once: one AVX2 register."""

_INT32, _INT64, _INT128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


@_instruction
def count_below(_typing: Any, keys: Any, start: Any, key: Any) -> Any:
    """Count the keys below `key` among the `LANES` from `start`, without a branch."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        if context.enable_boundscheck:
            last = builder.add(arguments[1], _INT64(LANES - 1))
            cgutils.do_boundscheck(context, builder, last, array.nitems)
        vector = ir.VectorType(_INT64, LANES)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        repeated = vector(None)
        for lane in range(LANES):
            repeated = builder.insert_element(repeated, arguments[2], _INT32(lane))
        below = builder.icmp_signed("<", builder.load(address, align=8), repeated)
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(LANES)), _INT64))

    return types.int64(keys, types.int64, types.int64), emit


@_instruction
def bit_length(_typing: Any, value: Any) -> Any:
    """Return the number of bits that an unsigned value needs."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_INT64(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.uint64), emit


@_instruction
def wide_product(_typing: Any, left: Any, right: Any) -> Any:
    """Return the high and the low half of the 128-bit product of two unsigned values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, _INT128) for factor in arguments))
        halves = [builder.trunc(builder.lshr(product, _INT128(by)), _INT64) for by in (64, 0)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), emit


@_instruction
def fused_multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return ``left * right + addend``, rounded once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit
