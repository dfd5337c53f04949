"""Counting rows into bins of keys without ordering the rows: for sketches, and for heavy ties."""

from typing import NamedTuple

import numpy as np

from fastroc._engine.partition import BLOCK_ROWS, Segments, sort_in_place
from fastroc._engine.rows import Rows
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._kernels.bins import (
    ERRORS,
    HIGH,
    LOW,
    NEGATIVES,
    POSITIVES,
    WIDTH,
    count_into_bins,
    fewest_bits,
)
from fastroc._kernels.intrinsics import LOOK_AHEAD
from fastroc._kernels.ranks import LAST_KEY
from fastroc._types import Counts, Keys

MAX_SPANS = 8
"""Each span of rows has a table to fill, drain and merge, so a few long spans are best."""
ROWS_PER_BIN = 64
"""A span needs so many rows for each bin before its table pays for itself."""
SAMPLED_PER_BIN = 3
"""A sample of this size usually finds the final shift, so that no table has to start again."""


class Bins(NamedTuple):
    """Rows counted by their key's bits above `shift`. Bins are occupied, and in order of key."""

    shift: int
    low: Keys
    high: Keys
    positives: Counts
    negatives: Counts


def least_shift(sorted_keys: Keys, max_bins: int) -> int:
    """Return the fewest low bits to drop so that the keys fill at most `max_bins` bins."""
    return fewest_bits(sorted_keys, min(max_bins, LAST_KEY), np.zeros(65, np.int64))


def sorted_order(keys: Keys) -> tuple[Keys, Keys]:
    """Return keys in order, and where each came from."""
    segments = Segments(keys.copy(), np.arange(len(keys)), np.array([0, len(keys)]))
    sort_in_place(segments, Scratch())
    return segments.keys, segments.tags


def combine_bins(parts: list[Bins], max_bins: int) -> Bins:
    """Add bins, in any order, at the finest shift that all can reach and that fits `max_bins`."""
    shifts, lows, *others = zip(*parts, strict=True)
    low, order = sorted_order(np.concatenate(lows))
    high, positives, negatives = (np.concatenate(column)[order] for column in others)
    shift = max(*shifts, least_shift(low, max_bins))
    if not len(low):
        return Bins(shift, low, high, positives, negatives)
    numbers = low >> shift
    firsts = np.flatnonzero(np.concatenate([[True], numbers[1:] != numbers[:-1]]))
    return Bins(
        shift,
        low[firsts],
        np.maximum.reduceat(high, firsts),
        np.add.reduceat(positives, firsts),
        np.add.reduceat(negatives, firsts),
    )


class _Table:
    """The hash table that `count_into_bins` fills."""

    def __init__(self, rows: Rows, capacity: int, shift: int) -> None:
        self.shift = shift
        self._rows = rows
        self._room = capacity
        slots = 1 << (capacity + capacity // 2).bit_length()
        width = WIDTH if rows.weights is None else WIDTH + ERRORS
        self._words = np.zeros((slots, width), np.int64)
        self._words[:, LOW], self._words[:, HIGH] = LAST_KEY, ~LAST_KEY
        self._counts = self._words.view(rows.count_type)

    def count(self, span: slice, scratch: Scratch, stopped: list[bool]) -> int:
        """Count a span's rows until the table is full, and return the first that was left out."""
        rows = self._rows
        for block in blocks_of(span.stop, BLOCK_ROWS, span.start):
            keys = rows.keys(block, scratch)
            weights = None if rows.weights is None else rows.weights[block]
            done, self._room = count_into_bins(
                keys,
                rows.positive[block],
                weights,
                self.shift,
                self._room,
                scratch.take("slots", len(keys) + LOOK_AHEAD, np.uint32),
                self._words,
                self._counts,
            )
            scratch.check_in()
            if done < len(keys) or stopped:
                return int(block.start + done)
        return int(span.stop)

    def drain(self) -> Bins:
        """Return the bins, in no order."""
        words = self._words[self._words[:, LOW] <= self._words[:, HIGH]]
        counts = words.view(self._rows.count_type)
        totals = [counts[:, word::ERRORS].sum(axis=1) for word in (POSITIVES, NEGATIVES)]
        return Bins(self.shift, words[:, LOW], words[:, HIGH], *totals)


def _spans(row_count: int, max_bins: int) -> list[slice]:
    worthwhile = row_count // max(ROWS_PER_BIN * max_bins, 2 * BLOCK_ROWS)
    count = 1 << (min(max(worthwhile, 1), MAX_SPANS).bit_length() - 1)
    return blocks_of(row_count, max(-(-row_count // count), 1))


def count_distinct(rows: Rows, limit: int, team: Team) -> Bins | None:
    """Count the rows by key, or give up as soon as a span has more than `limit` distinct ones."""
    overflowed: list[bool] = []

    def count_span(span: slice, scratch: Scratch) -> Bins:
        table = _Table(rows, limit, 0)
        if table.count(span, scratch, overflowed) < span.stop:
            overflowed.append(True)
        return table.drain()

    parts = team.map(count_span, _spans(rows.size, limit))
    return None if overflowed else combine_bins(parts, MAX_SPANS * limit)


def _shift_of_sample(rows: Rows, max_bins: int) -> int:
    """Return the shift that some of the rows need. All of them need at least that."""
    step = rows.size // (SAMPLED_PER_BIN * max_bins)
    if step < 2:
        return 0
    scratch = Scratch()
    sample = rows.keys(slice(None, None, step), scratch).copy()
    sort_in_place(Segments(sample, None, np.array([0, len(sample)])), scratch)
    return least_shift(sample, max_bins)


def count_coarsely(rows: Rows, max_bins: int) -> Bins:
    """Count the rows into at most `max_bins` bins, as fine as those can be."""
    team = Team(rows.size)
    shift = _shift_of_sample(rows, max_bins)
    # With room to spare, a full table shows how much coarser the bins must get.
    capacity = min(max_bins + max_bins // 4 + 16, rows.size)

    def count_span(span: slice, scratch: Scratch) -> list[Bins]:
        parts: list[Bins] = []
        while True:
            table = _Table(rows, capacity, parts[0].shift if parts else shift)
            span = slice(table.count(span, scratch, []), span.stop)
            parts.append(table.drain())
            if span.start == span.stop:
                return parts
            parts = [combine_bins(parts, max_bins)]

    spans = _spans(rows.size, max_bins) or [slice(0, 0)]
    return combine_bins([part for parts in team.map(count_span, spans) for part in parts], max_bins)
