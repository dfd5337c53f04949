"""One pass over a log: the rows within reach of an event, and the score of each quiet block.

The labels are read 64 at a time, and their changes give the events. A walk over the events then
cuts the rows into stretches, quiet and watched in turn, where a watched row is one in some reach.
That fixes where every result belongs before a score is read, so threads can take any rows. The
pass keeps the least key of each quiet block, and a copy of the watched rows' keys. The definitions
are fastroc's own, and are in docs/events.md.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.keys import LAST_KEY, Coding, key_of
from fastroc._algorithms.rows import Rows
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import bit_length, pack_mask
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Bits, Indices, Keys, Mask, Out


class Timeline(NamedTuple):
    """The rows in an order that keeps each series together, and in its own order."""

    order: Indices | None
    """The row at each position, or None if the rows need not move."""
    ends: Indices
    """The position at which each series ends."""

    @classmethod
    def of(cls, size: int, series: Groups | None) -> "Timeline":
        """Return the timeline of so many rows, which are one series unless `series` is given."""
        if series is None or series.total < 2:
            return cls(None, np.array([size], np.int64))
        changes = series.codes[1:] != series.codes[:-1]
        if np.count_nonzero(changes) < series.total:
            return cls(None, np.append(np.flatnonzero(changes) + 1, size))
        # NumPy sorts integers of one or two bytes in linear time.
        codes = series.codes.astype(np.min_scalar_type(series.total - 1))
        return cls(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())

    def rows_at(self, positions: Indices) -> Indices:
        """Return the rows at some positions."""
        return positions if self.order is None else self.order[positions]


class Reaches(NamedTuple):
    """Each event's rows and reach, as indices among the watched rows. Stops are exclusive."""

    start: Indices
    reach_start: Indices
    reach_stop: Indices


class Scan(NamedTuple):
    """What the pass over a log keeps. Events are in the order of the timeline."""

    start: Indices
    """The position of each event in the timeline."""
    stop: Indices
    reaches: Reaches
    watched: Keys
    quiet: Keys
    """The least key of each quiet block."""


class _Stretches(NamedTuple):
    """Pairs of a quiet stretch and a watched one, and then the end. A stretch may be empty."""

    quiet_start: Indices
    watched_start: Indices
    quiet_before: Indices
    """The quiet blocks ahead of the pair."""
    watched_before: Indices
    """The watched rows ahead of the pair."""


def scan_log(rows: Rows, timeline: Timeline, quiet_rows: int, tolerance: int) -> Scan:
    """Find the events, and read the scores once. A quiet block has up to `quiet_rows` rows."""
    quiet_rows, tolerance = min(quiet_rows, rows.size + 1), min(tolerance, rows.size)
    start, stop = _find_events(rows.positive, timeline)
    reaches = Reaches(*np.empty((3, len(start)), np.int64))
    stretches = _Stretches(*np.empty((4, len(start) + len(timeline.ends) + 1), np.int64))
    cut_stretches(start, stop, timeline.ends, quiet_rows, tolerance, *reaches, *stretches)
    quiet = np.empty(stretches.quiet_before[-1], np.int64)
    watched = np.empty(stretches.watched_before[-1], np.int64)

    def read(block: slice, _: Buffers) -> tuple[int, int]:
        bits = rows.scores.bits(block if timeline.order is None else timeline.order[block])
        all_numbers, shared_block, least = read_stretches(
            bits, rows.scores.type.coding, block.start, quiet_rows, *stretches, quiet, watched
        )
        if not all_numbers:
            rows.scores.column.refuse_nan()
        return shared_block, least

    team = Team(rows.size, Pace.CHECKING_ROWS)
    for shared_block, least in team.map(read, blocks_of(rows.size, SCAN_ROWS)):
        if shared_block >= 0:
            quiet[shared_block] = min(quiet[shared_block], least)
    return Scan(start, stop, reaches, watched, quiet)


def _find_events(positive: Mask, timeline: Timeline) -> tuple[Indices, Indices]:
    """Return where each run of positives starts and stops, with runs cut at the end of a series."""
    size, found, inside = len(positive), [], False
    room = np.empty(min(size, SCAN_ROWS), np.int64)
    for block in blocks_of(size, SCAN_ROWS):
        labels = positive[block if timeline.order is None else timeline.order[block]]
        count = find_changes(labels, inside, block.start, room)
        found.append(room[:count].copy())
        inside ^= count % 2 == 1
    edges = np.concatenate([*found, np.full(int(inside), size, np.int64)])
    edges_before = np.searchsorted(edges, timeline.ends)
    crossed = (edges_before % 2 == 1) & (edges_before == edges.searchsorted(timeline.ends, "right"))
    if crossed.any():
        edges = np.insert(edges, edges_before[crossed].repeat(2), timeline.ends[crossed].repeat(2))
    return edges[::2].copy(), edges[1::2].copy()


@kernel
def find_changes(positive: Mask, previous: bool, origin: int, changes: Out[Indices]) -> int:
    """Write the rows, counted from `origin`, whose label differs from the one before.

    Return how many there are. `previous` is the label ahead of the first.
    """
    count, one, in_words = np.uint64(0), np.uint64(1), len(positive) & ~63
    last = np.uint64(previous)
    for start in range(0, in_words, 64):
        labels = pack_mask(positive, start)
        word, last = labels ^ ((labels << one) | last), labels >> np.uint64(63)
        while word:
            rest = word & (word - one)
            changes[count] = origin + start + bit_length(word ^ rest) - 1
            word, count = rest, count + one
    for row in range(in_words, len(positive)):
        if np.uint64(positive[row] != 0) != last:
            changes[count] = origin + row
            last, count = last ^ one, count + one
    return int(np.int64(count))


@kernel
def cut_stretches(
    start: Indices,
    stop: Indices,
    series_ends: Indices,
    quiet_rows: int,
    tolerance: int,
    own_start: Out[Indices],
    reach_start: Out[Indices],
    reach_stop: Out[Indices],
    quiet_start: Out[Indices],
    watched_start: Out[Indices],
    quiet_before: Out[Indices],
    watched_before: Out[Indices],
) -> None:
    """Write `Reaches`, and `_Stretches` with a pair for each event and each end of a series."""
    event = series = series_start = row = blocks = watched = 0
    for pair in range(len(quiet_start)):
        quiet_start[pair], quiet_before[pair], watched_before[pair] = row, blocks, watched
        end = series_ends[series] if series < len(series_ends) else row
        if event < len(start) and start[event] < end:
            low = max(start[event] - tolerance, series_start)
            high = min(stop[event] + tolerance, end)
            quiet_stop = max(low, row)  # The last reach may have taken some of this one's rows.
            watched += high - quiet_stop
            own_start[event] = watched - (high - start[event])
            reach_start[event], reach_stop[event] = watched - (high - low), watched
            event += 1
        else:
            quiet_stop = high = series_start = end
            series += 1
        watched_start[pair] = quiet_stop
        blocks += (quiet_stop - row + quiet_rows - 1) // quiet_rows
        row = high


@kernel
def read_stretches(
    bits: Bits,
    coding: Coding,
    origin: int,
    quiet_rows: int,
    quiet_start: Indices,
    watched_start: Indices,
    quiet_before: Indices,
    watched_before: Indices,
    quiet: Out[Keys],
    watched: Out[Keys],
) -> tuple[bool, int, int]:
    """Write the keys of the watched rows from `origin` on, and the least key of each quiet block.

    Return whether all scores were numbers. A quiet block that starts before `origin` is another
    call's to write, so also return its index, or else -1, and its least key here.
    """
    greatest, shared_block, shared_least = 0, -1, LAST_KEY
    pair, high = 0, len(quiet_start) - 1
    while high - pair > 1:
        middle = (pair + high) // 2
        pair, high = (middle, high) if quiet_start[middle] <= origin else (pair, middle)
    skipped = (origin - quiet_start[pair]) // quiet_rows
    while quiet_start[pair] - origin < len(bits):
        block = quiet_before[pair] + skipped
        row = quiet_start[pair] + skipped * quiet_rows - origin
        quiet_stop = min(watched_start[pair] - origin, len(bits))
        while max(row, 0) < quiet_stop:
            least = LAST_KEY
            for i in range(np.uint64(max(row, 0)), np.uint64(min(row + quiet_rows, quiet_stop))):
                greatest = max(greatest, bits[i] & coding.magnitude)
                least = min(least, key_of(bits[i], coding))
            if row < 0:
                shared_block, shared_least = block, least
            else:
                quiet[block] = least
            row, block = row + quiet_rows, block + 1
        shift = watched_before[pair] - (watched_start[pair] - origin)
        for row in range(max(quiet_stop, 0), min(quiet_start[pair + 1] - origin, len(bits))):
            own = bits[np.uint64(row)]
            greatest = max(greatest, own & coding.magnitude)
            watched[np.uint64(row + shift)] = key_of(own, coding)
        pair, skipped = pair + 1, 0
    return greatest <= coding.infinity, shared_block, shared_least
