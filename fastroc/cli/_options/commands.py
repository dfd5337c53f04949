"""The options of each command, as the fields of a class that Typer fills from the arguments."""

import re
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from fastroc._arguments import non_negative, rate
from fastroc._errors import InputError
from fastroc.cli._exits import tell
from fastroc.cli._options.request import Quoting, Request
from fastroc.cli._spelling import typed_number

MAX_RESAMPLES = 100_000
_PICTURES = ".png", ".svg", ".pdf", ".jpg", ".jpeg"


class _Missing(StrEnum):
    ERROR = "error"
    OMIT = "omit"


def _option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, **more)


_Texts = list[str] | None
_Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Files, folders, globs, or - for stdin.")
]
_Label = Annotated[
    str, _option("--label", "COL", "The labels, or one comparison such as 'CALI>10.5'.")
]
_Positive = Annotated[
    str | None, _option("--positive", "VALUE", "The positive label, unless 1 or true.")
]
_Cluster = Annotated[
    str | None, _option("--cluster", "COL[:WIDTH]", "Correlated rows, as in depth:10 or time:1d.")
]
_Series = Annotated[
    _Texts, _option("--series", "COL", "What no event or block crosses, as a well. Repeatable.")
]
_Weight = Annotated[str | None, _option("--weight", "COL", "Sample weights.")]
_Bootstrap = Annotated[
    int | None, _option("--bootstrap", "N", "Add intervals from N seeded resamples.")
]
_Policy = Annotated[
    _Missing, _option("--missing", None, "Refuse missing values, or omit their rows.")
]
_Nulls = Annotated[_Texts, _option("--null", "VALUE", "A value that means missing. Repeatable.")]
_Quoting = Annotated[
    Quoting | None, _option("--quoting", None, "How CSV or TSV writes a quote inside a field.")
]
_Json = Annotated[bool, _option("--json", None, "Print JSON instead of tables.")]
_Csv = Annotated[bool, _option("--csv", None, "Print the results as CSV instead.")]
_Save = Annotated[Path | None, _option("--save", "FILE", "Write the summary, for merge.")]
_Plot = Annotated[Path | None, _option("--plot", "FILE", "Draw ROC and precision-recall curves.")]
_CostRatio = Annotated[
    float | None, _option("--cost-ratio", "R", "The cost of a miss over that of a false alarm.")
]
_Prevalence = Annotated[
    float | None, _option("--prevalence", "P", "The share of positives in deployment.")
]


@dataclass(frozen=True)
class Report:
    """Measure detectors, and say which to deploy for which costs."""

    paths: _Paths
    label: _Label
    score: Annotated[_Texts, _option("--score", "COL[:lower]", "Scores. Repeatable.")] = None
    flag: Annotated[_Texts, _option("--flag", "COL[=VALUE]", "Hard predictions. Repeatable.")] = (
        None
    )
    positive: _Positive = None
    threshold: Annotated[
        _Texts, _option("--threshold", "[NAME=]T", "Also give the rates at T, or one score's.")
    ] = None
    max_fpr: Annotated[
        float | None, _option("--max-fpr", "X", "Also give the best threshold within this FPR.")
    ] = None
    top: Annotated[
        str | None, _option("--top", "K", "Also give the rates of the K most alarming rows.")
    ] = None
    events: Annotated[
        str | None,
        _option("--events", "BLOCK[:TOLERANCE]", "Count incidents, and alarms in BLOCK rows."),
    ] = None
    weight: _Weight = None
    by: Annotated[
        _Texts, _option("--by", "COL", "Group by a column, a Hive partition or 'file'. Repeatable.")
    ] = None
    series: _Series = None
    cluster: _Cluster = None
    bootstrap: _Bootstrap = None
    missing: _Policy = _Missing.ERROR
    null: _Nulls = None
    quoting: _Quoting = None
    cost_ratio: _CostRatio = None
    prevalence: _Prevalence = None
    min_auc: Annotated[
        float | None, _option("--min-auc", "X", "Fail if a score's AUC over all rows is below X.")
    ] = None
    sketch: Annotated[
        bool, _option("--sketch", None, "Use constant memory, and bound the AUC.")
    ] = False
    save: _Save = None
    plot: _Plot = None
    as_json: _Json = False
    as_csv: _Csv = False

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        if not (self.score or self.flag):
            raise InputError("Name a column of scores with --score.")
        of_scores = {
            "--min-auc": self.min_auc,
            "--threshold": self.threshold,
            "--top": self.top,
            "--max-fpr": self.max_fpr,
        }
        for name, given in of_scores.items():
            if given is not None and not self.score:
                raise InputError(
                    f"{name} does not apply to a flag. Name a column of scores with --score."
                )
        if self.save and len(self.score or self.flag or []) != 1:
            raise InputError("--save writes the summary of one --score. Run once for each.")
        for name, share in (("--min-auc", self.min_auc), ("--max-fpr", self.max_fpr)):
            if share is not None:
                rate(name, share)
        self.top_k()
        if self.events is not None:
            self.block_and_tolerance()
            if self.weight:
                raise InputError("--events counts incidents, which have no weight. Drop --weight.")
        needing_rows = {"--events": self.events, "--top": self.top, "--bootstrap": self.bootstrap}
        for name, value in needing_rows.items():
            if self.sketch and value is not None:
                raise InputError(f"{name} needs more than a sketch keeps. Drop --sketch.")
        if self.cluster and not self._used_cluster():
            cause = "a sketch gives no interval" if self.sketch else "weights need --bootstrap N"
            tell(f"warning: --cluster has no effect, since {cause}.")
        _check_series_and_bootstrap(self, self._used_cluster())
        _check_outputs(self)

    def has_delong_interval(self) -> bool:
        """Tell whether an AUC gets DeLong's interval."""
        return not (self.sketch or self.weight)

    def needs_every_row(self) -> bool:
        """Tell whether an option needs more of the rows than where each curve turns."""
        saves_sweep = self.save and self.score  # Only a complete sweep can be added to others.
        return bool(self.by or self._used_cluster() or self.events or self.bootstrap or saves_sweep)

    def optional_fields(self) -> list[str]:
        """Return the fields that the options add to each result."""
        fields = {
            "at_max_fpr": self.max_fpr,
            "top": self.top,
            "events": self.events,
            "intervals": self.bootstrap,
        }
        return [name for name, option in fields.items() if option is not None]

    def top_k(self) -> float | None:
        """Return the rows, or the weight, that --top flags."""
        return None if self.top is None else non_negative("--top", _number("--top", self.top))

    def block_and_tolerance(self) -> tuple[int, int]:
        """Return the two numbers of --events."""
        match = re.fullmatch(r"(\d{1,18})(?::(\d{1,18}))?", self.events or "")
        if match is None or not int(match[1]):
            raise InputError(
                "--events takes the rows in a block, at least 1, and then any rows of tolerance, "
                f"as in 12:5, not {self.events!r}."
            )
        return int(match[1]), int(match[2] or 0)

    def block_budget(self) -> float:
        """Return the share of quiet blocks that may raise a false alarm."""
        return 0.01 if self.max_fpr is None else self.max_fpr

    def request(self) -> Request:
        """Return what to read."""
        thresholds = _thresholds(self.threshold or [])
        return _request(self, self.score or [], self.flag or [], thresholds, self._used_cluster())

    def _used_cluster(self) -> str | None:
        has_interval = self.has_delong_interval() or self.bootstrap
        return self.cluster and (self.cluster if has_interval else None)


@dataclass(frozen=True)
class Compare:
    """Test two detectors on the same rows."""

    paths: _Paths
    label: _Label
    baseline: Annotated[str, _option("--baseline", "COL[:lower]", "The scores to beat.")]
    candidate: Annotated[str, _option("--candidate", "COL[:lower]", "The new scores.")]
    max_drop: Annotated[
        float | None,
        _option("--max-drop", "D", "Fail if the candidate's AUC is more than D lower."),
    ] = None
    positive: _Positive = None
    weight: _Weight = None
    series: _Series = None
    cluster: _Cluster = None
    bootstrap: _Bootstrap = None
    missing: _Policy = _Missing.ERROR
    null: _Nulls = None
    quoting: _Quoting = None
    as_json: _Json = False
    # Accepted only so that `check` can say why it does not apply.
    by: Annotated[_Texts, _option("--by", "COL", "", hidden=True)] = None

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        if self.by:
            raise InputError("The paired test has no groups. Drop --by.")
        if self.weight and self.bootstrap is None:
            raise InputError(
                "DeLong's test has no weights. Add --bootstrap 1000, or drop --weight."
            )
        _check_series_and_bootstrap(self, self.cluster)
        if self.max_drop is not None and not -1 <= self.max_drop <= 1:
            raise InputError(
                f"--max-drop is a difference of AUCs, such as 0.01, not {self.max_drop}."
            )

    def request(self) -> Request:
        """Return what to read. The baseline is the first score."""
        return _request(self, [self.baseline, self.candidate], [], {}, self.cluster)


@dataclass(frozen=True)
class Merge:
    """Add saved summaries, and report on their rows."""

    paths: Annotated[list[str], typer.Argument(metavar="SUMMARY...", help="What --save wrote.")]
    cost_ratio: _CostRatio = None
    prevalence: _Prevalence = None
    save: _Save = None
    plot: _Plot = None
    as_json: _Json = False
    as_csv: _Csv = False

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        _check_outputs(self)


Options = Report | Compare | Merge


def _request(
    options: Report | Compare,
    scores: list[str],
    flags: list[str],
    thresholds: dict[str | None, float],
    cluster: str | None,
) -> Request:
    return Request(
        label=options.label,
        scores=scores,
        flags=flags,
        thresholds=thresholds,
        positive=options.positive,
        weight=options.weight,
        by=options.by or [],
        series=options.series or [] if _uses_series(options, cluster) else [],
        cluster=cluster,
        omit=options.missing == _Missing.OMIT,
        nulls=options.null or [],
        quoting=options.quoting,
    )


def _number(option: str, text: str) -> float:
    if (number := typed_number(text)) is None:
        raise InputError(f"{option} must be a plain number, not {text!r}.")
    return number


def _thresholds(typed: list[str]) -> dict[str | None, float]:
    """Return the last threshold for each name or for None, in the order that those were typed."""
    last: dict[str | None, str] = {}
    for text in typed:
        name, is_named, value = text.rpartition("=")
        key = name.strip() if is_named else None
        if key in last:
            advice = "" if is_named else " Give each score its own with NAME=T."
            tell(f"warning: --threshold {text} replaces the earlier {last.pop(key)}.{advice}")
        last[key] = value
    return {key: _number("--threshold", value) for key, value in last.items()}


def _uses_series(options: Report | Compare, cluster: str | None) -> bool:
    return ":" in (cluster or "") or (isinstance(options, Report) and options.events is not None)


def _check_series_and_bootstrap(options: Report | Compare, cluster: str | None) -> None:
    if options.series and not _uses_series(options, cluster):
        tell("warning: --series has no effect without --events or --cluster COL:WIDTH.")
    if options.bootstrap is not None and not 2 <= options.bootstrap <= MAX_RESAMPLES:
        raise InputError(
            f"--bootstrap takes from 2 to {MAX_RESAMPLES:,} resamples, such as 1000, "
            f"not {options.bootstrap}."
        )


def _check_outputs(options: Report | Merge) -> None:
    if options.cost_ratio is not None:
        non_negative("--cost-ratio", options.cost_ratio)
    if options.prevalence is not None:
        rate("--prevalence", options.prevalence, ends_allowed=False)
    if options.as_csv and options.as_json:
        raise InputError("--csv and --json both take standard output. Choose one.")
    if options.as_csv and options.prevalence is not None:
        tell("warning: --prevalence moves only the hull, and no precision in the CSV.")
    if options.plot and options.plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot needs a name that ends in {', '.join(_PICTURES)}.")
    if options.plot and not find_spec("matplotlib"):
        raise InputError("--plot needs matplotlib. Install it with: pip install matplotlib")
