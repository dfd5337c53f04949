"""Adding any number of summaries."""

from collections.abc import Iterable
from typing import TypeVar

from fastroc._errors import InputError
from fastroc._summaries.values import Summary

_Summary = TypeVar("_Summary", bound=Summary)


def merge(summaries: Iterable[_Summary]) -> _Summary:
    """Return the summary of all the rows behind the given summaries.

    It equals ``sum(summaries)``, but adds in a balanced tree, so that many sweeps do not take
    quadratic time. A generator is consumed one summary at a time.

    Parameters
    ----------
    summaries : iterable of Confusion, of Sweep or of Sketch
        At least one, and all of one kind and direction.

    Returns
    -------
    Confusion, Sweep or Sketch

    Examples
    --------
    >>> import fastroc
    >>> shards = [([0, 1], [0.1, 0.2]), ([0, 1], [0.8, 0.9])]
    >>> fastroc.merge(fastroc.sweep(labels, scores) for labels, scores in shards).auc()
    0.75
    """
    if not isinstance(summaries, Iterable):
        raise InputError(f"merge takes an iterable of summaries, not a {type(summaries).__name__}.")
    partial_sums: list[_Summary] = []
    for count, summary in enumerate(summaries, start=1):
        if not isinstance(summary, Summary):
            raise InputError(
                f"Item {count - 1} is a {type(summary).__name__}. "
                "Pass what confusion, sweep, sketch or load returns."
            )
        partial_sums.append(summary)
        for _ in range((count & -count).bit_length() - 1):  # Carry, as a binary counter does.
            partial_sums.append(partial_sums.pop(-2) + partial_sums.pop())
    if not partial_sums:
        raise InputError("There is nothing to merge. Pass at least one summary, even an empty one.")
    while len(partial_sums) > 1:
        partial_sums.append(partial_sums.pop(-2) + partial_sums.pop())
    return partial_sums[0]
