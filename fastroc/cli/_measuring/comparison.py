"""The paired test of a candidate against a baseline."""

import math
from typing import Any

import numpy as np

import fastroc
from fastroc import Sweep
from fastroc._errors import silenced
from fastroc.cli._exits import tell
from fastroc.cli._measuring.resampled import SEED
from fastroc.cli._measuring.results import FORMAT, Json
from fastroc.cli._measuring.samples import usable_rows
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
    pair = batch.label.values[rows], scores[0], scores[-1]
    clusters = None if batch.cluster is None else batch.cluster.values[rows]
    weights = None if batch.weight is None else batch.weight.values[rows]
    # DeLong's test has no weights, so with them the bootstrap gives the difference of AUCs too.
    statistics = {"average_precision_difference": Sweep.average_precision}
    if weights is None:
        test = fastroc.compare_auc(*pair, clusters=clusters)
        found = vars(test) | {"difference": vars(test.difference)}
    else:
        with silenced():
            a, b = (fastroc.roc_auc(pair[0], s, sample_weight=weights) for s in pair[1:])
        found = {"auc_a": a, "auc_b": b, "difference": None, "z": None, "p_value": None}
        statistics["difference"] = Sweep.auc
    if options.bootstrap:
        differences = fastroc.bootstrap_difference(
            *pair,
            statistics,
            n_resamples=options.bootstrap,
            clusters=clusters,
            sample_weight=weights,
            rng=SEED,
        )
        found |= {name: vars(interval) for name, interval in differences.items()}
    drop, max_drop = found["difference"]["estimate"], options.max_drop
    passed = max_drop is None or (None if math.isnan(drop) else drop <= max_drop)
    return {"format": FORMAT, **found, "passed": passed}


def _rising(scores: Any, direction: str) -> Any:
    """Return the scores, reversed without rounding if the lower ones point to a positive."""
    if direction == "higher":
        return scores
    return np.negative(scores) if scores.dtype.kind == "f" else np.invert(scores)
