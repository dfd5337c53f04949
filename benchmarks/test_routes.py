"""The route that a call takes, against each of the routes that it could take."""

from functools import partial

import pytest

import fastroc
from fastroc._algorithms.ranking.routes import Route, curve_by
from fastroc._algorithms.tables.areas import mean_precision
from fastroc._inputs.scored_rows import read_rows
from tests.distributions import standard


def average_precision_by(route, y, s):
    rows = read_rows(y, s, None, None, "higher", "raise")
    return mean_precision(*curve_by(route, rows, True, rows.count_positives()))


@pytest.mark.parametrize("size", [10_000, 300_000, 1_000_000, 10_000_000])
@pytest.mark.parametrize("swapped", [False, True])  # Just over half positives, and just under.
def test_average_precision_on_balanced_classes(size, swapped, sized, race):
    y, s = standard(sized(size), 0.5)
    y = ~y if swapped else y
    work = "average_precision, 50% positive"
    ours, *others = race.cost(
        f"{work}, {size:,} rows, {y.sum():,} positives",
        partial(fastroc.average_precision, y, s),
        {
            f"its {route.name.lower()}": partial(average_precision_by, route, y, s)
            for route in Route
        },
        target=1.05,
        rounds=30 if size < 10_000_000 else 12,
        repeats=min(max(10**7 // size, 1), 5),
        worst_of=work,
    )
    assert others == [ours] * len(Route)
