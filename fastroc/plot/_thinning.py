"""Choosing the few thousand points of a long curve that draw the same picture."""

import itertools

import numpy as np

from fastroc._types import Counts, Floats, Indices

LEVELS = 2048
"""Steps along an axis: finer than the pixels of any ordinary figure."""


def _rows_at_levels(counts: Counts) -> Indices:
    """Return the rows on both sides of each level, on a linear axis and on a logarithmic one."""
    least = counts[np.searchsorted(counts, 0, "right") % len(counts)] or 1
    levels = np.append(
        np.linspace(0, counts[-1], LEVELS), np.geomspace(least, counts[-1] or 1, LEVELS)
    )
    rows = np.searchsorted(counts, levels.astype(counts.dtype))
    return np.concatenate([[0, len(counts) - 1], rows - 1, rows]).clip(0, len(counts) - 1)


def rising_rows(*axes: Counts) -> Indices:
    """Return the rows to draw of a curve that never falls along any axis."""
    if len(axes[0]) <= LEVELS:
        return np.arange(len(axes[0]))
    return np.unique(np.concatenate([_rows_at_levels(counts) for counts in axes]))


def jagged_rows(along: Counts, heights: Floats) -> Indices:
    """Return the rows to draw of a curve that goes up and down, with its peaks and troughs."""
    rows = rising_rows(along)
    extremes = [
        start + find(heights[start:stop])
        for start, stop in itertools.pairwise(rows.tolist())
        for find in (np.argmin, np.argmax)
    ]
    return np.union1d(rows, np.array(extremes, np.int64))
