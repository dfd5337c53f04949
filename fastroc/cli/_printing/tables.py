"""The reports as text for people. Nothing is ever cut short or read as markup."""

import math
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from rich.cells import cell_len as display_width

from fastroc.cli._exits import print_text, printable
from fastroc.cli._measuring.results import (
    COUNTS,
    OMITTED,
    SHOWN_RATES,
    Json,
    ends_of,
    group_name,
    interval_name,
    interval_of,
)
from fastroc.cli._options.commands import Compare, Merge, OfRows, Report

_Columns = dict[str, Callable[[Json], str]]
_TEXT_COLUMNS = "detector", "group", "gate", "note", ""
_GROUP: _Columns = {"group": lambda entry: group_name(entry["group"])}
_SIZES: _Columns = {
    "positives": lambda entry: _count(entry["positives"]),
    "negatives": lambda entry: _count(entry["negatives"]),
}
_CRITERIA = {
    "max_per_day": "the best within {:g} false alarms a day, as a mean over the series",
    "max_fpr": "the best that alarms in at most {:g} of the quiet blocks",
    "cost_ratio": "the cheapest, where a missed event costs {:g} false alarms",
}
_MAX_VERTICES = 12
_ONLY_THE_HULL = "--prevalence moves only the hull: each precision above is that of these rows."


def print_report(
    document: Json,
    options: Report | Merge,
    thresholds: dict[str, float],
    prevalence: float | None,
    notes: list[str],
) -> None:
    """Print the results and the hull. `thresholds` are those that scores were given."""
    results = document["results"]
    names = _names(results)
    # A group that has lost all its rows is listed only among the omitted ones, unless it failed.
    measured = [r for r in results if _has_rows(r) or r["group"] is None or r["passed"] is False]
    given: _Columns = {"threshold": lambda r: str(thresholds.get(r["score"], ""))}
    sections = [
        _areas_table(names, measured),
        _counts_table("Flagged rows", "confusion", names | given, measured),
    ]
    if isinstance(options, Report) and options.max_fpr is not None:
        title = f"Best threshold that flags at most {options.max_fpr:g} of the negative rows"
        threshold: _Columns = {"threshold": lambda r: _threshold(r["at_max_fpr"])}
        sections.append(_counts_table(title, "at_max_fpr", names | threshold, measured))
    if isinstance(options, Report) and (k := options.top_k()) is not None:
        title = f"Top {_count(k)} {'of weight' if options.weight else 'rows'}"
        sections.append(_counts_table(title, "top", names, measured))
    if options.prevalence is not None:
        sections.append(_ONLY_THE_HULL)
    if isinstance(options, Report) and options.events:
        sections.append(_events_table(options, results))
    omitted = {name: _within("omitted", name, _count) for name in OMITTED}
    omitted["note"] = lambda r: "" if _has_rows(r) else r["undefined"]
    incomplete = [result for result in results if any(result["omitted"].values())]
    sections.append(_table("Omitted rows", names | omitted, incomplete))
    title = f"Hull at prevalence {prevalence or 0:.4g}"
    if options.prevalence is None and incomplete:
        title += ", with the omitted rows"
    title += " (cost ratio: a miss over a false alarm)"
    if "event_hull" in document:  # Then the costs are those of events, and choose no row's vertex.
        sections.append(_hull_table(title, document["hull"], None))
        title = "Hull of events (cost ratio: a missed event over a false alarm in a quiet block)"
    vertices: Any = document.get("event_hull", document["hull"])
    sections.append(_hull_table(title, vertices, options.cost_ratio))
    _print_sections([*sections, "\n".join(map(printable, notes))])


def print_comparison(document: Json, options: Compare) -> None:
    """Print a paired test, and those of any groups."""
    lines = [
        f"{role:11}{printable(name)}: AUC {_rate(document[field]) or 'undefined'}"
        for role, name, field in (
            ("baseline", options.baseline, "auc_a"),
            ("candidate", options.candidate, "auc_b"),
        )
    ]
    lines.append(f"drop       {_estimate(document['difference'])}")
    if p_value := _p_value(document):
        lines.append(f"test       z = {document['z']:.3f}, p = {p_value}")
    if drop := document.get("average_precision_difference"):
        lines.append(f"\ndrop in average precision  {_estimate(drop)}")
    groups = document.get("groups", [])
    sections = ["\n".join(lines), _groups_table(groups)]
    if options.events:
        tests = [{"group": each.get("group"), **each["events"]} for each in (document, *groups)]
        pairs = [
            {"score": getattr(options, role), "group": test["group"], "events": test[role]}
            for test in tests
            for role in ("baseline", "candidate")
        ]
        sections += [_events_table(options, pairs), _discordant_table(tests)]
    _print_sections(sections)


def _names(results: list[Json]) -> _Columns:
    names: _Columns = {"detector": itemgetter("score")}
    return names | _GROUP if any(result["group"] for result in results) else names


def _discordant_table(tests: list[Json]) -> str:
    columns: _Columns = {
        "baseline": lambda test: _count(test["only_baseline"]),
        "candidate": lambda test: _count(test["only_candidate"]),
        "p": lambda test: "" if test["p_value"] is None else f"{test['p_value']:.3g}",
    }
    return _table(
        "Events that only one detector caught", (_GROUP if tests[1:] else {}) | columns, tests
    )


def _print_sections(sections: list[str]) -> None:
    print_text("\n\n".join(filter(None, sections)))


def _groups_table(groups: list[Json]) -> str:
    def precision(group: Json) -> str:
        drop = group.get("average_precision_difference")
        return _estimate(drop) if drop else ""

    columns: _Columns = {
        **_GROUP,
        **_SIZES,
        "baseline": lambda g: _rate(g["auc_a"]),
        "candidate": lambda g: _rate(g["auc_b"]),
        "drop": lambda g: _rate(g["difference"]["estimate"]),
        "95% interval": lambda g: _span(_ends(g["difference"])),
        "p": _p_value,
        "drop in average precision": precision,
        "gate": _verdict,
        "note": lambda g: g["undefined"] or "",
    }
    return _table("AUC in each group", columns, groups)


def _areas_table(names: _Columns, results: list[Json]) -> str:
    columns: _Columns = {
        **_SIZES,
        "AUC": lambda r: _rate(r["auc"]),
        "95% interval": lambda r: _span(interval_of(r)),
        "sketch bounds": lambda r: _span(r["auc_bounds"], "{:.6f}".format),
        "avg precision": lambda r: _rate(r["average_precision"]),
        "its 95% interval": lambda r: _span(interval_of(r, "average_precision")),
        "its bounds": lambda r: _span(r["average_precision_bounds"], "{:.6f}".format),
        "gate": _verdict,
        "note": lambda r: r["undefined"] or "",
    }
    return _table("Results", names | columns, [r for r in results if r["auc"] is not None])


def _counts_table(title: str, field: str, names: _Columns, results: list[Json]) -> str:
    """Return the counts and rates in one field. Two lines below each give any intervals."""
    lines = []
    for result in (result for result in results if result[field]):
        line = {heading: text_of(result) for heading, text_of in names.items()}
        line |= {name: _count(result[field][name]) for name in COUNTS}
        line |= {rate: _rate(result[field][rate]) for rate in SHOWN_RATES[field]}
        lines.append(line | {"note": result["undefined"] or ""})
        ends = {
            rate: interval_of(result, interval_name(field, rate)) for rate in SHOWN_RATES[field]
        }
        for i, end in enumerate(("low", "high") if any(ends.values()) else ()):
            shown = {rate: _rate(both[i]) for rate, both in ends.items() if both}
            lines.append(dict.fromkeys(lines[0], "") | {"detector": f"  95% {end}"} | shown)
    keys = lines[0] if lines else ()
    return _table(title, {key.replace("_", " "): itemgetter(key) for key in keys}, lines)


def _events_table(options: OfRows, results: list[Json]) -> str:
    def threshold(result: Json) -> str:
        events, is_flag = result["events"], result.get("auc", 0) is None
        return "" if is_flag or events["caught"] is None else _threshold(events)

    def note(result: Json) -> str:
        if not result["events"]["events"]:
            return "there are no positives"
        return "" if result["events"]["quiet_blocks"] else "there are no quiet rows with a score"

    columns: _Columns = {
        "threshold": threshold,
        "events": _within("events", "events", _count),
        "caught": _within("events", "caught", _count),
        "share": _within("events", "recall", _rate),
        "95% interval": _within("events", "recall_interval", _span),
        "by chance": _within("events", "chance", _rate),
        f"median delay{' (s)' * options.has_durations()}": _within(
            "events", "median_delay", _count
        ),
        "false alarms": _within("events", "false_alarms", _count),
        "per day": _within("events", "false_alarms_per_day", _rate),
        "quiet blocks": _within("events", "quiet_blocks", _count),
        "note": note,
    }
    block, _, tolerance = str(options.events).partition(":")
    title = f"Events, with blocks of {block}{' rows' * (not options.time)}"
    title += f" and a tolerance of {tolerance or 0}"
    criterion, value = options.alert_criterion()
    remarks = []
    if not all(result.get("confusion") for result in results):  # A given threshold has one.
        remarks.append(f"A threshold that was not given is {_CRITERIA[criterion].format(value)}.")
    if not options.time:
        remarks.append("Events follow the order of the files. If time does not, pass --time.")
    elif not (options.series or options.by):
        remarks.append("All rows count as one series. For several hosts or wells, pass --series.")
    return "\n".join([_table(title, _names(results) | columns, results), *remarks])


def _hull_table(title: str, vertices: list[Json], cost_ratio: float | None) -> str:
    columns: _Columns = {
        "detector": lambda v: v["source"] or ("flag everything" if v["fpr"] else "flag nothing"),
        "threshold": lambda v: "" if v["threshold"] is None else str(v["threshold"]),
        "FPR": lambda v: _rate(v["fpr"]),
        "recall": lambda v: _rate(v["tpr"]),
        "best for cost ratio": lambda v: _span(v["cost_ratio"], "{:.4g}".format),
    }
    if cost_ratio is not None:  # An optimum at costs that nobody gave would be poor advice.
        columns[""] = lambda v: f"<- optimal at {cost_ratio:g}" if v["optimal"] else ""
    if len(vertices) > _MAX_VERTICES:
        shown = _chosen_vertices(vertices)
        title += f"\n{len(shown)} of its {len(vertices):,} vertices: --json gives them all"
        vertices = [vertices[i] for i in shown]
    return _table(title, columns, vertices)


def _chosen_vertices(vertices: list[Json]) -> list[int]:
    """Return the places of the optimum, the ends and each detector, and of others evenly spread."""
    last = len(vertices) - 1
    optimum = next(i for i, vertex in enumerate(vertices) if vertex["optimal"])
    one_of_each = {vertex["source"]: i for i, vertex in enumerate(vertices)}.values()
    chosen = list(dict.fromkeys([optimum, 0, last, *one_of_each]))[:_MAX_VERTICES]
    others, room = sorted(set(range(last)) - set(chosen)), _MAX_VERTICES - len(chosen)
    return sorted(chosen + [others[i * len(others) // room] for i in range(room)])


def _table(title: str, columns: _Columns, entries: list[Json]) -> str:
    """Return aligned text, without the columns that are empty in every row."""
    aligned = []
    for heading, text_of in columns.items():
        texts = [printable(text_of(entry)) for entry in entries]
        if any(texts):
            width = max(map(display_width, [heading, *texts]))
            pad = str.ljust if heading in _TEXT_COLUMNS else str.rjust
            aligned.append([pad(c, width + len(c) - display_width(c)) for c in (heading, *texts)])
    rows = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
    return "\n".join([title, *rows]) if rows else ""


def _has_rows(result: Json) -> bool:
    return bool(result["positives"] or result["negatives"])


def _threshold(entry: Json) -> str:
    return "flag nothing" if entry["threshold"] is None else str(entry["threshold"])


def _verdict(entry: Json) -> str:
    return {True: "", False: "FAILED", None: "not judged"}[entry["passed"]]


def _p_value(test: Json) -> str:
    return "" if test["z"] is None or not _ends(test["difference"]) else f"{test['p_value']:.3g}"


def _ends(interval: Json) -> list[float] | None:
    return ends_of(interval["low"], interval["high"])


def _estimate(interval: Json) -> str:
    shown, ends = _rate(interval["estimate"]) or "undefined", _ends(interval)
    return f"{shown}, 95% interval {_span(ends)}" if ends else shown


def _within(field: str, name: str, show: Callable[[Any], str]) -> Callable[[Json], str]:
    return lambda result: show(result[field][name])


def _count(count: float | None) -> str:
    if count is None or math.isnan(count):
        return ""
    return f"{count:,}" if isinstance(count, int) else f"{count:,.10g}"


def _rate(rate: float | None) -> str:
    return "" if rate is None or math.isnan(rate) else f"{rate:.4f}"


def _span(ends: list[float] | None, show: Callable[[float], str] = _rate) -> str:
    return "" if ends is None else " to ".join(map(show, ends))
