"""A call's signature: all that its arguments decide about the machine code, without Numba."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias, get_args, get_origin

import numpy as np

from fastroc._types import WRITTEN

_SCALARS = {int: "i8", float: "f8", bool: "b1"}
_DTYPES = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"}


class ArrayKind(NamedTuple):
    """An array that is C-contiguous and native-endian."""

    dtype: str
    ndim: int
    written: bool


class TupleKind(NamedTuple):
    """A tuple, named or not. A signature is the one that holds all the arguments."""

    cls: type
    fields: tuple["Kind", ...]

    def __repr__(self) -> str:
        return f"{getattr(self.cls, '_fields', '')}{self.fields}"


Kind: TypeAlias = ArrayKind | TupleKind | str | None
"""A number's kind is its dtype, such as "i8"."""


def kind_of(name: str, value: Any, annotation: Any, written: bool = False) -> Kind:
    """Return the kind of one argument, or refuse it. `written` holds for all within an ``Out``."""
    parts = list(_parts(annotation))
    written = written or WRITTEN in parts
    if value is None and annotation not in _SCALARS:
        return None
    if isinstance(value, np.ndarray) and annotation not in _SCALARS:
        return _array_kind(name, value, parts, written)
    if isinstance(value, tuple):
        annotations = getattr(type(value), "__annotations__", {})
        fields = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
        kinds = [kind_of(f"{name}.{f}", v, annotations.get(f), written) for f, v in fields]
        return TupleKind(type(value), tuple(kinds))
    dtype = value.dtype.str[1:] if isinstance(value, np.generic) else _SCALARS.get(type(value))
    if dtype not in _DTYPES:
        raise TypeError(f"{name} cannot be this {type(value).__name__}.")
    return _SCALARS.get(annotation, dtype)


def _array_kind(name: str, array: Any, parts: list[Any], written: bool) -> ArrayKind:
    dtype, flags = array.dtype, array.flags
    allowed = [part for part in parts if isinstance(part, type) and issubclass(part, np.generic)]
    # Comparing dtypes treats C's long and long long as one, which their classes do not.
    as_annotated = not allowed or issubclass(np.dtype(dtype.str).type, tuple(allowed))
    if dtype.str[1:] not in _DTYPES or not dtype.isnative or not as_annotated:
        raise TypeError(f"{name} cannot be an array of {dtype}.")
    if not (array.ndim and flags.c_contiguous):
        raise TypeError(f"{name} must have an axis, and be contiguous.")
    if written and not flags.writeable:
        raise TypeError(f"{name} is written to, so it cannot be read-only.")
    return ArrayKind(dtype.str[1:], array.ndim, written)


def _parts(annotation: Any) -> Iterator[Any]:
    """Yield every class and mark within an annotation."""
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def classes_of(values: tuple[Any, ...]) -> Iterator[type]:
    """Yield the class of each value, and after a tuple's those of its fields."""
    for value in values:
        yield type(value)
        if isinstance(value, tuple):
            yield from classes_of(value)
