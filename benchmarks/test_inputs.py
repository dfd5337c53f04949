"""No slow inputs: each against the standard one, with the width of its sketch's bound."""

import pytest

import fastroc
from benchmarks.table import duration
from tests.distributions import HOSTILE, ORDINARY, standard


@pytest.fixture(scope="module")
def rows(sized):
    return standard(sized(10_000_000))


@pytest.mark.parametrize("name", [*ORDINARY, *HOSTILE])
def test_input(name, rows, race, report):
    own = (ORDINARY | HOSTILE)[name](len(rows[0]))
    times, (auc, _) = race(
        lambda: fastroc.roc_auc(*own), lambda: fastroc.roc_auc(*rows), rounds=2, repeats=5
    )
    assert auc == fastroc.sweep(*own).auc()
    limits = (4, 2) if name in ORDINARY else (None, None)
    against = f"standard {duration(times[1])}"
    report(f"input: {name}", duration(times[0]), against, times[0] / times[1], "x", *limits, True)
    if name in ORDINARY:
        low, high = fastroc.sketch(*own).auc_bounds()
        assert low <= auc <= high
        floor = 5e-5 if name == "standard" else None
        report(f"sketch half-width: {name}", "", "", (high - low) / 2, "", floor, None, True)
