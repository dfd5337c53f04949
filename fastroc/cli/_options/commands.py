"""The options of each command, as the fields of a class that Typer fills from the arguments."""

from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from fastroc._errors import InputError
from fastroc._inputs.arguments import non_negative, rate
from fastroc.cli._exits import Exit, tell
from fastroc.cli._options.request import Quoting, Request
from fastroc.cli._spelling import typed_number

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
    str | None, _option("--cluster", "COL[:WIDTH]", "Rows that are correlated, as in depth:10.")
]
_Policy = Annotated[
    _Missing, _option("--missing", None, "Refuse missing values, or omit their rows.")
]
_Nulls = Annotated[_Texts, _option("--null", "VALUE", "A value that means missing. Repeatable.")]
_Quoting = Annotated[
    Quoting | None, _option("--quoting", None, "How CSV or TSV writes a quote inside a field.")
]
_Json = Annotated[bool, _option("--json", None, "Print JSON instead of tables.")]
_Save = Annotated[Path | None, _option("--save", "FILE", "Write the summary, for merge.")]
_Plot = Annotated[Path | None, _option("--plot", "FILE", "Draw the ROC curves and their hull.")]
_CostRatio = Annotated[
    float, _option("--cost-ratio", "R", "The cost of a miss over that of a false alarm.")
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
    threshold: Annotated[str | None, _option("--threshold", "T", "Also give the rates at T.")] = (
        None
    )
    weight: Annotated[str | None, _option("--weight", "COL", "Sample weights.")] = None
    by: Annotated[
        _Texts, _option("--by", "COL", "Group by a column, a Hive partition or 'file'. Repeatable.")
    ] = None
    cluster: _Cluster = None
    missing: _Policy = _Missing.ERROR
    null: _Nulls = None
    quoting: _Quoting = None
    cost_ratio: _CostRatio = 1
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

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        needs_scores = not self.flag or self.min_auc is not None or self.threshold is not None
        if needs_scores and not self.score:
            raise InputError("Name a column of scores with --score.")
        if self.save and len(self.score or self.flag or []) != 1:
            raise InputError("--save writes the summary of one --score. Run once for each.")
        if self.threshold is not None and typed_number(self.threshold) is None:
            raise InputError(f"--threshold must be a plain number, not {self.threshold!r}.")
        if self.min_auc is not None:
            rate("--min-auc", self.min_auc)
        if self.cluster and not self.has_intervals():
            tell("warning: --cluster has no effect, since weights and sketches give no interval.")
        _check_hull_and_plot(self)

    def has_intervals(self) -> bool:
        """Tell whether an AUC gets a confidence interval."""
        return not (self.sketch or self.weight)

    def request(self) -> Request:
        """Return what to read."""
        cluster = self.cluster and (self.cluster if self.has_intervals() else None)
        return _request(self, self.score or [], self.flag or [], cluster)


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
    cluster: _Cluster = None
    missing: _Policy = _Missing.ERROR
    null: _Nulls = None
    quoting: _Quoting = None
    as_json: _Json = False
    # These two are accepted only so that `check` can say why they do not apply.
    weight: Annotated[str | None, _option("--weight", "COL", "", hidden=True)] = None
    by: Annotated[_Texts, _option("--by", "COL", "", hidden=True)] = None

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        if self.weight or self.by:
            raise InputError(
                "The paired test has no weights and no groups. Drop --weight and --by."
            )
        if self.max_drop is not None and not -1 <= self.max_drop <= 1:
            raise InputError(
                f"--max-drop is a difference of AUCs, such as 0.01, not {self.max_drop}."
            )

    def request(self) -> Request:
        """Return what to read. The baseline is the first score."""
        return _request(self, [self.baseline, self.candidate], [], self.cluster)


@dataclass(frozen=True)
class Merge:
    """Add saved summaries, and report on their rows."""

    paths: Annotated[list[str], typer.Argument(metavar="SUMMARY...", help="What --save wrote.")]
    cost_ratio: _CostRatio = 1
    prevalence: _Prevalence = None
    save: _Save = None
    plot: _Plot = None
    as_json: _Json = False

    def check(self) -> None:
        """Refuse bad options before any file is read."""
        _check_hull_and_plot(self)


Options = Report | Compare | Merge


def parse_arguments(arguments: list[str] | None) -> Options | Exit:
    """Return the options, or the exit code if Typer has printed help or a usage error instead."""
    # Typer exits with 1 on several mishaps, and 1 means a failed gate. So no work runs inside it.
    parsed: list[Options] = []
    app = typer.Typer(
        help="Exact ROC metrics of CSV, Parquet, Arrow, JSON Lines and LAS files.",
        epilog="Exit codes: 0 fine, 1 a gate failed, 2 bad input or usage, 3 a gate is undecided.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        result_callback=parsed.append,
    )
    for command in (Report, Compare, Merge):
        app.command()(command)
    try:
        app(arguments, prog_name="fastroc")
    except SystemExit as stop:
        if stop.code:
            return Exit.BAD_INPUT
    return parsed[0] if parsed else Exit.FINE


def _request(
    options: Report | Compare, scores: list[str], flags: list[str], cluster: str | None
) -> Request:
    return Request(
        label=options.label,
        scores=scores,
        flags=flags,
        positive=options.positive,
        weight=options.weight,
        by=options.by or [],
        cluster=cluster,
        omit=options.missing == _Missing.OMIT,
        nulls=options.null or [],
        quoting=options.quoting,
    )


def _check_hull_and_plot(options: Report | Merge) -> None:
    non_negative("--cost-ratio", options.cost_ratio)
    if options.prevalence is not None:
        rate("--prevalence", options.prevalence, ends_allowed=False)
    if options.plot and options.plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot needs a name that ends in {', '.join(_PICTURES)}.")
    if options.plot and not find_spec("matplotlib"):
        raise InputError("--plot needs matplotlib. Install it with: pip install matplotlib")
