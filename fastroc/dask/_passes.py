"""Exact results in two passes: gather one class, share its pivots, and rank the rest among it.

Each pass is a graph of its own, so no chunk is held from one to the other. What lies between them
is persisted and never leaves the cluster, which can build it again if a worker is lost. Any task
may therefore run twice, and none changes its inputs.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from dask.delayed import delayed

from fastroc._algorithms.ranking.index_ranking import IndexedClass
from fastroc._algorithms.ranking.running_tally import Entries
from fastroc._algorithms.ranking.two_passes import Census, FirstPass, Gathered, SecondPass
from fastroc._algorithms.sums import LEAST_SAFE_WEIGHT
from fastroc._inputs.scored_rows import read_rows
from fastroc._runtime.buffers import Buffers
from fastroc._summaries.sweep import Sweep
from fastroc.dask._shards import FAN_IN, Shards, combine_each, tree

ROWS_PER_HELD_ROW = 12
"""A tally clears and reads counters for every held row. So a task makes one only once it has
twelve rows to add for each of those. One for each shard would take time as the rows squared."""

_read_rows = functools.partial(read_rows, sample_weight=None)


class HeldClass:
    """The rows with one label, which a first pass has gathered on the cluster.

    If they are more than `max_rows`, none is held, and only the `census` is of use.
    """

    def __init__(self, shards: Shards, label: bool, max_rows: float = math.inf) -> None:
        self._shards, self._label = shards, label
        # Two at a time, so that no task meets more than twice `max_rows`.
        self._first_pass = shards.persist(
            _gather, lambda parts: tree(FirstPass.joined, parts, max_rows, fan_in=2), label=label
        )
        self.census: Census = self._first_pass.census.compute()

    def sweep(self) -> Sweep:
        """Make the second pass, and add its tallies in a tree."""
        held = self._share(_sort)

        def finish(parts: list[Any]) -> Any:
            rows = self.census.positives + self.census.negatives
            worthwhile = ROWS_PER_HELD_ROW * self.census.rows_of(self._label)
            fan_in = max(worthwhile * len(parts) // max(rows, 1), FAN_IN)
            while len(parts) > fan_in:
                parts, fan_in = combine_each(fan_in, _tally, parts, held), FAN_IN
            return delayed(_to_sweep)(parts, held)

        table: Sweep = self._shards.compute(_take_others, finish, held=held)
        return table

    def auc(self) -> float:
        """Make the second pass, which needs no tally for this: each shard gives two numbers."""
        census, first, last = self._shards.compute(
            _count_pairs, functools.partial(tree, _join_pairs), index=self._share(_index)
        )
        self.census.require_same(census)
        if first + last < LEAST_SAFE_WEIGHT:
            return self.sweep().auc()
        return float((first if self._label else last) / (first + last))

    def _share(self, build: Any) -> Any:
        """Build what every shard needs from the first pass, and return the task that holds it.

        Dask takes it for a small object, and so copies it to each worker rather than bring the
        chunks to it.
        """
        task = delayed(build)(self._first_pass, self.census).persist()
        delayed(bool)(task).compute()  # Or idle workers would fill up with chunks that wait for it.
        return task


def _gather(label: bool, **arguments: Any) -> FirstPass:
    first = FirstPass(arguments["direction"], label)
    first.add(_read_rows(**arguments))
    return first


def _sort(first: FirstPass, expected: Census) -> Gathered:
    expected.require_same(first.census)  # A lost worker's rows were read again.
    return FirstPass.joined([first]).finish()  # Finishing empties a pass, so finish a copy.


@dataclass(frozen=True)  # Dask would weigh the arrays of a tuple, and then not move it.
class _Index:
    held: Gathered
    indexed: IndexedClass


def _index(first: FirstPass, expected: Census) -> _Index:
    held = _sort(first, expected)
    return _Index(held, IndexedClass.from_rare(held.rare))


class _Others(NamedTuple):
    """Some rows of the second pass, and the entries of those that are not of the held class."""

    census: Census
    entries: Entries


def _take_others(held: Gathered, **arguments: Any) -> _Others:
    given = _read_rows(**arguments)
    census, rows = Census.of(given), held.conform(given)
    label = held.rare.label
    others = _Others(census, Entries(*rows.without(label, slice(0, rows.size), Buffers())))
    large = rows.size >= ROWS_PER_HELD_ROW * held.census.rows_of(label)
    return _tally([others], held) if large else others


def _tally(parts: list[_Others], held: Gathered) -> _Others:
    second = _resume(parts, held)
    return _Others(second.census, second.tally.entries())


def _to_sweep(parts: list[_Others], held: Gathered) -> Sweep:
    return Sweep._from_second_pass(_resume(parts, held))


def _resume(parts: list[_Others], held: Gathered) -> SecondPass:
    second = SecondPass(held)
    for census, entries in parts:
        second.census = second.census.plus(census)
        second.tally.add_entries(entries)
    return second


class _Pairs(NamedTuple):
    """Some rows of the second pass, and their pairs in which the held class is first or last.

    Only the ratio of the two has a meaning. As fractions, they add exactly in any order.
    """

    census: Census
    first: Fraction
    last: Fraction


def _count_pairs(index: _Index, **arguments: Any) -> _Pairs:
    held, indexed, given = index.held, index.indexed, _read_rows(**arguments)
    label = held.rare.label
    census, rows = Census.of(given), held.conform(given)
    if rows.weights is None:
        first: float = indexed.count_pairs(rows)
        last: float = 2 * held.census.rows_of(label) * census.rows_of(not label) - first
    else:
        first, last = indexed.weigh_pairs(rows, rows.weights)
    return _Pairs(census, Fraction(first), Fraction(last))


def _join_pairs(parts: list[_Pairs]) -> _Pairs:
    censuses, firsts, lasts = zip(*parts, strict=True)
    return _Pairs(
        functools.reduce(Census.plus, censuses), sum(firsts, Fraction()), sum(lasts, Fraction())
    )
