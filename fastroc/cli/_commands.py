"""What each command does, once its options are parsed."""

import json
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastroc
from fastroc import Confusion, InputError, Sweep
from fastroc._inputs.arguments import non_negative, rate
from fastroc._runtime.atomic import replacing
from fastroc.cli import _tables
from fastroc.cli._batches import Batches
from fastroc.cli._exits import Exit, collecting, printable, tell
from fastroc.cli._numbers import typed_number
from fastroc.cli._paths import SUMMARIES, check_outputs, find_files, find_sources
from fastroc.cli._request import Request
from fastroc.cli._results import FORMAT, Json, Tally, hull_entries, models_of, strict
from fastroc.cli._tallying import Tallies, usable_rows

MAX_GROUPS = 100_000
MAX_SKETCHED_GROUPS = 1000
"""Each can grow a sketch of two megabytes."""
_MAX_CAUTIONS = 10
_PICTURES = ".png", ".svg", ".pdf", ".jpg", ".jpeg"


class Output(NamedTuple):
    """The options that say what to do with a report."""

    save: Path | None
    plot: Path | None
    as_json: bool
    cost_ratio: float
    prevalence: float | None

    def check(self) -> None:
        """Refuse what would fail only after all the reading."""
        non_negative("--cost-ratio", self.cost_ratio)
        if self.prevalence is not None:
            rate("--prevalence", self.prevalence, ends_allowed=False)
        if self.plot and self.plot.suffix.lower() not in _PICTURES:
            raise InputError(f"--plot needs a name that ends in {', '.join(_PICTURES)}.")
        if self.plot and not find_spec("matplotlib"):
            raise InputError("--plot needs matplotlib. Install it with: pip install matplotlib")


def report(
    paths: list[str],
    request: Request,
    output: Output,
    threshold: str | None,
    min_auc: float | None,
    sketch: bool,
) -> Exit:
    """Measure detectors."""
    if not request.scores and (not request.flags or min_auc is not None or threshold is not None):
        raise InputError("Name a column of scores with --score.")
    if output.save and len(request.scores or request.flags) != 1:
        raise InputError("--save writes the summary of one --score. Run once for each.")
    if threshold is not None and typed_number(threshold) is None:
        raise InputError(f"--threshold must be a plain number, not {threshold!r}.")
    if min_auc is not None:
        rate("--min-auc", min_auc)
    if request.cluster and (sketch or request.weight):
        tell("warning: --cluster has no effect, since weights and sketches give no interval.")
        request = request._replace(cluster=None)
    output.check()
    sources = find_sources(paths)
    check_outputs([output.save, output.plot], [source.path for source in sources])
    batches = Batches(sources, request, MAX_SKETCHED_GROUPS if sketch else MAX_GROUPS)
    counted = Tallies(None if threshold is None else typed_number(threshold), sketch)
    for batch in batches if sketch else [batches.joined()]:
        counted.add(batch, batches.plan)
    tallies = counted.in_order(request.by, batches.meanings.groups)
    results = _publish(
        tallies, output._replace(prevalence=output.prevalence or counted.prevalence())
    )
    if min_auc is None:
        return Exit.FINE
    gated = [r for r in results if r["group"] is None and r["score"] in batches.plan.scores]
    verdicts = {_gate(result, min_auc) for result in gated}
    return Exit.GATE_FAILED if Exit.GATE_FAILED in verdicts else max(verdicts)


def _gate(result: Json, min_auc: float) -> Exit:
    low, high = result["auc_bounds"] or [result["auc"]] * 2
    if low >= min_auc:
        return Exit.FINE
    if high < min_auc:
        tell(f"gate failed: {result['score']} has an AUC of {result['auc']}, below {min_auc}.")
        return Exit.GATE_FAILED
    reason = result["undefined"] or f"the sketch bounds it by {low} and {high}. Drop --sketch"
    tell(f"gate undecided: the AUC of {result['score']} is unknown: {reason}.")
    return Exit.GATE_UNDECIDED


def merge(paths: list[str], output: Output) -> Exit:
    """Add saved summaries."""
    output.check()
    files = find_files(paths, SUMMARIES)
    check_outputs([output.plot], files)
    check_outputs([output.save, output.plot], [])  # Saving over an input keeps a running total.
    summaries: Any = map(fastroc.load, files)
    total = fastroc.merge(summaries)
    tally = Tally("merged", None)
    if isinstance(total, Confusion):
        tally.confusion = total
    else:
        tally.summary = total
    positives, negatives = tally.class_sizes()
    if positives and negatives:
        if isinstance(total, Sweep) and total.exact and isinstance(positives, int):
            with collecting(tally.cautions):
                tally.interval = total.auc_interval()
        output = output._replace(
            prevalence=output.prevalence or positives / (positives + negatives)
        )
    _publish([tally], output)
    return Exit.FINE


def _publish(tallies: list[Tally], output: Output) -> list[Json]:
    """Write the files and print the report. Return its results."""
    models, results = models_of(tallies), [tally.result() for tally in tallies]
    hull = hull_entries(models, output.cost_ratio, output.prevalence)
    if output.save and (summary := tallies[0].summary or tallies[0].confusion):
        fastroc.save(summary, output.save)
    if output.plot and models:
        _draw(models, output, output.plot)
    elif output.plot:
        tell(f"warning: {output.plot} is not drawn, since no detector has rows of both classes.")
    document = {"format": FORMAT, "results": results, "hull": hull}
    if output.as_json:
        _print_json(document)
    else:
        _tables.print_report(document, output.cost_ratio, output.prevalence)
    cautions = [(tally, caution) for tally in tallies for caution in tally.cautions]
    for tally, caution in cautions[:_MAX_CAUTIONS]:
        tell(f"warning: {tally.score}, {_tables.group_name(tally.group)}: {caution}")
    if len(cautions) > _MAX_CAUTIONS:
        tell(f"warning: {len(cautions) - _MAX_CAUTIONS:,} more intervals have such warnings.")
    return results


def _draw(models: dict[str, Sweep | Confusion], output: Output, path: Path) -> None:
    from matplotlib.figure import Figure

    from fastroc import plot

    figure = Figure(figsize=(6, 6), layout="constrained")
    named = {printable(name): model for name, model in models.items()}
    plot.roc(
        named, cost_fn=output.cost_ratio, prevalence=output.prevalence, ax=figure.add_subplot()
    )
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def compare(paths: list[str], request: Request, max_drop: float | None, as_json: bool) -> Exit:
    """Test a candidate, the second score, against a baseline, the first."""
    if request.weight or request.by:
        raise InputError("The paired test has no weights and no groups. Drop --weight and --by.")
    if max_drop is not None and not -1 <= max_drop <= 1:
        raise InputError(f"--max-drop is a difference of AUCs, such as 0.01, not {max_drop}.")
    batches = Batches(find_sources(paths), request, MAX_GROUPS)
    batch = batches.joined()
    rows, omitted = usable_rows(batch, list(batch.detectors.values()), slice(None))
    if any(omitted):
        tell("omitted {:,} positives, {:,} negatives and {:,} unlabelled rows.".format(*omitted))
    scores = [
        _rising(batch.detectors[name].values[rows], score.direction)
        for name, score in batches.plan.scores.items()
    ]
    clusters = None if batch.cluster is None else batch.cluster.values[rows]
    cautions: list[str] = []
    with collecting(cautions):
        test = fastroc.compare_auc(
            batch.label.values[rows], scores[0], scores[-1], clusters=clusters
        )
    drop = test.difference.estimate
    passed = max_drop is None or (None if math.isnan(drop) else drop <= max_drop)
    document = {
        "format": FORMAT,
        **vars(test),
        "difference": vars(test.difference),
        "passed": passed,
    }
    if as_json:
        _print_json(document)
    else:
        _tables.print_comparison(document, *request.scores)
    for caution in cautions:
        tell(f"warning: {caution}")
    if passed is None:
        tell("gate undecided: the AUCs are undefined.")
        return Exit.GATE_UNDECIDED
    if not passed:
        tell(f"gate failed: the candidate's AUC is {drop} below the baseline's, over {max_drop}.")
    return Exit.FINE if passed else Exit.GATE_FAILED


def _rising(scores: Any, direction: str) -> Any:
    """Return scores of which the higher point to a positive. Neither reversal rounds."""
    if direction == "higher":
        return scores
    return np.negative(scores) if scores.dtype.kind == "f" else np.invert(scores)


def _print_json(document: Json) -> None:
    print(json.dumps(strict(document), allow_nan=False))
