"""The input that all inference shares: unweighted rows, which may come in clusters."""

from typing import Any

import numpy as np

from fastroc._engine.columns import read_columns
from fastroc._engine.groups import Groups, read_groups
from fastroc._engine.labels import read_labels
from fastroc._engine.rows import Rows
from fastroc._errors import undefined, warn
from fastroc._inputs.arguments import Direction
from fastroc._inputs.scores import read_scores
from fastroc._types import Mask

ENOUGH_CLUSTERS = 20
"""With five clusters, a 95% interval covered only 87%."""


def read_sample(
    y_true: Any, clusters: Any, pos_label: Any, direction: Direction, nan_policy: str, **scores: Any
) -> tuple[list[Rows], Groups | None]:
    """Return the rows of each column of scores, and their clusters. All lose the same rows."""
    keys = {} if clusters is None else {"clusters": clusters}
    truth, *columns = read_columns(nan_policy, y_true=y_true, **scores, **keys)
    groups = read_groups(columns.pop()) if keys else None
    positive = read_labels(truth, pos_label)
    return [Rows(positive, read_scores(column, direction)) for column in columns], groups


def count_clusters(positive: Mask, clusters: Groups) -> tuple[int, int] | None:
    """Return how many clusters hold a negative and a positive, or None if too few. Warn of few."""
    occupied = np.zeros((2, clusters.total), bool)
    occupied[(positive != 0).view(np.uint8), clusters.codes] = True
    with_negatives, with_positives = occupied.sum(axis=1).tolist()
    found = f"positives lie in {with_positives} clusters and negatives in {with_negatives}"
    if min(with_negatives, with_positives) < 2:
        undefined("The interval", f"{found}, and it takes at least two of each")
        return None
    if min(with_negatives, with_positives) < ENOUGH_CLUSTERS:
        warn(f"The interval may be too narrow: {found}, and it takes {ENOUGH_CLUSTERS} to be sure.")
    return with_negatives, with_positives
