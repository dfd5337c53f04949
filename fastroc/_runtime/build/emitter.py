"""What an intrinsic writes its instructions with, and how Numba comes to know it."""

import inspect
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as declare_to_numba

from fastroc._runtime.build.numba_internals import check_bounds
from fastroc._runtime.definitions import Intrinsic


class _Array(NamedTuple):
    data: Any
    size: Any


class Emitter:
    """llvmlite's ``IRBuilder``, to which it passes every other name, with arrays and vectors."""

    ir = ir

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._builder, name)

    def integer(self, bits: int) -> Any:
        """Return the integer type of so many bits. Calling it makes a constant."""
        return ir.IntType(bits)

    def address(self, array: _Array, index: Any, elements: int = 1) -> Any:
        """Return the address of an element. A bounds-checked build tests so many from there on."""
        if elements:
            last = self.add(index, index.type(elements - 1))
            check_bounds(self._context, self._builder, last, array.size)
        return self.gep(array.data, [index])

    def load_vector(self, array: _Array, start: Any, lanes: int) -> Any:
        """Load so many elements from `start`, however they are aligned."""
        vector = ir.VectorType(array.data.type.pointee, lanes)
        address = self.bitcast(self.address(array, start, lanes), vector.as_pointer())
        return self.load(address, align=1)

    def repeat(self, value: Any, lanes: int) -> Any:
        """Return a vector with `value` in every lane."""
        empty = ir.VectorType(value.type, lanes)(None)
        first = self.insert_element(empty, value, ir.IntType(32)(0))
        return self.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def numba_intrinsic(intrinsic: Intrinsic) -> Any:
    """Return an intrinsic in the form that Numba can type and emit."""
    results = [getattr(types, name) for name in intrinsic.returns.split()]
    result_type = types.Tuple(results) if len(results) > 1 else results[0]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def unpacked(kind: Any, value: Any) -> Any:
            if not isinstance(kind, types.Array):
                return value
            array = context.make_array(kind)(context, builder, value)
            return _Array(array.data, array.nitems)

        values = map(unpacked, signature.args, arguments)
        result = intrinsic.function(Emitter(context, builder), *values)
        return context.make_tuple(builder, result_type, result) if len(results) > 1 else result

    def typed(_typing: Any, *given: Any) -> Any:
        pairs = zip(intrinsic.parameters, given, strict=True)
        wanted = [kind if name == "array" else getattr(types, name) for name, kind in pairs]
        return result_type(*wanted), emit

    # Numba matches a call to the parameters that it sees, which are all but the first.
    typed.__signature__ = inspect.signature(intrinsic.function)  # type: ignore[attr-defined]
    return declare_to_numba(typed)
