"""The three public functions."""

from typing import Any, cast

import fastroc
from fastroc._errors import absent_class, undefined
from fastroc._inputs.arguments import Direction, NanPolicy
from fastroc.dask._ranges import count_pairs
from fastroc.dask._shards import run, tree


def _add_up(summaries: list[Any]) -> Any:
    return tree(fastroc.merge, summaries)


def confusion(
    y_true: Any,
    y_pred: Any,
    *,
    threshold: float | None = None,
    sample_weight: Any = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> fastroc.Confusion:
    """Count true and false positives and negatives, chunk by chunk.

    Parameters
    ----------
    y_true, y_pred, sample_weight : Dask array or series
        Rows are matched by position. Chunks may differ, and their lengths may be unknown.
    threshold, pos_label, direction, nan_policy
        As for `fastroc.confusion`.

    Returns
    -------
    Confusion

    Examples
    --------
    >>> import dask.array as da, fastroc.dask
    >>> scores = da.arange(100, chunks=30)
    >>> fastroc.dask.confusion(scores >= 90, scores, threshold=80)
    Confusion(tp=10, fp=10, fn=0, tn=80)
    """
    columns = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight}
    options = _options(pos_label, direction, nan_policy, threshold=threshold)
    return cast(fastroc.Confusion, run(fastroc.confusion, columns, options, _add_up))


def sketch(
    y_true: Any,
    y_score: Any,
    *,
    max_bins: int = 65536,
    sample_weight: Any = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> fastroc.Sketch:
    """Summarise scored rows in constant memory, chunk by chunk.

    Parameters
    ----------
    y_true, y_score, sample_weight : Dask array or series
        As for `confusion`.
    max_bins, pos_label, direction, nan_policy
        As for `fastroc.sketch`.

    Returns
    -------
    Sketch

    Examples
    --------
    >>> import dask.array as da, fastroc.dask
    >>> scores = da.arange(100, chunks=30)
    >>> fastroc.dask.sketch(scores % 2, scores).auc_bounds()
    (0.51, 0.51)
    """
    columns = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight}
    options = _options(pos_label, direction, nan_policy, max_bins=max_bins)
    return cast(fastroc.Sketch, run(fastroc.sketch, columns, options, _add_up))


def roc_auc(
    y_true: Any,
    y_score: Any,
    *,
    sample_weight: Any = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> float:
    """Return the exact AUC. Without weights it equals `fastroc.roc_auc` bit for bit.

    No task holds all the rows. Between tasks the cluster holds 24 bytes for each distinct score of
    each chunk, which the distributed scheduler can spill to disk.

    Parameters
    ----------
    y_true, y_score, sample_weight : Dask array or series
        As for `confusion`.
    pos_label, direction, nan_policy
        As for `fastroc.roc_auc`.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da, fastroc.dask
    >>> scores = da.arange(100, chunks=30)
    >>> fastroc.dask.roc_auc(scores % 2, scores)
    0.51
    """
    columns = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight}
    options = _options(pos_label, direction, nan_policy)
    positives, negatives, ordered = run(fastroc.sweep, columns, options, count_pairs)
    if reason := absent_class(positives, negatives):
        return undefined("AUC", reason)
    return float(ordered / (positives * negatives))


def _options(pos_label: object, direction: str, nan_policy: str, **own: Any) -> dict[str, Any]:
    return {"pos_label": pos_label, "direction": direction, "nan_policy": nan_policy, **own}
