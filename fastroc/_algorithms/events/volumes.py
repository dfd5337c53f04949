"""The volumes under the ROC and precision-recall surfaces of Paparrizos et al. (2022).

The rows are ranked once. Only the watched rows, those in or near an event, depend on the window,
and each gets its step: the first threshold that flags it. The events are then widened a row at a
time. One event's credit is at least the root of a half, so a row that two events reach has full
credit. Rows that one event reaches are counted in entries, one for each distance and step. A
window then costs a pass over the entries and one over the steps, however many rows there are.
"""

import math
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.events.reaches import Ruler, find_events
from fastroc._algorithms.events.scan import read_scores_in
from fastroc._algorithms.events.timeline import Timeline
from fastroc._algorithms.keys import LAST_KEY
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import Scores, score_type
from fastroc._algorithms.tables.cumulative import tabulate
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, prefetch
from fastroc._runtime.threads import ROWS_PER_THREAD, Pace, Team, blocks_of
from fastroc._types import Array, Floats, Indices, Indices32, Keys, Out

_UNREACHED, _SETTLED = 2**32 - 1, 2**32 - 2
"""In place of a row's entry: no event has reached it yet, or its credit can grow no more."""
_SEARCHED_TOGETHER = 512
"""So many keys stay in the first-level cache while they go through a search level by level."""


class _Steps(NamedTuple):
    """The thresholds at which recall can change. Between them the ROC curve is level."""

    keys: Keys
    flagged_before: Indices
    """The rows that the previous threshold flags, be it a step or not."""
    flagged: Indices


class _Entries(NamedTuple):
    """Counts of the rows that just one event reaches, by distance and then by step."""

    ends: Indices
    """Where the entries of each distance end."""
    step: Indices32
    rows: Indices32
    of_row: Indices32
    latest_of_step: Indices


def volumes(rows: Rows, window: int, threshold_count: int | None) -> tuple[float, float]:
    """Return the mean ROC and precision-recall areas of rows that have both classes."""
    widest = window // 2
    timeline = Timeline.by_rows(rows.size, None)
    events, reaches = find_events(rows.positive, timeline, Ruler(1, widest))
    watched, _ = read_scores_in(reaches, None, events.start, rows.scores, timeline)
    steps = _choose_steps(rows, watched.keys, threshold_count)
    step_of_row, step_count = _step_of_each(watched.keys, steps.keys), len(steps.keys)
    start, stop = watched.onsets, watched.onsets + events.sizes()
    room = min(len(step_of_row), widest * step_count)
    entries = _Entries(
        np.zeros(widest + 1, np.int64),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.full(len(step_of_row), _UNREACHED, np.uint32),
        np.full(step_count, -1, np.int64),
    )
    positives, fully_credited, zones_hit = np.zeros((3, step_count), np.uint32)
    first_hit, credit = np.empty(len(start), np.uint32), np.empty(step_count)
    count_positives(start, stop, step_of_row, entries.of_row, positives, first_hit)
    areas = []
    for half in range(widest + 1):
        if half:
            widen(start, stop, half, step_of_row, *entries, fully_credited, first_hit)
        count_zones(start, stop, half, first_hit, zones_hit)
        for width in range(2 * half, min(2 * half + 1, window) + 1):
            sum_credit(width, entries.ends, entries.step, entries.rows, fully_credited, credit)
            areas.append(window_areas(rows.size, *steps[1:], positives, credit, zones_hit))
    roc, pr = (math.fsum(own) / len(own) for own in zip(*areas, strict=True))
    return roc, pr


def unscored_last(rows: Rows, scored: Array) -> Rows:
    """Return the rows with scores in the same order, and a last one for those that had none."""
    keys = rows.scores.type.to_keys(rows.scores.column.values)
    if (keys == LAST_KEY).any():
        keys = np.unique(keys, return_inverse=True)[1]
    keys[~scored] = LAST_KEY
    column = rows.scores.column._replace(values=keys)
    return Rows(rows.positive, Scores(column, score_type(keys.dtype, "lower")))


def _choose_steps(rows: Rows, watched: Keys, threshold_count: int | None) -> _Steps:
    keys, flagged, negatives = tabulate(rows)
    flagged += negatives
    if threshold_count is None:
        ordered = np.sort(watched)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        chosen = np.searchsorted(keys[:-1], distinct)
        return _Steps(distinct, flagged[chosen], flagged[chosen + 1])
    places = np.linspace(0, rows.size - 1, threshold_count).astype(np.int64)
    chosen = np.unique(np.searchsorted(flagged, places, "right") - 1)
    return _Steps(keys[chosen], np.append(0, flagged[chosen[:-1] + 1]), flagged[chosen + 1])


def _step_of_each(keys: Keys, thresholds: Keys) -> Indices32:
    steps = np.zeros(len(keys), np.uint32)
    Team(len(keys), Pace.SORTING_ROWS).map(
        lambda block, _: find_steps(keys[block], thresholds, steps[block]),
        blocks_of(len(keys), ROWS_PER_THREAD),
    )
    return steps


@kernel
def find_steps(keys: Keys, thresholds: Keys, steps: Out[Indices32]) -> None:
    """Add to `steps`, which arrives as zeros, the first threshold that flags each key."""
    for start in range(0, len(keys), _SEARCHED_TOGETHER):
        own_keys, own_steps = keys[start : start + _SEARCHED_TOGETHER], steps[start:]
        candidates = len(thresholds)
        while candidates > 1:
            half = candidates >> 1
            ahead = thresholds[half - 1 :]
            for i in range(len(own_keys)):
                own_steps[i] += half * (ahead[own_steps[i]] < own_keys[i])
            candidates -= half


@kernel
def count_positives(
    start: Indices,
    stop: Indices,
    step_of_row: Indices32,
    entry_of_row: Out[Indices32],
    positives: Out[Indices32],
    first_hit: Out[Indices32],
) -> None:
    """Count the events' own rows by step, and write the first step that hits each event."""
    for event in range(len(start)):
        first = step_of_row[start[event]]
        for row in range(start[event], stop[event]):
            positives[step_of_row[row]] += 1
            entry_of_row[row] = _SETTLED
            first = min(first, step_of_row[row])
        first_hit[event] = first


@kernel
def widen(
    start: Indices,
    stop: Indices,
    distance: int,
    step_of_row: Indices32,
    entry_ends: Out[Indices],
    entry_step: Out[Indices32],
    entry_rows: Out[Indices32],
    entry_of_row: Out[Indices32],
    latest_entry: Out[Indices],
    fully_credited: Out[Indices32],
    first_hit: Out[Indices32],
) -> None:
    """Let each event reach the two rows at `distance`, after all those that are nearer."""
    first_entry = entry_count = entry_ends[distance - 1]
    for event in range(len(start)):
        coming = min(event + LOOK_AHEAD, len(start) - 1)
        for row in (start[coming] - distance, stop[coming] - 1 + distance):
            prefetch(step_of_row, row)
            prefetch(entry_of_row, row)
        for row in (start[event] - distance, stop[event] - 1 + distance):
            if not 0 <= row < len(step_of_row):
                continue
            step, entry = step_of_row[row], entry_of_row[row]
            first_hit[event] = min(first_hit[event], step)
            if entry == _UNREACHED:
                if latest_entry[step] < first_entry:
                    entry_step[entry_count], entry_rows[entry_count] = step, 0
                    latest_entry[step] = entry_count
                    entry_count += 1
                entry_of_row[row] = latest_entry[step]
                entry_rows[latest_entry[step]] += 1
            elif entry != _SETTLED:
                entry_of_row[row] = _SETTLED
                entry_rows[entry] -= 1
                fully_credited[step] += 1
    entry_ends[distance] = entry_count


@kernel
def count_zones(
    start: Indices, stop: Indices, half: int, first_hit: Indices32, zones_hit: Out[Indices32]
) -> None:
    """Count the zones by the first step that hits them. Events are `half` rows wider each side."""
    for step in range(len(zones_hit)):
        zones_hit[step] = 0
    first = first_hit[0]
    for event in range(1, len(start)):
        apart = start[event] - stop[event - 1] >= 2 * half
        zones_hit[first] += apart
        first = first_hit[event] if apart else min(first, first_hit[event])
    zones_hit[first] += 1


@kernel
def sum_credit(
    width: int,
    entry_ends: Indices,
    entry_step: Indices32,
    entry_rows: Indices32,
    fully_credited: Indices32,
    credit: Out[Floats],
) -> None:
    """Write the credit of the negatives at each step, for a window of `width` rows."""
    for step in range(len(credit)):
        credit[step] = fully_credited[step]
    for distance in range(1, width // 2 + 1):
        each = math.sqrt(1 - distance / width)
        for entry in range(np.uint64(entry_ends[distance - 1]), np.uint64(entry_ends[distance])):
            credit[entry_step[entry]] += each * entry_rows[entry]


@kernel
def window_areas(
    size: int,
    flagged_before: Indices,
    flagged: Indices,
    positives: Indices32,
    credit: Floats,
    zones_hit: Indices32,
) -> tuple[float, float]:
    """Return the ROC and precision-recall areas of one window, from its counts at each step."""
    all_positives = all_zones = 0
    for step in range(len(flagged)):
        all_positives += positives[step]
        all_zones += zones_hit[step]
    caught = zones = 0
    roc = pr = fpr = tpr = earned = 0.0
    for step in range(len(flagged)):
        if not (positives[step] or credit[step]):
            continue
        level_until = (flagged_before[step] - caught - earned) / (size - all_positives - earned / 2)
        roc += (level_until - fpr) * tpr
        caught += positives[step]
        earned += credit[step]
        zones += zones_hit[step]
        true, due = caught + earned, all_positives + earned / 2
        next_tpr = min(true / due, 1.0) * (zones / all_zones)
        fpr = (flagged[step] - true) / (size - due)
        roc += (fpr - level_until) * (tpr + next_tpr) / 2
        pr += (next_tpr - tpr) * (true / flagged[step])
        tpr = next_tpr
    return roc + (1 - fpr), pr  # Recall is 1 from the last step on.
