"""Exact results in two passes: gather one class, share its index, and rank the rest among it.

Each pass is a graph of its own, so no chunk is held from one to the other. What lies between them
is persisted and never leaves the cluster, which can build it again if a worker is lost. Any task
may therefore run twice, and none changes its inputs.
"""

import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

from dask.delayed import delayed

from fastroc._algorithms.ranking.running_tally import Entries
from fastroc._algorithms.ranking.two_passes import Census, FirstPass, Gathered, SecondPass
from fastroc._algorithms.sums import LEAST_SAFE_WEIGHT
from fastroc._inputs.scored_rows import read_rows
from fastroc._summaries.sweep import Sweep
from fastroc.dask._shards import Shards, tree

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

        def finish(tallies: list[Any]) -> Any:
            return delayed(_to_sweep)(tree(_join_tallies, tallies, index), index)

        table: Sweep = self._shards.compute(_tally, finish, index=index)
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


class _Tally(NamedTuple):
    """Some rows of the second pass, and their positions in the index."""

    census: Census
    entries: Entries


def _tally(index: Gathered, **arguments: Any) -> _Tally:
    second = SecondPass(index)
    second.add(_read_rows(**arguments))
    return _Tally(second.census, second.tally.entries())


def _join_tallies(parts: list[_Tally], index: Gathered) -> _Tally:
    second = _resume(parts, index)
    return _Tally(second.census, second.tally.entries())


def _to_sweep(whole: _Tally, index: Gathered) -> Sweep:
    return Sweep._from_second_pass(_resume([whole], index))


def _resume(parts: list[_Tally], index: Gathered) -> SecondPass:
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
