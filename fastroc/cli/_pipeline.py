"""Each command from its options to its exit code: read, measure, print, and then apply the gate."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

import fastroc
from fastroc._errors import InputError
from fastroc.cli._exits import Exit, collecting, tell
from fastroc.cli._measuring.comparison import compare_scores
from fastroc.cli._measuring.gates import gate_aucs, gate_drop
from fastroc.cli._measuring.measurements import measurement_of_saved
from fastroc.cli._measuring.results import FORMAT, Json, Measurement, hull_entries, models_of
from fastroc.cli._measuring.routes import measure_files
from fastroc.cli._options.commands import Compare, Merge, Options, Report
from fastroc.cli._printing.picture import draw
from fastroc.cli._printing.strict_json import print_json
from fastroc.cli._printing.tables import group_name, print_comparison, print_report
from fastroc.cli._printing.tidy_csv import print_csv
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.paths import SUMMARIES, check_outputs, find_files, find_sources

MAX_GROUPS = 100_000
MAX_SKETCHED_GROUPS = 1000
"""Fewer, since each group's sketch can grow to two megabytes."""
_MAX_CAUTIONS = 10


def run(options: Options) -> Exit:
    """Run the command that these options belong to."""
    options.check()
    with _collecting_only_new_garbage():
        match options:
            case Report():
                return _report(options)
            case Compare():
                return _compare(options)
            case Merge():
                return _merge(options)


@contextlib.contextmanager
def _collecting_only_new_garbage() -> Iterator[None]:
    """Many groups set off full collections, and each would look through all that is imported."""
    with contextlib.ExitStack() as stack:
        if not gc.get_freeze_count():  # Or the program that called `main` has its own plan.
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield


def _report(options: Report) -> Exit:
    request, sources = options.request(), find_sources(options.paths)
    check_outputs([options.save, options.plot], [source.path for source in sources])
    batches = Batches(sources, request, MAX_SKETCHED_GROUPS if options.sketch else MAX_GROUPS)

    counted = measure_files(batches, options)
    measurements = counted.in_order(request.by, batches.meanings.groups.shown())

    results = _publish(measurements, options, options.prevalence or counted.prevalence())
    if options.min_auc is None:
        return Exit.FINE
    gated = [r for r in results if r["group"] is None and r["score"] in batches.plan.scores]
    return gate_aucs(gated, options.min_auc)


def _compare(options: Compare) -> Exit:
    batches = Batches(find_sources(options.paths), options.request(), MAX_GROUPS)
    batch = batches.joined()

    cautions: list[str] = []
    with collecting(cautions):
        comparison = compare_scores(batch, batches.plan, options)

    if options.json:
        print_json(comparison)
    else:
        print_comparison(comparison, options.baseline, options.candidate)
    for caution in dict.fromkeys(cautions):
        tell(f"warning: {caution}")
    return gate_drop(comparison, options.max_drop)


def _merge(options: Merge) -> Exit:
    files = find_files(options.paths, SUMMARIES)
    check_outputs([options.plot], files)
    check_outputs([options.save, options.plot], [])  # Saving over an input keeps a running total.
    summaries: Any = map(fastroc.load if len(files) == 1 else _load_for_adding, files)

    measurement = measurement_of_saved(fastroc.merge(summaries))
    positives, negatives = measurement.class_sizes()
    prevalence = positives / (positives + negatives) if positives and negatives else None

    _publish([measurement], options, options.prevalence or prevalence)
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
    measurements: list[Measurement], options: Report | Merge, prevalence: float | None
) -> list[Json]:
    """Write the files and print the report. Return its results."""
    asked, by = [], []
    if isinstance(options, Report):
        asked, by = options.optional_fields(), options.by
    results = [measurement.result(asked) for measurement in measurements]
    cost_ratio = 1 if options.cost_ratio is None else options.cost_ratio
    hull = hull_entries(models_of(measurements), cost_ratio, prevalence)
    if options.save and (summary := measurements[0].summary or measurements[0].confusion):
        fastroc.save(summary, options.save)
    if options.plot:
        draw(options.plot, measurements, options, prevalence)
    document = {"format": FORMAT, "results": results, "hull": hull}
    if options.json:
        print_json(document)
    elif options.csv:
        print_csv(results, by)
    else:
        thresholds = {t.score: t.threshold for t in measurements if t.threshold is not None}
        print_report(document, options, thresholds, prevalence)
    cautions = [
        (measurement, caution)
        for measurement in measurements
        for caution in dict.fromkeys(measurement.cautions)
    ]
    for measurement, caution in cautions[:_MAX_CAUTIONS]:
        tell(f"warning: {measurement.score}, {group_name(measurement.group)}: {caution}")
    if len(cautions) > _MAX_CAUTIONS:
        tell(f"warning: {len(cautions) - _MAX_CAUTIONS:,} more intervals have such warnings.")
    return results
