"""Exact results in two passes: gather one class, share its index, and rank the rest among it.

Each pass is a graph of its own, so no chunk is held from one to the other. What lies between them
is persisted and never leaves the cluster, which can build it again if a worker is lost. Any task
may therefore run twice, and none changes its inputs.
"""

import copy
import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed

from fastroc._algorithms.ranking.running_tally import Entries, locate_entries
from fastroc._algorithms.ranking.two_passes import Census, FirstPass, Gathered, SecondPass
from fastroc._algorithms.sums import LEAST_SAFE_WEIGHT
from fastroc._inputs.scored_rows import read_rows
from fastroc._summaries.sweep import Sweep
from fastroc.dask._shards import FAN_IN, Shards, combine_each, tree

ROWS_PER_HELD_ROW = 8
"""A tally clears and reads counters for every held row. So a task makes one only once it has
eight rows to add for each of those. One for each shard would take time as the rows' square."""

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
        index = self._index()

        def finish(parts: list[Any]) -> Any:
            rows = self.census.positives + self.census.negatives
            worthwhile = ROWS_PER_HELD_ROW * self.census.rows_of(self._label)
            fan_in = max(worthwhile * len(parts) // max(rows, 1), FAN_IN)
            while len(parts) > fan_in:
                parts, fan_in = combine_each(fan_in, _tally, parts, index), FAN_IN
            return delayed(_to_sweep)(parts, index)

        table: Sweep = self._shards.compute(_locate, finish, index=index)
        return table

    def auc(self) -> float:
        """Make the second pass, which needs no tally for this: each shard gives two numbers."""
        census, first, last = self._shards.compute(
            _count_pairs, functools.partial(tree, _join_pairs), index=self._index()
        )
        self.census.require_same(census)
        if first + last < LEAST_SAFE_WEIGHT:
            return self.sweep().auc()
        return float((first if self._label else last) / (first + last))

    def _index(self) -> Any:
        """Build the index, and return the task that holds it.

        Dask takes it for a small object, and so copies it to each worker rather than bring the
        chunks to it.
        """
        index = delayed(_build_index)(self._first_pass, self.census).persist()
        index.census.compute()  # Or idle workers would fill up with chunks that wait for it.
        return index


def _gather(label: bool, **arguments: Any) -> FirstPass:
    first = FirstPass(arguments["direction"], label)
    first.add(_read_rows(**arguments))
    return first


def _build_index(first: FirstPass, expected: Census) -> Gathered:
    expected.require_same(first.census)  # A lost worker's rows were read again.
    return FirstPass.joined([first]).finish()  # Finishing empties a pass, so finish a copy.


class _Located(NamedTuple):
    """Some rows of the second pass, and their positions in the index."""

    census: Census
    entries: Entries


def _locate(index: Gathered, **arguments: Any) -> _Located:
    given = _read_rows(**arguments)
    census, rows = Census.of(given), index.conform(given)
    entries = locate_entries(index.rare, rows, slice(0, rows.size), np.empty(rows.size, np.uint32))
    if rows.size >= ROWS_PER_HELD_ROW * index.census.rows_of(index.rare.label):
        return _tally([_Located(census, entries)], index)
    return _Located(census, copy.deepcopy(entries))  # A view could hold a whole frame in memory.


def _tally(parts: list[_Located], index: Gathered) -> _Located:
    second = _resume(parts, index)
    return _Located(second.census, second.tally.entries())


def _to_sweep(parts: list[_Located], index: Gathered) -> Sweep:
    return Sweep._from_second_pass(_resume(parts, index))


def _resume(parts: list[_Located], index: Gathered) -> SecondPass:
    second = SecondPass(index)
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


def _count_pairs(index: Gathered, **arguments: Any) -> _Pairs:
    given, held = _read_rows(**arguments), index.rare
    census, rows = Census.of(given), index.conform(given)
    if rows.weights is None:
        first: float = held.count_pairs(rows)
        last: float = 2 * index.census.rows_of(held.label) * census.rows_of(not held.label) - first
    else:
        first, last = held.weigh_pairs(rows, rows.weights)
    return _Pairs(census, Fraction(first), Fraction(last))


def _join_pairs(parts: list[_Pairs]) -> _Pairs:
    censuses, firsts, lasts = zip(*parts, strict=True)
    return _Pairs(
        functools.reduce(Census.plus, censuses), sum(firsts, Fraction()), sum(lasts, Fraction())
    )
