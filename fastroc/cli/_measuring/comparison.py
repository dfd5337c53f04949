"""The paired test of a candidate against a baseline."""

import math
from typing import Any

import numpy as np

import fastroc
from fastroc.cli._exits import tell
from fastroc.cli._measuring.results import FORMAT, Json
from fastroc.cli._measuring.tallies import usable_rows
from fastroc.cli._options.commands import Compare
from fastroc.cli._options.request import Plan
from fastroc.cli._reading.meanings import Batch


def compare_scores(batch: Batch, plan: Plan, options: Compare) -> Json:
    """Return the JSON of `compare`, from a batch that holds all rows."""
    rows, omitted = usable_rows(batch, list(batch.detectors.values()), slice(None))
    if any(omitted):
        tell("omitted {:,} positives, {:,} negatives and {:,} unlabelled rows.".format(*omitted))
    scores = [
        _rising(batch.detectors[name].values[rows], score.direction)
        for name, score in plan.scores.items()
    ]
    clusters = None if batch.cluster is None else batch.cluster.values[rows]
    test = fastroc.compare_auc(batch.label.values[rows], scores[0], scores[-1], clusters=clusters)
    drop, max_drop = test.difference.estimate, options.max_drop
    passed = max_drop is None or (None if math.isnan(drop) else drop <= max_drop)
    return {"format": FORMAT, **vars(test), "difference": vars(test.difference), "passed": passed}


def _rising(scores: Any, direction: str) -> Any:
    """Return the scores, reversed without rounding if the lower ones point to a positive."""
    if direction == "higher":
        return scores
    return np.negative(scores) if scores.dtype.kind == "f" else np.invert(scores)
