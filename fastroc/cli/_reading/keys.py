"""Numbers for the keys of groups and clusters, which stay the same across batches and files."""

import array
import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastroc._algorithms.tables.numbering import Codebook
from fastroc._errors import InputError
from fastroc._types import Array
from fastroc.cli._reading.columns import MISSING, to_numpy
from fastroc.cli._spelling import comparable

MIN_WAITING = 1 << 16
"""Fewer keys are not worth a search through the known ones."""


def paired(first: Array, second: Array, out: Array | None = None) -> Array:
    """Return each pair of codes as one integer, with the first in its high 32 bits."""
    pairs: Array = np.left_shift(first, 32, out, dtype=np.int64)
    pairs += second
    return pairs


class Keys:
    """The keys of one column. Texts that look the same are one key."""

    def __init__(self, check_count: Callable[[int], None]) -> None:
        self.shown: list[str] = []
        """Each key as the files spell it, or in its comparable spelling if they differ."""
        self._numbers: dict[str, int] = {}
        self._check_count = check_count

    def number_of(self, text: str) -> int:
        """Return a key's number. A new key gets the next one."""
        key = comparable(text)
        number = self._numbers.setdefault(key, len(self.shown))
        if number == len(self.shown):
            self._check_count(number + 1)
            self.shown.append(text)
        elif self.shown[number] != text:
            self.shown[number] = key
        return number


class ManyKeys:
    """Keys that are never shown and may be millions, so most are kept in Arrow's compact arrays.

    A key gets a ticket, and waits. When many wait, one search through the known keys finds their
    numbers. So a key may get several tickets, but has one number, in order of first coming.
    """

    def __init__(self) -> None:
        self._known = pa.chunked_array([], pa.large_string())
        self._waiting: dict[str, int] = {}
        self._numbers = array.array("i")
        """For each ticket that waits no longer. Unlike NumPy's arrays, this one grows in place."""
        self._room = MIN_WAITING

    def ticket_of(self, text: str) -> int:
        """Return a ticket for a key."""
        if len(self._waiting) >= self._room:
            self._settle()
        return self._waiting.setdefault(comparable(text), len(self._numbers) + len(self._waiting))

    def numbers_of(self, tickets: Array) -> Array:
        """Return the number of each ticket's key. That of `MISSING` is arbitrary."""
        self._settle()
        return np.frombuffer(self._numbers, np.int32)[tickets] if self._numbers else tickets

    def _settle(self) -> None:
        keys, self._waiting = pa.array(self._waiting, pa.large_string()), {}
        positions = to_numpy(pc.index_in(self._known, keys).fill_null(MISSING).combine_chunks())
        numbers = np.full(len(keys), MISSING, np.int32)
        numbers[positions[positions != MISSING]] = np.flatnonzero(positions != MISSING)
        is_new = numbers == MISSING
        numbers[is_new] = len(self._known) + np.arange(np.count_nonzero(is_new))
        self._known = pa.chunked_array([*self._known.chunks, keys.filter(is_new)])
        self._numbers.frombytes(numbers.tobytes())
        # Growing with the known keys keeps the time of all searches linear.
        self._room = max(MIN_WAITING, len(self._known) // 16)


class Groups:
    """The combinations of keys in several columns."""

    def __init__(self, columns: list[str], limit: float = math.inf) -> None:
        self.columns, self._limit = columns, limit
        self.keys = [Keys(self._check_count) for _ in columns]
        # Columns are combined one at a time. Each after the first numbers the pairs of a
        # combination of the columns before it and one of its keys.
        self._pairs = [Codebook() for _ in columns[1:]]

    def combine(self, keys: list[Array], missing: Array) -> Array:
        """Return each row's group, from the numbers of its keys."""
        groups = keys[0]
        for next_keys, pairs in zip(keys[1:], self._pairs, strict=True):
            codes = np.empty(np.count_nonzero(~missing), np.uint32)
            pairs.add(paired(groups[~missing], next_keys[~missing]), codes)
            self._check_count(len(pairs.keys))
            groups = np.full(len(missing), MISSING, np.int32)
            groups[~missing] = codes
        return groups

    def shown(self) -> list[tuple[str, ...]]:
        """Return the keys of each group, in the order of the groups' numbers."""
        groups: list[tuple[str, ...]] = [(key,) for first in self.keys[:1] for key in first.shown]
        for next_keys, pairs in zip(self.keys[1:], self._pairs, strict=True):
            halves = (divmod(pair, 1 << 32) for pair in pairs.keys.tolist())
            groups = [(*groups[before], next_keys.shown[key]) for before, key in halves]
        return groups

    def _check_count(self, count: int) -> None:
        if count > self._limit:
            raise InputError(
                f"--by {' --by '.join(self.columns)} makes more groups than the limit of "
                f"{self._limit:,}. Choose a coarser column, or call fastroc.auc_by_group."
            )
