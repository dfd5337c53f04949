"""From the arguments of a ranking metric to checked rows."""

from typing import Any

import numpy as np

from fastroc._algorithms.checked import Column, Groups
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import Scores, score_type
from fastroc._inputs.groups import read_groups
from fastroc._inputs.labels import read_labels
from fastroc._inputs.scores import read_scores
from fastroc._inputs.weights import read_weighted
from fastroc._types import Direction

_BOOLEAN, _FLOATS = np.dtype(bool), (np.dtype(np.float64), np.dtype(np.float32))
_PLAIN_OPTIONS = ("higher", "raise"), ("lower", "raise")


def read_rows(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    pos_label: Any,
    direction: Direction,
    nan_policy: str,
) -> Rows:
    """Check the arguments that every ranking metric takes."""
    # Two plain arrays need no conversion, and small calls have no time to find that out slowly.
    if (
        type(y_true) is type(y_score) is np.ndarray
        and sample_weight is pos_label is None
        and (y_true.dtype, y_true.strides, y_true.shape) == (_BOOLEAN, (1,), y_score.shape)
        and y_score.dtype in _FLOATS
        and type(direction) is type(nan_policy) is str
        and (direction, nan_policy) in _PLAIN_OPTIONS
    ):
        scores = Scores(Column("y_score", y_score), score_type(y_score.dtype, direction))
        return Rows(y_true.view(np.uint8), scores)
    columns = {"y_true": y_true, "y_score": y_score}
    return read_models(columns, sample_weight, pos_label, direction, nan_policy)[0][0]


def read_models(
    columns: dict[str, Any],
    sample_weight: Any,
    pos_label: Any,
    direction: Direction,
    nan_policy: str,
    **group_keys: Any,
) -> tuple[list[Rows], Groups | None]:
    """Return the rows of each model, and their groups. A row that is dropped is dropped for all.

    `columns` maps the arguments' names to the labels and then to each model's scores. `group_keys`
    is at most one argument more, such as ``clusters=``, and may be None.
    """
    given = {name: keys for name, keys in group_keys.items() if keys is not None}
    (truth, *others), weights = read_weighted(nan_policy, sample_weight, **columns, **given)
    keys = others.pop() if given else None
    positive = read_labels(truth, pos_label)
    models = [Rows(positive, read_scores(column, direction), weights) for column in others]
    return models, keys and read_groups(keys)
