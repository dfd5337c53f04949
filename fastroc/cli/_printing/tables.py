"""The reports as text for people. Nothing is ever cut short or read as markup."""

import math
import sys
from collections.abc import Callable
from typing import Any

from rich.cells import cell_len as display_width

from fastroc.cli._exits import printable
from fastroc.cli._measuring.results import OMITTED, Json

_Columns = dict[str, Callable[[Json], str]]
_TEXT_COLUMNS = "detector", "group", "note", ""
_SHOWN_RATES = "recall", "specificity", "precision", "accuracy", "balanced_accuracy", "f1", "mcc"


def print_report(document: Json, cost_ratio: float, prevalence: float | None) -> None:
    """Print the results and the hull."""
    results = document["results"]
    names: _Columns = {"detector": lambda r: r["score"], "group": lambda r: group_name(r["group"])}
    if all(result["group"] is None for result in results):
        del names["group"]
    areas: _Columns = {
        "positives": lambda r: _count(r["positives"]),
        "negatives": lambda r: _count(r["negatives"]),
        "AUC": lambda r: _rate(r["auc"]),
        "95% interval": lambda r: _span(r["auc_interval"], _rate),
        "sketch bounds": lambda r: _span(r["auc_bounds"], "{:.6f}".format),
        "avg precision": lambda r: _rate(r["average_precision"]),
        "note": lambda r: r["undefined"] or "",
    }
    sections = [_table("Results", names | areas, results)]
    counts = {name: _within("confusion", name, _count) for name in ("tp", "fp", "fn", "tn")}
    rates = {name.replace("_", " "): _within("confusion", name, _rate) for name in _SHOWN_RATES}
    flagged = [result for result in results if result["confusion"]]
    sections.append(_table("Flagged rows", names | counts | rates, flagged))
    omitted = {name: _within("omitted", name, _count) for name in OMITTED}
    incomplete = [result for result in results if any(result["omitted"].values())]
    sections.append(_table("Omitted rows", names | omitted, incomplete))
    hull: _Columns = {
        "detector": lambda v: v["source"] or ("flag everything" if v["fpr"] else "flag nothing"),
        "threshold": lambda v: "" if v["threshold"] is None else str(v["threshold"]),
        "FPR": lambda v: _rate(v["fpr"]),
        "recall": lambda v: _rate(v["tpr"]),
        "best for cost ratio": lambda v: _span(v["cost_ratio"], "{:.4g}".format),
        "": lambda v: f"<- optimal at {cost_ratio:g}" if v["optimal"] else "",
    }
    title = f"Hull at prevalence {prevalence or 0:.4g} (cost ratio: a miss over a false alarm)"
    sections.append(_table(title, hull, document["hull"]))
    _print("\n\n".join(filter(None, sections)))


def print_comparison(document: Json, baseline: str, candidate: str) -> None:
    """Print a paired test."""
    drop = document["difference"]
    lines = [
        f"baseline   {printable(baseline)}: AUC {_rate(document['auc_a']) or 'undefined'}",
        f"candidate  {printable(candidate)}: AUC {_rate(document['auc_b']) or 'undefined'}",
        f"drop       {_rate(drop['estimate']) or 'undefined'}",
    ]
    if not math.isnan(drop["low"]):
        lines[-1] += f", 95% interval {_span([drop['low'], drop['high']], _rate)}"
        lines.append(f"test       z = {document['z']:.3f}, p = {document['p_value']:.3g}")
    _print("\n".join(lines))


def group_name(group: dict[str, str] | None) -> str:
    """Return a group as its keys."""
    return "(all rows)" if group is None else ", ".join(f"{k}={v}" for k, v in group.items())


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


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _within(field: str, name: str, show: Callable[[Any], str]) -> Callable[[Json], str]:
    return lambda result: show(result[field][name])


def _count(count: float) -> str:
    return f"{count:,}" if isinstance(count, int) else f"{count:,.10g}"


def _rate(rate: float | None) -> str:
    return "" if rate is None or math.isnan(rate) else f"{rate:.4f}"


def _span(ends: list[float] | None, show: Callable[[float], str]) -> str:
    return "" if ends is None else " to ".join(map(show, ends))
