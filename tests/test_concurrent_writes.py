"""Another thread may write to the caller's arrays between any two passes over them.

The result may then be any number, or an InputError. No index may leave its array, which
`make test-bounds` checks for every kernel that these tests reach.
"""

import contextlib
import itertools

import numpy as np
import pytest

import fastroc
from fastroc._runtime import compiler

pytestmark = pytest.mark.filterwarnings("ignore::fastroc.UndefinedMetricWarning")

ROWS = np.arange(96)
LABELS, SCORES = ROWS % 3 == 0, ROWS / 96


@pytest.fixture
def write_between_kernels(monkeypatch):
    """Return a function that repeats a call, overwriting an array after each kernel in turn."""
    run_kernel = compiler._Kernel.__call__

    def repeat(call, before, after):
        """Yield what `call(array)` returns each time, unless it raises an InputError."""
        for moment in itertools.count():
            array, kernels = before.copy(), itertools.count()

            def run_and_write(kernel, *arguments, moment=moment, array=array, kernels=kernels):
                result = run_kernel(kernel, *arguments)
                if next(kernels) == moment:
                    array[:] = after
                return result

            monkeypatch.setattr(compiler._Kernel, "__call__", run_and_write)
            with contextlib.suppress(fastroc.InputError), fastroc.threads(1):
                yield call(array)
            if next(kernels) <= moment:
                return

    return repeat


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ROWS % 4, ROWS << 24),
        (ROWS % 4, -ROWS),
        (ROWS % 4 * 5, ROWS % 16),
        (ROWS % 2 << 40, ROWS << 33),
        (ROWS << 40, 7),
        (ROWS % 4 / 3, np.nan),
        ((ROWS % 4).astype("M8[s]"), (ROWS << 30).astype("M8[s]")),
        ((ROWS % 4).astype("U2"), ROWS.astype("U2")),
    ],
)
def test_keys_that_change_still_put_each_row_in_one_group(
    route, write_between_kernels, before, after
):
    def group(keys):
        areas = fastroc.auc_by_group(LABELS, SCORES, keys)
        return areas.positives + areas.negatives

    sizes = list(write_between_kernels(group, before, after))
    assert sizes
    assert all(own.sum() == len(ROWS) and own.min() > 0 for own in sizes)


@pytest.mark.parametrize("after", [0, 1, 77])
@pytest.mark.parametrize("dtype", ["?", "i1", "i8"])
def test_labels_that_change_are_still_counted_once(route, write_between_kernels, dtype, after):
    def count(labels):
        grouped = fastroc.confusion_by_group(labels, SCORES, ROWS % 4, threshold=0.5)
        whole = fastroc.confusion(labels, SCORES, threshold=0.5)
        return whole.matrix.sum(), (grouped.tp + grouped.fp + grouped.fn + grouped.tn).sum()

    assert set(write_between_kernels(count, LABELS.astype(dtype), after)) == {(96, 96)}
