"""Bootstrap intervals for the areas, and for the rates that the tables print."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import fastroc
from fastroc import Confusion, Sweep
from fastroc.cli._measuring.results import SHOWN_RATES, Json, ends_of, interval_name
from fastroc.cli._measuring.samples import Sample
from fastroc.cli._options.commands import Report

SEED = 0
_Statistic = Callable[[Sweep], float]


def bootstrap_intervals(sample: Sample, figures: Json, options: Report) -> Json:
    """Return a result's ``intervals``. A figure that is undefined has none."""
    statistics = dict(_statistics(sample, figures, options))
    intervals: Json = dict.fromkeys(statistics)
    if figures["positives"] and figures["negatives"]:
        assert options.bootstrap is not None
        found = fastroc.bootstrap(
            sample.labels,
            sample.values,
            {name: statistic for name, statistic in statistics.items() if statistic is not None},
            n_resamples=options.bootstrap,
            clusters=sample.clusters,
            rng=SEED,
            **sample.scored(),
        )
        intervals |= {name: ends_of(ends.low, ends.high) for name, ends in found.items()}
    return intervals


def _statistics(
    sample: Sample, figures: Json, options: Report
) -> Iterator[tuple[str, _Statistic | None]]:
    """Yield each name with its statistic, or with None if the rows leave that undefined."""
    if not sample.is_flag:
        yield "auc", Sweep.auc
        yield "average_precision", Sweep.average_precision
    # The cut of --max-fpr and of --top is found again in each resample.
    cuts: dict[str, Callable[[Sweep], Any]] = {}
    if sample.threshold is not None:
        cuts["confusion"] = lambda table: table.at(threshold=sample.threshold).confusion
    if options.max_fpr is not None and not sample.is_flag:
        cuts["at_max_fpr"] = lambda table: table.at(max_fpr=options.max_fpr).confusion
    if (k := options.top_k()) is not None and not sample.is_flag:
        cuts["top"] = lambda table: table.top(k)
    for field, cut in cuts.items():
        counts_of, measured = _remembering(cut), figures.get(field)
        for rate in SHOWN_RATES[field]:
            defined = measured and not math.isnan(measured[rate])
            statistic = functools.partial(_rate_of, counts_of, rate) if defined else None
            yield interval_name(field, rate), statistic


def _rate_of(counts_of: Callable[[Sweep], Confusion], rate: str, table: Sweep) -> float:
    return float(getattr(counts_of(table), rate))


def _remembering(cut: Callable[[Sweep], Any]) -> Callable[[Sweep], Any]:
    """Return `cut`, made once for all the rates of one resample.

    ``lru_cache`` would compare whole tables, which takes far longer than a cut.
    """
    last: list[Any] = [None, None]

    def counts_of(table: Sweep) -> Any:
        if last[0] is not table:
            last[:] = table, cut(table)
        return last[1]

    return counts_of
