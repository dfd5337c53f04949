"""Batches joined into one as they come, so that no row is ever held twice."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fastroc._algorithms.score_types import cast_exactly
from fastroc._errors import InputError
from fastroc._types import Array
from fastroc.cli._exits import tell
from fastroc.cli._reading.meanings import Batch, Values


class HeldRows:
    """The rows of all batches so far. Take them once, as `joined` or as `released`."""

    def __init__(self) -> None:
        self.rows = self.positives = self.size_in_bytes = 0
        self._detectors: dict[str, _HeldColumn] = {}
        self._others: dict[str, _HeldColumn] = {}
        self._ends: list[int] = []

    def add(self, batch: Batch) -> None:
        """Append a batch's rows."""
        others = batch._asdict()
        for columns, parts in ((self._detectors, others.pop("detectors")), (self._others, others)):
            for name, part in parts.items():
                if part is not None:
                    columns.setdefault(name, _HeldColumn(name)).add(part)
                    self.size_in_bytes += part.values.nbytes
        self.rows += len(batch.label.values)
        self.positives += int(np.count_nonzero(batch.label.values))
        self._ends.append(self.rows)

    def joined(self) -> Batch:
        """Return all rows as one batch."""
        return self._batch(_HeldColumn.joined)

    def released(self) -> Iterator[Batch]:
        """Yield the batches as they came, and then free their memory."""
        for start, stop in itertools.pairwise([0, *self._ends]):
            yield self._batch(functools.partial(_HeldColumn.part, start=start, stop=stop))
        self._detectors, self._others = {}, {}

    def _batch(self, take: Callable[["_HeldColumn"], Values]) -> Batch:
        detectors = {name: take(column) for name, column in self._detectors.items()}
        return Batch(detectors=detectors, **{role: take(c) for role, c in self._others.items()})


class _HeldColumn:
    """A bytearray grows in place, where joining a list of arrays would need room for both."""

    def __init__(self, name: str) -> None:
        self._name, self._rows = name, 0
        self._stretches: list[tuple[int, np.dtype[np.generic], bytearray]] = []
        """The first row, the type and the values of each stretch that has one type."""
        self._missing = bytearray()
        """Empty until a value is missing."""

    def add(self, part: Values) -> None:
        if not self._stretches or self._stretches[-1][1] != part.values.dtype:
            self._stretches.append((self._rows, part.values.dtype, bytearray()))
        self._stretches[-1][2].extend(np.ascontiguousarray(part.values).data)
        if self._missing or part.missing.any():
            self._missing.extend(bytes(self._rows - len(self._missing)))
            self._missing.extend(np.ascontiguousarray(part.missing).data)
        self._rows += len(part.values)

    def part(self, start: int, stop: int) -> Values:
        """Return rows that lie within one stretch."""
        first, dtype, data = [stretch for stretch in self._stretches if stretch[0] <= start][-1]
        values = np.frombuffer(data, dtype)[start - first : stop - first]
        return Values(values, self._mask()[start:stop])

    def joined(self) -> Values:
        if len(self._stretches) == 1:
            return self.part(0, self._rows)
        edges = [*(first for first, _, _ in self._stretches), self._rows]
        parts = list(itertools.starmap(self.part, itertools.pairwise(edges)))
        return Values(_in_one_type(self._name, parts), self._mask())

    def _mask(self) -> Array:
        if self._missing:
            return np.frombuffer(self._missing, bool)
        return np.broadcast_to(False, self._rows)


def _in_one_type(name: str, parts: Sequence[Values]) -> Array:
    arrays = [np.where(part.missing, part.values.dtype.type(0), part.values) for part in parts]
    # A part that has only missing values has no say in the type.
    types = {part.values.dtype for part in parts if not part.missing.all()}
    if len(types) == 1:
        return np.concatenate(arrays, dtype=types.pop(), casting="unsafe")
    if narrow := set(map(str, types)) & {"float16", "float32"}:
        tell(
            f"warning: {name} is {min(narrow)} in only some files, "
            "where 0.7, say, is not quite 0.7."
        )
    for dtype in (np.float64, np.int64, np.uint64):
        exact = [cast for array in arrays if (cast := cast_exactly(array, dtype)) is not None]
        if len(exact) == len(arrays):
            return np.concatenate(exact)
    raise InputError(
        f"{name} mixes integers above 2^53 with other numbers, and no 64-bit type holds them all "
        "exactly. Round the column yourself, or save its ranks."
    )
