"""Numbers for the keys of groups and clusters, which stay the same across batches and files."""

import math

import numpy as np

from fastroc._algorithms.tables.numbering import number as number_keys
from fastroc._types import Array
from fastroc.cli._reading.columns import MISSING
from fastroc.cli._spelling import comparable


class TooManyKeysError(Exception):
    """There are more keys than the limit."""


def numbered(keys: Array) -> tuple[Array, Array]:
    """Return the distinct 64-bit integers in order, and each row's position among them."""
    return number_keys(len(keys), lambda block, _: keys[block])


class Keys:
    """The keys of one column. Texts that look the same are one key."""

    def __init__(self, limit: float = math.inf) -> None:
        self.shown: list[str] = []
        """Each key as the files spell it, or in its comparable spelling if they differ."""
        self._numbers: dict[str, int] = {}
        self._limit = limit

    def number_of(self, text: str) -> int:
        """Return a key's number. A new key gets the next one."""
        key = comparable(text)
        number = self._numbers.setdefault(key, len(self.shown))
        if number == len(self.shown):
            if number >= self._limit:
                raise TooManyKeysError
            self.shown.append(text)
        elif self.shown[number] != text:
            self.shown[number] = key
        return number


class Groups:
    """The combinations of keys in several columns."""

    def __init__(self, columns: int, limit: int) -> None:
        self.keys = [Keys(limit) for _ in range(columns)]
        self._limit = limit
        # Columns are combined one at a time. Each after the first numbers the pairs of a
        # combination of the columns before it and a key of its own.
        self._pairs: list[dict[int, int]] = [{} for _ in range(columns - 1)]

    def combine(self, keys: list[Array], missing: Array) -> Array:
        """Return each row's group, from the numbers of its keys."""
        groups = keys[0]
        for own, numbers in zip(keys[1:], self._pairs, strict=True):
            pairs = groups[~missing].astype(np.int64) * self._limit + own[~missing]
            distinct, positions = numbered(pairs)
            known = [numbers.setdefault(pair, len(numbers)) for pair in distinct.tolist()]
            if len(numbers) > self._limit:
                raise TooManyKeysError
            groups = np.full(len(missing), MISSING, np.int32)
            groups[~missing] = np.array(known, np.int32)[positions]
        return groups

    def shown(self) -> list[tuple[str, ...]]:
        """Return the keys of each group, in the order of the groups' numbers."""
        if not self.keys:
            return []
        groups: list[tuple[str, ...]] = [(key,) for key in self.keys[0].shown]
        for own, numbers in zip(self.keys[1:], self._pairs, strict=True):
            pairs = (divmod(pair, self._limit) for pair in numbers)
            groups = [(*groups[before], own.shown[key]) for before, key in pairs]
        return groups
