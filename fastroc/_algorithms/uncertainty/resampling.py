"""Bootstrap resamples of a table, without sorting again.

The rows are ordered once, which gives each its place in the table. A resample draws rows, or whole
clusters, and counts them by place. Running totals of those counts are its table. A drawn row keeps
its weight. The draws depend on the labels and clusters alone, so two models' resamples are paired.
The method is that of Efron and Tibshirani, An Introduction to the Bootstrap (1993).
"""

from collections.abc import Iterator

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.tables.cumulative import Table, tabulate
from fastroc._algorithms.tables.tracing import trace_rows
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team, blocks_of
from fastroc._types import Counts, Floats, Indices, Indices32, Keys, Out

_BATCH_ROWS = 1 << 20
"""Resamples wait for the statistic in batches of about so many rows, to bound the memory."""


class Resampler:
    """Rows that were ordered once, so that a resample only has to count them."""

    def __init__(self, rows: Rows, clusters: Groups | None) -> None:
        (self._keys, tp, fp), self._places = trace_rows(rows)
        self._clusters, self._weights, self._count_type = clusters, rows.weights, rows.count_type
        self.whole = Table(self._keys.copy(), tp, fp) if rows.weights is None else tabulate(rows)
        # Without weights, a drawn row is counted at its place at once. With them, by its number.
        targets = self._places if rows.weights is None else np.arange(rows.size)
        self._strata = [targets[self._places & 1 == label] for label in (0, 1)]

    def draw(self, entropy: list[int], count: int) -> Iterator[Table]:
        """Yield resamples. Each has a separate stream of random numbers."""
        size = len(self._places)
        team = Team.for_tasks(count, size)

        def resample(task: tuple[int, Counts], buffers: Buffers) -> Table:
            number, room = task
            return self._resample(np.random.default_rng([number, *entropy]), room, buffers)

        for batch in blocks_of(count, max(_BATCH_ROWS // size, team.size)):
            numbers = range(count)[batch]
            # One allocation for the batch: many small ones would each cost page faults.
            room = np.empty((len(numbers), 3, len(self._keys) + 2), np.int64)
            yield from team.map(resample, list(zip(numbers, room, strict=True)))

    def _resample(self, rng: np.random.Generator, room: Counts, buffers: Buffers) -> Table:
        weights, places = self._weights, self._places
        counts = buffers.take(
            "counts", 2 * len(self._keys), np.uint32 if weights is None else np.float64
        )
        counts.fill(0)
        if self._clusters is not None:
            total = self._clusters.total
            times_drawn = np.bincount(rng.integers(0, total, total), minlength=total)
            count_by_place(times_drawn, self._clusters.codes, places, weights, counts)
        elif weights is None:
            self._draw_rows(rng, counts)
        else:
            times_drawn = buffers.take("times_drawn", len(places), np.uint32)
            times_drawn.fill(0)
            self._draw_rows(rng, times_drawn)
            count_by_place(times_drawn, None, places, weights, counts)
        keys, (tp, fp) = room[0], room[1:].view(self._count_type)
        size = accumulate_places(counts, self._keys, keys, tp, fp)
        return Table(keys[:size], tp[: size + 1], fp[: size + 1])

    def _draw_rows(self, rng: np.random.Generator, counts: Counts) -> None:
        for targets in self._strata:
            wanted = len(targets)
            while wanted:
                noise = rng.bit_generator.random_raw(wanted // 2 + 1).view(np.uint32)
                wanted = count_drawn_rows(noise, wanted, targets, counts)


@kernel
def count_drawn_rows(noise: Indices32, wanted: int, targets: Indices, counts: Out[Counts]) -> int:
    """Draw rows with words of random bits, count each at its target, and return the draws left.

    A word is scaled to a row. The few that would favour some rows are skipped (Lemire's method).
    """
    size, word_bits = np.uint64(len(targets)), np.uint64(32)
    uneven = np.uint32(2**32 % len(targets))
    for i in range(min(len(noise), wanted)):
        scaled = noise[i] * size
        if np.uint32(scaled) >= uneven:
            counts[np.uint64(targets[scaled >> word_bits])] += 1
            wanted -= 1
    return wanted


@kernel
def count_by_place(
    times_drawn: Counts,
    clusters: Indices32 | None,
    places: Indices,
    weights: Floats | None,
    counts: Out[Counts],
) -> None:
    """Add each row, or its weight, to its place, as often as the row or its cluster was drawn."""
    for i in range(len(places)):
        times = times_drawn[i] if clusters is None else times_drawn[clusters[i]]
        if weights is None:
            counts[np.uint64(places[i])] += times
        else:
            counts[np.uint64(places[i])] += times * weights[i]


@kernel
def accumulate_places(
    counts: Counts, keys: Keys, kept: Out[Keys], tp: Out[Counts], fp: Out[Counts]
) -> int:
    """Write the table of the rows that have counts, and return its number of keys.

    The outputs need room for one row more than that.
    """
    tp[0] = fp[0] = positives = negatives = 0
    row, one = np.uint64(0), np.uint64(1)
    for i in range(len(keys)):
        negatives += counts[2 * i]
        positives += counts[2 * i + 1]
        kept[row], tp[row + one], fp[row + one] = keys[i], positives, negatives
        row += np.uint64(counts[2 * i] + counts[2 * i + 1] != 0)
    return int(np.int64(row))
