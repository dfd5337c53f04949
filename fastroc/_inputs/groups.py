"""From a column of group keys to the distinct ones in order, and each row's index among them."""

from typing import NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.columns import Column
from fastroc._inputs.keys import bit_range
from fastroc._inputs.scores import Scores, read_scores
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Indices32, Keys, Mask, Out


class Groups(NamedTuple):
    """The distinct keys in order, and each row's index among them."""

    keys: Array
    codes: Indices32

    @property
    def total(self) -> int:
        """The number of groups."""
        return len(self.keys)

    def assign(self, keys: Keys, block: slice, buffers: Buffers) -> Indices32:
        """Return the group of each row of a block."""
        return self.codes[block]


def read_groups(column: Column) -> Groups:
    """Return the groups of integers, floats, times, text or other objects that have an order.

    The keys of a compound column are a structured array, sorted by its first field first.
    """
    if column.parts is not None:
        return _combine({name: read_groups(part) for name, part in column.parts.items()})
    values = column.values
    if column.categories is not None:
        used, codes = _number(read_scores(column._replace(categories=None), "lower"))
        return _in_order(column.name, column.categories[used], codes)
    if values.dtype.kind in "mM":
        as_integers = column._replace(values=values.astype(np.int64))
        times, codes = _number(read_scores(as_integers, "lower"))
        return Groups(times.astype(values.dtype), codes)
    return _number(read_scores(column, "lower"))


def _combine(parts: dict[str, Groups]) -> Groups:
    """Return the combinations of keys that occur. Parts join one by one, so no code overflows."""
    first, *others = parts.values()
    codes, fields = first.codes, [first.keys]
    for part in others:
        pairs = codes * np.uint64(part.total)
        pairs += part.codes
        occurring, codes = read_groups(Column("pairs", pairs))
        earlier, own = np.divmod(occurring, np.uint64(part.total))
        fields = [*(field[earlier] for field in fields), part.keys[own]]
    layout = np.dtype({"names": list(parts), "formats": [field.dtype for field in fields]})
    keys = np.empty(len(fields[0]), layout)
    for name, field in zip(parts, fields, strict=True):
        keys[name] = field
    return Groups(keys, codes)


def _in_order(name: str, keys: Array, codes: Indices32) -> Groups:
    try:
        order = np.argsort(keys)
    except TypeError as error:
        raise InputError(
            f"{name} mixes keys that cannot be ordered ({error}). Convert them to one type."
        ) from error
    return Groups(keys[order], np.argsort(order).astype(np.uint32)[codes])


def _number(scores: Scores) -> Groups:
    """Index values by their order: through a table if their range is small, else by sorting."""
    size = len(scores.column.values)
    team, blocks = Team(size, Pace.COUNTING_ROWS), blocks_of(size, SCAN_ROWS)
    ranges = team.map(lambda block, buffers: bit_range(scores.keys(block, buffers)), blocks)
    low = min((low for low, _ in ranges), default=0)
    span = max((high for _, high in ranges), default=0) - low + 1
    if span > min(4 * size, 2**32):
        keys, inverse = np.unique(scores.keys(slice(None), Buffers()), return_inverse=True)
        return Groups(scores.type.to_scores(keys), inverse.astype(np.uint32))
    codes, present = np.empty(size, np.uint32), np.zeros(span, np.uint8)
    team.map(
        lambda block, buffers: number_densely(
            scores.keys(block, buffers), low, codes[block], present
        ),
        blocks,
    )
    if not present.all():
        codes = (np.cumsum(present, dtype=np.uint32) - np.uint32(1))[codes]
    return Groups(scores.type.to_scores(np.flatnonzero(present) + low), codes)


@kernel
def number_densely(keys: Keys, low: int, codes: Out[Indices32], present: Out[Mask]) -> None:
    """Write each key's distance from `low`, and mark the distances that occur."""
    for i in range(len(keys)):
        code = codes[i] = np.uint32(keys[i] - low)
        if not present[code]:  # Threads share the marks, and only read them once they are set.
            present[code] = 1
