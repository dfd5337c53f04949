"""The paired test of a candidate against a baseline, over all rows and in each group."""

from typing import Any

import numpy as np

import fastroc
from fastroc import Sweep
from fastroc._errors import silenced, warn
from fastroc.cli._exits import collecting, tell
from fastroc.cli._measuring.gates import Gate
from fastroc.cli._measuring.incidents import Incidents, compare_incidents, ready_for_events
from fastroc.cli._measuring.resampled import SEED
from fastroc.cli._measuring.results import FORMAT, Json, group_name, why_undefined
from fastroc.cli._measuring.samples import (
    ALL_ROWS,
    Sample,
    class_sizes,
    named_groups,
    rows_by_group,
    usable_rows,
)
from fastroc.cli._options.commands import Compare
from fastroc.cli._options.plan import Plan
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.meanings import Batch


def compare_scores(batches: Batches, options: Compare, gate: Gate, cautions: list[str]) -> Json:
    """Return the JSON of `compare` with the gate's verdicts, and add any warnings to `cautions`."""
    batch, plan = batches.joined(), batches.plan
    if options.events:
        batch = ready_for_events(batch, options)
    _, omitted = usable_rows(batch, list(batch.detectors.values()), ALL_ROWS)
    if any(omitted):
        tell("omitted {:,} positives, {:,} negatives and {:,} unlabelled rows.".format(*omitted))
    with collecting(cautions):
        document = {"format": FORMAT, **_compare(batch, plan, ALL_ROWS, options)}
    del document["positives"], document["negatives"], document["undefined"]
    document["passed"] = gate.judge_drop(document, options, [])
    if options.by:
        document["groups"], rows_of = [], dict(rows_by_group(batch))
        for number, group in named_groups(options.by, batches.meanings.groups.shown()):
            with collecting(cautions, f"{group_name(group)}: "):
                found = {"group": group, **_compare(batch, plan, rows_of[number], options)}
            found["passed"] = gate.judge_drop(found, options, _dead(batch, rows_of[number]))
            if found["passed"] is False:
                document["passed"] = False
            document["groups"].append(found)
    return document


def _dead(batch: Batch, rows: Any) -> list[str]:
    """Return the detectors that have no score in some rows, if those hold both classes."""
    dead = [name for name, scores in batch.detectors.items() if scores.missing[rows].all()]
    return dead if dead and all(class_sizes(batch._replace(weight=None), rows)) else []


def _compare(batch: Batch, plan: Plan, rows: Any, options: Compare) -> Json:
    names = (list(plan.scores) * 2)[:2]  # They are one if they were typed alike.
    kept, omitted = usable_rows(batch, list(batch.detectors.values()), rows)
    negatives, positives = class_sizes(batch, kept)
    baseline, candidate = (Sample.of(batch, plan, name, kept) for name in names)
    found: Json = {"positives": positives, "negatives": negatives}
    found |= _paired_test(baseline, candidate, options)
    found["undefined"] = why_undefined(found, omitted)
    if options.events:
        pair = [Incidents(batch, plan, name, rows, options) for name in names]
        found["events"] = compare_incidents(*pair)
        for name, incidents in zip(names, pair, strict=True):
            for note in incidents.notes():
                warn(f"{name}: {note}")
    return found


def _paired_test(baseline: Sample, candidate: Sample, options: Compare) -> Json:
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
