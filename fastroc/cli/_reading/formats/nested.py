"""Values inside Arrow columns: fields of structs, and elements of lists and of Spark ML vectors.

Spark stores a vector as a struct. A dense one has only `values`. A sparse one also has a `size`,
and the `indices` of its values, and is zero everywhere else.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastroc._types import Array
from fastroc.cli._reading.formats.reader import ANY_INDEX, Steps

SPARSE, DENSE = 0, 1
SPARK_VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)
_VECTOR_FIELDS = [field.name for field in SPARK_VECTOR]
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType


class ShortListError(Exception):
    """An index lies past the end of a row's list."""

    def __init__(self, index: int, length: int, row: int = 0) -> None:
        super().__init__(
            f"there is no element [{index}] in a list of {length}. The first element is [0]."
        )
        self.row = row


def name_of(steps: Steps) -> str:
    """Return steps as an option names them."""
    rest = (
        f".{step}" if isinstance(step, str) else f"[{'i' if step == ANY_INDEX else step}]"
        for step in steps[1:]
    )
    return str(steps[0]) + "".join(rest)


def steps_within(steps: Steps, kind: Any) -> Iterator[Steps]:
    """Yield the steps to everything inside a value of an Arrow type."""
    inside: list[tuple[str | int, Any]] = []
    if _is_vector(kind):
        inside.append((ANY_INDEX, pa.float64()))
    if pa.types.is_struct(kind):
        inside += [(field.name, field.type) for field in kind]
    elif _is_list(kind):
        inside.append((ANY_INDEX, kind.value_type))
    for step, inner_kind in inside:
        yield (*steps, step)
        yield from steps_within((*steps, step), inner_kind)


def advice_for(name: str, kind: Any) -> str:
    """Say how to name one value inside a nested column."""
    if _is_vector(kind) or _is_list(kind):
        return f"Name one, as in '{name}[1]'. The first is [0]."
    if pa.types.is_struct(kind) and kind.num_fields:
        field = next((field for field in kind if pa.types.is_floating(field.type)), kind[0])
        return f"Name one, as in '{name}.{field.name}'."
    return "Flatten it."


def descend(column: Any, steps: Steps) -> Any:
    """Return what some steps lead to in each row. It is null below a null or an empty list."""
    for step in steps:
        if isinstance(step, str):
            column = pc.struct_field(column, [step])
        elif _is_vector(column.type):
            column = _vector_element(column, step)
        else:
            starts, lengths = _extents(column)
            _require_length(lengths, step)
            elements = without_views(pc.list_flatten(column))
            column = elements.take(pa.array(starts + step, mask=lengths == 0))
    return column


def without_views(raw: Any) -> Any:
    """Return text in a layout that all of Arrow's functions take. Polars writes views."""
    if pa.types.is_string_view(raw.type):
        return raw.cast(pa.large_string())
    return raw.cast(pa.large_binary()) if pa.types.is_binary_view(raw.type) else raw


def _is_list(kind: Any) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def _is_vector(kind: Any) -> bool:
    return bool(pa.types.is_struct(kind)) and [field.name for field in kind] == _VECTOR_FIELDS


def _vector_element(vectors: Any, index: int) -> Any:
    kinds, sizes, indices, values = vectors.flatten()
    sparse = _integers(kinds, DENSE) == SPARSE
    starts, lengths = _extents(values)
    sizes = np.where(sparse, _integers(sizes, 0), lengths)
    _require_length(sizes, index)

    positions, stored = starts + index, ~sparse & (sizes > 0)
    index_starts, index_lengths = _extents(indices)
    hits = np.flatnonzero(_integers(pc.list_flatten(indices), -1) == index)
    rows = np.searchsorted(index_starts + index_lengths, hits, side="right")
    positions[rows], stored[rows] = starts[rows] + hits - index_starts[rows], True

    elements = pc.list_flatten(values).take(pa.array(positions, mask=~stored))
    return pc.if_else(sparse & ~stored & (sizes > 0), pa.scalar(0, elements.type), elements)


def _extents(lists: Any) -> tuple[Array, Array]:
    """Return where each row's list starts among the flattened values, and its length."""
    lengths = _integers(pc.list_value_length(lists), 0)
    return np.cumsum(lengths) - lengths, lengths


def _integers(column: Any, for_nulls: int) -> Array:
    return np.asarray(column.fill_null(for_nulls), np.int64)


def _require_length(lengths: Array, index: int) -> None:
    if (short := (lengths > 0) & (lengths <= index)).any():
        row = int(np.argmax(short))
        raise ShortListError(index, lengths[row], row)
