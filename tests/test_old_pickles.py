"""Results that the first release pickled name modules that have since moved."""

import pickle
from pathlib import Path

import fastroc

FIXTURE = Path(__file__).parent / "fixtures" / "first-release.pickle"


def test_the_first_releases_functions_and_results_unpickle():
    functions, results = pickle.loads(FIXTURE.read_bytes())
    assert len(functions) == 29
    assert all(function is getattr(fastroc, name) for name, function in functions.items())
    rows = [0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6]
    table = fastroc.sweep(*rows)
    assert results == [
        table,
        table.at(threshold=3),
        fastroc.convex_hull(table),
        fastroc.sketch(*rows, max_bins=2),
        fastroc.sketch(*rows, max_bins=2).to_sweep(),
        fastroc.auc_by_group(*rows, [7] * 6),
        fastroc.compare_sweeps(table, table),
    ]
