"""An exact `Sweep` of more rows than memory holds, from batches that can be read twice."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from fastroc._algorithms.ranking.two_passes import FirstPass, SecondPass
from fastroc._algorithms.rows import Rows
from fastroc._errors import InputError
from fastroc._inputs.labels import ABSENT, find_classes, read_labels
from fastroc._inputs.scored_rows import read_rows
from fastroc._inputs.scores import read_scores
from fastroc._inputs.weights import read_weighted
from fastroc._summaries.sweep import Sweep
from fastroc._types import Direction, NanPolicy


def sweep_batches(
    read: Callable[[], Iterable[Sequence[ArrayLike | None]]],
    *,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Sweep:
    """Return the exact curve of any number of rows, holding only the positives.

    The first pass keeps the positives, and the second ranks the negatives among them. The result
    has a row for each distinct score of a positive, and one for each run of negatives between them,
    at the run's most lenient score. That is the curve of `sweep`, with fewer points on its lines.

    Parameters
    ----------
    read : callable
        Called twice, without arguments. Each time it returns an iterable of ``(y_true, y_score)``
        or ``(y_true, y_score, sample_weight)``, with the same rows in any order and any split.
        Batches may differ in type, and a batch without weights has weights of 1.
    pos_label, direction, nan_policy
        As for `roc_auc`.

    Returns
    -------
    Sweep
        It is `exact` but not `complete`, so it cannot be added to another.

    Raises
    ------
    InputError
        If the two passes differ, by their counts or by a checksum that ignores order.

    See Also
    --------
    sweep : A row for every distinct score, from rows in memory.
    sketch : One pass and constant memory, with a bound on the error.

    Examples
    --------
    >>> import fastroc
    >>> def read():
    ...     yield [0, 1, 0], [0.1, 0.9, 0.7]
    ...     yield [0, 1, 0], [0.6, 0.4, 0.2]
    >>> table = fastroc.sweep_batches(read)
    >>> table.auc(), table.thresholds
    (0.75, array([0.9, 0.6, 0.4, 0.1]))
    """
    if not callable(read):
        raise InputError(
            f"read is a {type(read).__name__}, but the batches are needed twice. Pass a function "
            "that returns them anew, as in sweep_batches(read) rather than sweep_batches(read())."
        )
    read_rows([], [], None, pos_label, direction, nan_policy)  # Even if no batch follows.
    reader = _Reader(read, pos_label, direction, nan_policy)
    first = FirstPass(direction)
    reader.feed(first, "")
    second = SecondPass(first.finish())
    if not reader.feed(second, " of the second pass") and any(first.census):
        raise InputError(
            "read() gave no batches the second time, as a generator does once it is used up. "
            "Make the generator, or open the file, inside read."
        )
    return Sweep._from_second_pass(second)


def require_two_labels(others: set[Any], pos_label: object) -> None:
    """Refuse several labels besides `pos_label`, which no batch need show by itself."""
    if len(others) > 1:
        raise InputError(
            f"The labels include {' and '.join(sorted(map(repr, others)))}, besides "
            f"pos_label={pos_label!r}. Pass two classes, one of them pos_label."
        )


class _Reader:
    """Turns the caller's batches into checked rows."""

    def __init__(
        self, read: Callable[[], Any], pos_label: object, direction: Direction, nan_policy: str
    ) -> None:
        self._read, self._pos_label = read, pos_label
        self._direction, self._nan_policy = direction, nan_policy
        self._other_labels: set[Any] = set()

    def feed(self, taker: FirstPass | SecondPass, which_pass: str) -> int:
        """Read all batches once, and return how many there were."""
        batches, count = self._read(), 0
        if not isinstance(batches, Iterable):
            raise InputError(
                f"read() returned a {type(batches).__name__}. "
                "Return or yield batches of (y_true, y_score)."
            )
        for batch in batches:
            try:
                taker.add(self._checked(batch))
            except InputError as error:
                raise InputError(f"In batch {count}{which_pass}: {error}") from None
            count += 1
            del batch  # Or it would stay in memory while the next is read.
        return count

    def _checked(self, batch: Any) -> Rows:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
            size = f" of {len(batch)} items" if isinstance(batch, tuple | list) else ""
            raise InputError(
                f"read() gave a {type(batch).__name__}{size}. Each batch must be a tuple "
                "(y_true, y_score) or (y_true, y_score, sample_weight)."
            )
        y_true, y_score, sample_weight = (*batch, None)[:3]
        (truth, scores), weights = read_weighted(
            self._nan_policy, sample_weight, y_true=y_true, y_score=y_score
        )
        positive = read_labels(truth, self._pos_label)
        self._other_labels |= {find_classes((truth,), self._pos_label).negative} - {ABSENT}
        require_two_labels(self._other_labels, self._pos_label)
        return Rows(positive, read_scores(scores, self._direction), weights)
