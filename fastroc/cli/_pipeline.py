"""Each command from its options to its exit code: read, measure, apply the gate, and print.

A batch job is a short process, so each command imports the steps that only it takes.
"""

from typing import Any

import fastroc
from fastroc._errors import InputError
from fastroc.cli._exits import Exit, tell
from fastroc.cli._measuring.gates import Gate
from fastroc.cli._measuring.results import (
    FORMAT,
    Json,
    Measurement,
    event_hull_entries,
    hull_entries,
    interval_of,
    models_of,
)
from fastroc.cli._options.commands import Compare, Merge, Options, Report
from fastroc.cli._options.plan import Score
from fastroc.cli._printing.picture import draw
from fastroc.cli._printing.strict_json import print_json
from fastroc.cli._printing.tables import print_comparison, print_report
from fastroc.cli._printing.tidy_csv import print_csv
from fastroc.cli._reading.paths import (
    SUMMARIES,
    check_outputs,
    find_files,
    find_sources,
    refuse_output_among_inputs,
)

MAX_GROUPS = 100_000
MAX_SKETCHED_GROUPS = 1000
"""Fewer, since each group's sketch can grow to two megabytes."""
_MAX_REMARKS = 10


def run(options: Options) -> Exit:
    """Run the command that these options belong to."""
    options.check()
    match options:
        case Report():
            return _report(options)
        case Compare():
            return _compare(options)
        case Merge():
            return _merge(options)


def _report(options: Report) -> Exit:
    from fastroc.cli._measuring.routes import measure_files
    from fastroc.cli._measuring.samples import named_groups
    from fastroc.cli._reading.batches import Batches

    sources = find_sources(options.paths)
    check_outputs([options.save, options.plot], [source.path for source in sources])
    batches = Batches(sources, options, MAX_SKETCHED_GROUPS if options.sketch else MAX_GROUPS)

    counted = measure_files(batches, options)
    measurements = counted.in_order(named_groups(options.by, batches.meanings.groups.shown()))

    gate, asked = Gate(), options.optional_fields()
    results = [measurement.result(asked) for measurement in measurements]
    for measurement, result in zip(measurements, results, strict=True):
        result["passed"] = gate.judge_auc(result, options, measurement.has_scores)
        if measurement.group is None and (score := batches.plan.scores.get(measurement.score)):
            measurement.notes += _hint_at_direction(result, score)
    if options.save and options.by:
        measurements[0].notes.append(f"{options.save} has the summary of all rows, without groups.")

    _publish(measurements, results, options, counted.prevalence(), batches.plan.scores)
    return gate.conclude()


def _hint_at_direction(result: Json, score: Score) -> list[str]:
    ends = interval_of(result) or result["auc_bounds"]
    if ends is None or ends[1] >= 0.5:
        return []
    end, cure = ("high", "drop ") if score.direction == "lower" else ("low", f"pass {score.column}")
    return [f"it is worse than chance. If {end} scores are the alarming ones, {cure}:lower."]


def _compare(options: Compare) -> Exit:
    from fastroc.cli._measuring.comparison import compare_scores
    from fastroc.cli._reading.batches import Batches

    batches = Batches(find_sources(options.paths), options, MAX_GROUPS)

    cautions: list[str] = []
    gate = Gate()
    document = compare_scores(batches, options, gate, cautions)

    if options.json:
        print_json(document)
    else:
        print_comparison(document, options)
    for caution in _first_few("warning", cautions):
        tell(caution)
    return gate.conclude()


def _merge(options: Merge) -> Exit:
    refuse_output_among_inputs(options.save, options.paths)
    files = find_files(options.paths, SUMMARIES)
    check_outputs([options.plot], files)
    check_outputs([options.save, options.plot], [])  # Saving over an input keeps a running total.
    summaries: Any = map(fastroc.load if len(files) == 1 else _load_for_adding, files)

    measurement = Measurement.of_saved(fastroc.merge(summaries))
    positives, negatives = measurement.class_sizes()
    prevalence = positives / (positives + negatives) if positives and negatives else None

    results = [measurement.result() | {"passed": True}]
    _publish([measurement], results, options, prevalence, {})
    return Exit.FINE


def _load_for_adding(path: str) -> object:
    summary = fastroc.load(path)
    if isinstance(summary, fastroc.Sweep) and not summary.complete:
        origin = "sweep_batches or Dask" if summary.exact else "a coarsened sketch"
        raise InputError(
            f"{path} is not complete: as a sweep from {origin}, it lacks the scores that other "
            "rows would be ranked among. Give it to merge alone, or save each shard with "
            "fastroc report --save."
        )
    return summary


def _publish(
    measurements: list[Measurement],
    results: list[Json],
    options: Report | Merge,
    prevalence_in_rows: float | None,
    scores: dict[str, Score],
) -> None:
    """Write the files, and print the report with its notes and warnings."""
    prevalence = options.prevalence or prevalence_in_rows
    hull = hull_entries(models_of(measurements), options.cost_ratio, prevalence)
    document = {"format": FORMAT, "results": results, "hull": hull}
    if isinstance(options, Report) and options.events:
        document["event_hull"] = event_hull_entries(measurements, options.cost_ratio)
    if options.save and (summary := measurements[0].summary or measurements[0].confusion):
        fastroc.save(summary, options.save)
    if options.plot:
        draw(options.plot, measurements, results, options, prevalence)
    overall_first = sorted(measurements, key=lambda m: m.group is not None)
    notes = _first_few("note", [f"{m.name()}: {n}" for m in overall_first for n in m.notes])
    cautions = [f"{m.name()}: {caution}" for m in overall_first for caution in m.cautions]
    if options.json:
        print_json(document)
    elif options.csv:
        print_csv(results, options.by if isinstance(options, Report) else [])
    else:
        thresholds = {name: s.threshold for name, s in scores.items() if s.threshold is not None}
        print_report(document, options, thresholds, prevalence, notes)
        notes = []
    for remark in notes + _first_few("warning", cautions):
        tell(remark)


def _first_few(kind: str, remarks: list[str]) -> list[str]:
    distinct = [f"{kind}: {remark}" for remark in dict.fromkeys(remarks)]
    if (more := len(distinct) - _MAX_REMARKS) > 0:
        distinct[_MAX_REMARKS:] = [f"{kind}: there are {more:,} more like these."]
    return distinct
