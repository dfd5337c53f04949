"""The paired test of a candidate against a baseline, over all rows and in each group."""

from typing import Any

import numpy as np

import fastroc
from fastroc import Sweep
from fastroc._errors import silenced
from fastroc.cli._exits import collecting, tell
from fastroc.cli._measuring.resampled import SEED
from fastroc.cli._measuring.results import FORMAT, Json, group_name
from fastroc.cli._measuring.samples import (
    Sample,
    class_sizes,
    named_groups,
    rows_by_group,
    usable_rows,
)
from fastroc.cli._options.commands import Compare
from fastroc.cli._options.request import Plan
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.meanings import Batch


def compare_scores(batches: Batches, options: Compare, cautions: list[str]) -> Json:
    """Return the JSON of `compare` without its verdicts, and add any warnings to `cautions`."""
    batch = batches.joined()
    detectors = list(batch.detectors.values())
    kept, omitted = usable_rows(batch, detectors, slice(None))
    if any(omitted):
        tell("omitted {:,} positives, {:,} negatives and {:,} unlabelled rows.".format(*omitted))
    with collecting(cautions):
        document = {"format": FORMAT, **_paired_test(batch, batches.plan, kept, options)}
    if not options.by:
        return document
    document["groups"], rows_of = [], dict(rows_by_group(batch))
    for number, group in named_groups(options.by, batches.meanings.groups.shown()):
        kept, _ = usable_rows(batch, detectors, rows_of[number])
        negatives, positives = class_sizes(batch, kept)
        with collecting(cautions, f"{group_name(group)}: "):
            test = _paired_test(batch, batches.plan, kept, options)
        sizes = {"positives": positives, "negatives": negatives}
        document["groups"].append({"group": group, **sizes, **test})
    return document


def _paired_test(batch: Batch, plan: Plan, rows: Any, options: Compare) -> Json:
    samples = [Sample.of(batch, plan, name, rows) for name in plan.scores]
    baseline, candidate = samples[0], samples[-1]  # They are one if they were typed alike.
    labels, pair = baseline.labels, (_rising(baseline), _rising(candidate))
    clusters, weights = baseline.clusters, baseline.weights
    # The closed form has no weights, so with them the bootstrap gives the difference of AUCs too.
    statistics = {"average_precision_difference": Sweep.average_precision}
    if weights is None:
        test = fastroc.compare_auc(labels, *pair, clusters=clusters)
        found = vars(test) | {"difference": vars(test.difference)}
    else:
        with silenced():
            a, b = (fastroc.roc_auc(labels, scores, sample_weight=weights) for scores in pair)
        found = {"auc_a": a, "auc_b": b, "difference": None, "z": None, "p_value": None}
        statistics["difference"] = Sweep.auc
    if options.bootstrap:
        differences = fastroc.bootstrap_difference(
            labels,
            *pair,
            statistics,
            n_resamples=options.bootstrap,
            clusters=clusters,
            sample_weight=weights,
            rng=SEED,
        )
        found |= {name: vars(interval) for name, interval in differences.items()}
    return found


def _rising(sample: Sample) -> Any:
    """Return the scores, reversed without rounding if the lower ones point to a positive."""
    scores = sample.values
    if sample.direction == "higher":
        return scores
    return np.negative(scores) if scores.dtype.kind == "f" else np.invert(scores)
