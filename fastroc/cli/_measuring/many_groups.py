"""The figures of many groups at once, where a call to the library for each would take longer.

The rows are sorted by group, and within each group by score. Each group's curve is then a stretch
of one running count, and its areas and DeLong's variance are sums over that stretch.
"""

import itertools
from statistics import NormalDist
from typing import Any

import numpy as np

import fastroc
from fastroc._errors import silenced
from fastroc._inputs.arguments import Direction
from fastroc._types import Array
from fastroc.cli._exits import collecting
from fastroc.cli._measuring.results import Figures, Json

_ROW_BITS = 40
_STANDARD_ERRORS = -NormalDist().inv_cdf((1 - 0.95) / 2)
"""How far a 95% interval reaches to each side."""


def confusions_by_group(
    labels: Array, values: Array, groups: Array, **rule: Any
) -> dict[int, Json]:
    """Return the counts and rates of each group that has rows. `rule` says what is flagged."""
    with silenced():
        columns = fastroc.confusion_by_group(labels, values, groups, **rule).to_dict()
    numbers = columns.pop("keys").tolist()
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return {n: dict(zip(columns, row, strict=True)) for n, row in zip(numbers, rows, strict=True)}


def areas_by_group(
    labels: Array, scores: Array, groups: Array, direction: Direction
) -> dict[int, tuple[Figures, list[str]]]:
    """Return the figures of each group that has rows, and the cautions about its interval."""
    numbers, starts, tp, fp = _curves(labels, scores, groups, direction)
    with np.errstate(divide="ignore", invalid="ignore"):
        positives, negatives, auc, variance, precision = _sums(starts, tp, fp)
    margin = _STANDARD_ERRORS * np.sqrt(variance)
    intervals = np.clip([auc - margin, auc + margin], 0, 1).T.tolist()
    too_few = np.minimum(positives, negatives) < 2

    # The library words the cautions. It is asked about one group for each cause.
    cautions: list[list[str]] = [[] for _ in numbers]
    flat, separated = ~too_few & (variance == 0), (auc == 0) | (auc == 1)
    for alike in (too_few & ~np.isnan(auc), flat & separated, flat & ~separated):
        if alike.any():
            rows, told = groups == numbers[np.argmax(alike)], list[str]()
            with collecting(told):
                fastroc.sweep(labels[rows], scores[rows], direction=direction).auc_interval()
            for i in np.flatnonzero(alike):
                cautions[i] = told

    columns = (column.tolist() for column in (numbers, positives, negatives, auc, precision))
    return {
        number: (Figures(p, n, area, None if few else interval, None, average), own)
        for number, p, n, area, average, few, interval, own in zip(
            *columns, too_few.tolist(), intervals, cautions, strict=True
        )
    }


def _curves(
    labels: Array, scores: Array, groups: Array, direction: Direction
) -> tuple[Array, Array, Array, Array]:
    """Return the groups, where each one's curve starts, and the curves' running tp and fp."""
    # Sorting the group and the row as one integer is several times as fast as a stable argsort.
    rows = np.sort(groups.astype(np.int64) << _ROW_BITS | np.arange(len(groups)))
    owners, rows = rows >> _ROW_BITS, rows & ((1 << _ROW_BITS) - 1)
    labels, scores = labels[rows], scores[rows]
    bounds = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
    order = np.concatenate([a + scores[a:b].argsort() for a, b in itertools.pairwise(bounds)])
    order = order[::-1] if direction == "higher" else order
    labels, scores, owners = labels[order], scores[order], owners[order]

    ends_group = np.append(owners[1:] != owners[:-1], True)
    ends = np.flatnonzero(ends_group | np.append(scores[1:] != scores[:-1], True))
    tp = np.cumsum(labels, dtype=np.int64)[ends]
    # Of a run of negatives only the end matters, since they all rank alike among the positives.
    rises = np.diff(tp, prepend=0) > 0
    corners = rises | np.append(rises[1:], True) | ends_group[ends]
    ends, tp = ends[corners], tp[corners]
    owners = owners[ends]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return owners[starts], starts, tp, ends + 1 - tp


def _sums(starts: Array, tp: Array, fp: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Return each curve's positives, negatives, AUC, the AUC's variance, and average precision."""
    lengths = np.diff(starts, append=len(tp))

    def total(terms: Array) -> Array:
        return np.add.reduceat(terms, starts)

    def spread(of_groups: Array) -> Array:
        return np.repeat(of_groups, lengths)

    new_tp, new_fp = np.diff(tp, prepend=0), np.diff(fp, prepend=0)
    tp, fp = tp - spread((tp - new_tp)[starts]), fp - spread((fp - new_fp)[starts])
    positives, negatives = total(new_tp), total(new_fp)
    # Twice the rows of the other class that a row ranks correctly against, a tie counting half.
    negative_wins, positive_wins = 2 * tp - new_tp, 2 * (spread(negatives) - fp) + new_fp
    auc = total(new_fp * negative_wins) / (2 * positives * negatives)
    variance = np.zeros(len(starts))
    for new, wins, own, other in (
        (new_fp, negative_wins, negatives, positives),
        (new_tp, positive_wins, positives, negatives),
    ):
        variance += total(new * (wins / spread(2 * other) - spread(auc)) ** 2) / (own * (own - 1))
    return positives, negatives, auc, variance, total(new_tp * (tp / (tp + fp))) / positives
