"""What every reader offers, and how a column is found by its name."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from fastroc._errors import InputError


class RawBatch(NamedTuple):
    """Consecutive rows of some columns. Text is still bytes, to be decoded value by value."""

    columns: list[Any]
    place: Callable[[int], str]
    """Says where a row is in the file, such as "line 7"."""


class Reader:
    """An open file."""

    name: str
    header: list[str]
    nulls: Sequence[str] = ()
    """What the file itself declares to mean a missing value."""
    decimal_comma_likely = False

    def read(self, indices: list[int]) -> Iterator[RawBatch]:
        """Yield the columns at these positions in the header, batch by batch."""
        raise NotImplementedError

    def find(self, wanted: str) -> int | None:
        """Return a column's position. Case and padding matter only where they tell two apart."""
        exact = [i for i, name in enumerate(self.header) if name == wanted]
        found = exact or [i for i, name in enumerate(self.header) if folded(name) == folded(wanted)]
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns named {wanted!r}, at positions "
                f"{' and '.join(str(i + 1) for i in found)}. Rename all but one."
            )
        return found[0] if found else None


def folded(name: str) -> str:
    """Return a column's name without case, padding or a comment mark, for comparing names."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("# ").split())


def from_records(records: list[tuple[int, list[Any]]], width: int) -> RawBatch:
    """Return rows that were parsed one by one, each with its line number, as columns."""
    columns = [pa.array([row[i] for _, row in records], pa.binary()) for i in range(width)]
    return RawBatch(columns, lambda row: f"line {records[row][0]}")


def spelled(value: object) -> str:
    """Return a typed value as text, the same in every format: 7.0 as 7, and True as true."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
