"""The one pass over a log's scores. It keeps the watched rows, and the least key of each block.

A watched row is one in some event's reach. Where every result belongs is known before a score is
read, so threads can take any rows. Rows without a score are first taken out of every range.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.events.peaks import least_in_reach
from fastroc._algorithms.events.reaches import Ranges, Ruler, find_events, find_quiet_blocks
from fastroc._algorithms.events.timeline import Timeline
from fastroc._algorithms.keys import LAST_KEY, Coding, key_of
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import Scores
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Bits, Indices, Keys, Out

_UNCHANGED = Coding(0, 0, 0)
_NO_RANGES = Ranges(np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Watched:
    """The watched rows that have a score: all that the delays at any threshold need."""

    keys: Keys
    ticks: Array | None
    """The time of each, or None if its index will do."""
    reaches: Ranges
    """Each event's reach, as indices among these rows."""
    onsets: Array
    """The time at which each event starts."""

    def of_events(self, chosen: Indices) -> "Watched":
        """Return the same with the events in another order."""
        return Watched(self.keys, self.ticks, self.reaches.at(chosen), self.onsets[chosen])

    def delays(self, last_key: int | None) -> tuple[Array, Array]:
        """Return which events have a key up to `last_key`, and the ticks to the first of each."""
        flags = np.flatnonzero(False if last_key is None else self.keys <= last_key)
        first = np.append(flags, len(self.keys))[flags.searchsorted(self.reaches.start)]
        caught = first < self.reaches.stop
        flagged_at = first[caught] if self.ticks is None else self.ticks[first[caught]]
        return caught, flagged_at - self.onsets[caught]

    def _in_one_order(self) -> list[Array]:
        """Return the keys and their delays, ordered by event, time and key."""
        rows, by_stop = np.arange(len(self.keys)), np.lexsort(self.reaches)
        event = by_stop[self.reaches.stop[by_stop].searchsorted(rows, "right")]
        delays = (rows if self.ticks is None else self.ticks) - self.onsets[event]
        order = np.lexsort((self.keys, delays, event))
        return [self.reaches.sizes(), self.keys[order], delays[order]]

    def __eq__(self, other: object) -> bool:
        # The order of the series, and of the rows of a moment, is whatever the caller's was.
        if not isinstance(other, Watched):
            return NotImplemented
        return all(map(np.array_equal, self._in_one_order(), other._in_one_order()))

    def __hash__(self) -> int:
        return len(self.keys)


class Scan(NamedTuple):
    """What is kept of a log. Events are in the order of the timeline."""

    events: Ranges
    watched: Watched
    peaks: Keys
    """The least key in each reach. It means nothing if the reach has no score."""
    quiet: Keys
    """The least key of each quiet block that has a score."""
    quiet_sizes: Indices


def scan_log(rows: Rows, scored: Array | None, timeline: Timeline, ruler: Ruler) -> Scan:
    """Find the events and quiet blocks, and read the scores of the rows that `scored` marks."""
    events, reaches = find_events(rows.positive, timeline, ruler)
    quiet, ticks = find_quiet_blocks(reaches, timeline, ruler), timeline.ticks
    onsets = events.start if ticks is None else ticks[events.start]
    if scored is not None:
        positions = np.flatnonzero(timeline.arranged(scored))
        reaches, quiet = (Ranges(*map(positions.searchsorted, each)) for each in (reaches, quiet))
        quiet = quiet.at(quiet.sizes() > 0)
        ticks = positions if ticks is None else ticks[positions]
        timeline = Timeline(timeline.rows_at(positions), np.array([len(positions)]), ticks)
    watched, quiet_keys = read_scores_in(reaches, quiet, onsets, rows.scores, timeline)
    return Scan(
        events, watched, least_in_reach(watched.keys, watched.reaches), quiet_keys, quiet.sizes()
    )


def read_scores_in(
    reaches: Ranges, quiet: Ranges | None, onsets: Array, scores: Scores, timeline: Timeline
) -> tuple[Watched, Keys]:
    """Return the rows of the reaches, and the least key of each quiet block. Refuse NaN there."""
    quiet, ticks, size = quiet or _NO_RANGES, timeline.ticks, int(timeline.ends[-1])
    # Reaches may overlap, so each is copied only from where the last one stopped.
    fresh = Ranges(np.maximum(reaches.start, np.append(0, reaches.stop[:-1])), reaches.stop)
    watched_stop = fresh.sizes().cumsum()
    shifts = watched_stop - reaches.stop
    keys = np.empty(watched_stop[-1] if len(watched_stop) else 0, np.int64)
    watched_ticks = None if ticks is None else np.empty(len(keys), ticks.dtype)

    def read(block: slice, _: Buffers) -> tuple[slice, Keys]:
        bits, coding = scores.bits(timeline.rows_in(block)), scores.type.coding
        in_reach, in_quiet = fresh.meeting(block), quiet.meeting(block)
        least = np.empty(in_quiet.stop - in_quiet.start, np.int64)
        copied = block.start, fresh.at(in_reach), shifts[in_reach]
        if not (
            least_in_ranges(bits, coding, block.start, quiet.at(in_quiet), least)
            and copy_ranges(bits, coding, *copied, keys)
        ):
            scores.column.refuse_nan()
        if ticks is not None and watched_ticks is not None:
            copy_ranges(
                ticks[block].view(np.int64), _UNCHANGED, *copied, watched_ticks.view(np.int64)
            )
        return in_quiet, least

    quiet_keys = np.full(len(quiet.start), LAST_KEY)
    for in_quiet, least in Team(size, Pace.CHECKING_ROWS).map(read, blocks_of(size, SCAN_ROWS)):
        np.minimum(quiet_keys[in_quiet], least, out=quiet_keys[in_quiet])
    among_watched = Ranges(reaches.start + shifts, watched_stop)
    onsets = onsets + shifts if ticks is None else onsets
    return Watched(keys, watched_ticks, among_watched, onsets), quiet_keys


@kernel
def least_in_ranges(
    bits: Bits, coding: Coding, origin: int, ranges: Ranges, least: Out[Keys]
) -> bool:
    """Write each range's least key among `bits`, which start at position `origin`.

    Tell whether all its scores were numbers.
    """
    greatest = 0
    for each in range(len(least)):
        start, stop = max(ranges.start[each] - origin, 0), ranges.stop[each] - origin
        key = LAST_KEY
        for i in range(np.uint64(start), np.uint64(min(stop, len(bits)))):
            greatest = max(greatest, bits[i] & coding.magnitude)
            key = min(key, key_of(bits[i], coding))
        least[each] = key
    return greatest <= coding.infinity


@kernel
def copy_ranges(
    bits: Bits, coding: Coding, origin: int, ranges: Ranges, shifts: Indices, keys: Out[Keys]
) -> bool:
    """Write the keys of the ranges among `bits`, each at its position plus its range's shift.

    `bits` start at position `origin`. Tell whether all those scores were numbers.
    """
    greatest = 0
    for each in range(len(shifts)):
        start, stop = max(ranges.start[each] - origin, 0), ranges.stop[each] - origin
        shift = origin + shifts[each]
        for i in range(start, min(stop, len(bits))):
            greatest = max(greatest, bits[np.uint64(i)] & coding.magnitude)
            keys[np.uint64(i + shift)] = key_of(bits[np.uint64(i)], coding)
    return greatest <= coding.infinity
