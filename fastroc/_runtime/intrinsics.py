"""Machine instructions that Numba has no spelling for. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastroc._runtime.numba_internals import check_bounds

LANES = 4
"""Keys that `count_below` compares at once: one AVX2 register."""
KEYS_PER_LINE = 8
"""Keys in a cache line."""
LOOK_AHEAD = 16
"""Rows between a `prefetch` and its use: about the time that a cache line takes to arrive."""

_INT16, _INT32, _INT64, _INT128 = map(ir.IntType, (16, 32, 64, 128))


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _load_vector(context: Any, builder: Any, signature: Any, arguments: Any, lanes: int) -> Any:
    """Load so many elements of the first argument, from the index that is the second."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    check_bounds(context, builder, builder.add(arguments[1], _INT64(lanes - 1)), array.nitems)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), lanes)
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
    return builder.load(address, align=1)


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(None)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, lanes)(None))


@_instruction
def pack_mask(_typing: Any, mask: Any, start: Any) -> Any:
    """Return a word with a bit for each of the 64 bytes from `start`, set unless it is zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _load_vector(context, builder, signature, arguments, 64)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, loaded.type(None)), _INT64)

    return types.uint64(mask, types.int64), emit


@_instruction
def pack_flags(_typing: Any, words: Any, start: Any, flag: Any) -> Any:
    """Return a word with a bit for each of 64 uint32 from `start`, set where it has the `flag`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _load_vector(context, builder, signature, arguments, 64)
        flags = builder.and_(loaded, _repeat(builder, arguments[2], 64))
        return builder.bitcast(builder.icmp_unsigned("!=", flags, flags.type(None)), _INT64)

    return types.uint64(words, types.int64, types.uint32), emit


@_instruction
def first_at_least(_typing: Any, values: Any, start: Any, value: Any) -> Any:
    """Return which of sixteen uint16 from `start` is the first at least `value`. One must be."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _load_vector(context, builder, signature, arguments, 16)
        reached = builder.icmp_unsigned(">=", loaded, _repeat(builder, arguments[2], 16))
        word = builder.zext(builder.bitcast(reached, _INT16), _INT64)
        return builder.cttz(word, ir.IntType(1)(1))

    return types.uint64(values, types.uint64, types.uint16), emit


@_instruction
def load_pair(_typing: Any, values: Any, start: Any) -> Any:
    """Return the uint32 in the memory of two uint16 from `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_load_vector(context, builder, signature, arguments, 2), _INT32)

    return types.uint32(values, types.uint64), emit


@_instruction
def load_high_fields(_typing: Any, words: Any, index: Any) -> Any:
    """Return the top 32 bits of a 64-bit word, and the 16 below. Two loads beat one with shifts."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        check_bounds(context, builder, arguments[1], array.nitems)
        word = builder.gep(array.data, [arguments[1]])
        # Each is the second of its size, since all of Numba's platforms are little-endian.
        fields = [
            builder.load(builder.gep(builder.bitcast(word, size.as_pointer()), [_INT32(1)]))
            for size in (_INT32, _INT16)
        ]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.Tuple([types.uint32, types.uint16])(words, types.int64), emit


@_instruction
def count_below(_typing: Any, keys: Any, start: Any, key: Any) -> Any:
    """Count the keys below `key` among the `LANES` from `start`, without a branch."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _load_vector(context, builder, signature, arguments, LANES)
        below = builder.icmp_signed("<", loaded, _repeat(builder, arguments[2], LANES))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(LANES)), _INT64))

    return types.int64(keys, types.int64, types.int64), emit


@_instruction
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading an element's cache line. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # Read, keep, data.

    return types.void(array, types.int64), emit


@_instruction
def bit_length(_typing: Any, value: Any) -> Any:
    """Return the number of bits that an unsigned value needs."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_INT64(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.uint64), emit


@_instruction
def lowest_bit(_typing: Any, value: Any) -> Any:
    """Return the number of zeros below a word's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@_instruction
def bit_count(_typing: Any, value: Any) -> Any:
    """Return the number of set bits in a word."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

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
