"""Batches joined into one as they come, so that no row is ever held twice."""

from collections.abc import Sequence

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.scores import cast_exactly
from fastroc._types import Array
from fastroc.cli._exits import tell
from fastroc.cli._reading.meanings import Batch, Values


class HeldRows:
    """The rows of all batches so far."""

    def __init__(self) -> None:
        self._detectors: dict[str, _HeldColumn] = {}
        self._others: dict[str, _HeldColumn] = {}

    def add(self, batch: Batch) -> None:
        """Append a batch's rows."""
        others = batch._asdict()
        for name, part in others.pop("detectors").items():
            self._detectors.setdefault(name, _HeldColumn()).add(part)
        for role, part in others.items():
            if part is not None:
                self._others.setdefault(role, _HeldColumn()).add(part)

    def joined(self) -> Batch:
        """Return all rows as one batch. No more can be added."""
        return Batch(
            detectors={name: own.joined(name) for name, own in self._detectors.items()},
            **{role: own.joined(f"the {role}") for role, own in self._others.items()},
        )


class _HeldColumn:
    """A bytearray grows in place, where joining a list of arrays would need room for both."""

    def __init__(self) -> None:
        self._stretches: list[tuple[np.dtype[np.generic], bytearray]] = []
        """The values, cut wherever their type changes."""
        self._missing = bytearray()
        """It ends with the last batch that has a missing value."""
        self._rows = 0

    def add(self, part: Values) -> None:
        if not self._stretches or self._stretches[-1][0] != part.values.dtype:
            self._stretches.append((part.values.dtype, bytearray()))
        self._stretches[-1][1].extend(np.ascontiguousarray(part.values).data)
        if part.missing.any():
            self._pad_missing()
            self._missing.extend(np.ascontiguousarray(part.missing).data)
        self._rows += len(part.values)

    def joined(self, name: str) -> Values:
        missing = np.broadcast_to(False, self._rows)
        if self._missing:
            self._pad_missing()
            missing = np.frombuffer(self._missing, bool)
        arrays = [np.frombuffer(data, dtype) for dtype, data in self._stretches]
        if len(arrays) == 1:
            return Values(arrays[0], missing)
        masks = np.split(missing, np.cumsum(list(map(len, arrays[:-1]))))
        return Values(_in_one_type(name, list(map(Values, arrays, masks))), missing)

    def _pad_missing(self) -> None:
        self._missing.extend(bytes(self._rows - len(self._missing)))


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
