"""The options of each command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from fastroc.cli import _commands
from fastroc.cli._commands import Output
from fastroc.cli._exits import Parsed
from fastroc.cli._request import Request

app = typer.Typer(
    help="Exact ROC metrics of CSV, Parquet, JSON Lines and LAS files.",
    epilog="Exit codes: 0 fine, 1 a gate failed, 2 bad input or usage, 3 a gate is undecided.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
_Json = Annotated[bool, _option("--json", None, "Print JSON instead of tables.")]
_Save = Annotated[Path | None, _option("--save", "FILE", "Write the summary, for merge.")]
_Plot = Annotated[Path | None, _option("--plot", "FILE", "Draw the ROC curves and their hull.")]
_CostRatio = Annotated[
    float, _option("--cost-ratio", "R", "The cost of a miss over that of a false alarm.")
]
_Prevalence = Annotated[
    float | None, _option("--prevalence", "P", "The share of positives in deployment.")
]


@app.command()
def report(
    paths: _Paths,
    label: _Label,
    score: Annotated[_Texts, _option("--score", "COL[:lower]", "Scores. Repeatable.")] = None,
    flag: Annotated[
        _Texts, _option("--flag", "COL[=VALUE]", "Hard predictions. Repeatable.")
    ] = None,
    positive: _Positive = None,
    threshold: Annotated[
        str | None, _option("--threshold", "T", "Also give the rates at T.")
    ] = None,
    weight: Annotated[str | None, _option("--weight", "COL", "Sample weights.")] = None,
    by: Annotated[
        _Texts, _option("--by", "COL", "Group by a column, a Hive partition or 'file'. Repeatable.")
    ] = None,
    cluster: _Cluster = None,
    missing: _Policy = _Missing.ERROR,
    null: _Nulls = None,
    cost_ratio: _CostRatio = 1,
    prevalence: _Prevalence = None,
    min_auc: Annotated[
        float | None, _option("--min-auc", "X", "Fail if a score's AUC over all rows is below X.")
    ] = None,
    sketch: Annotated[
        bool, _option("--sketch", None, "Use constant memory, and bound the AUC.")
    ] = False,
    save: _Save = None,
    plot: _Plot = None,
    as_json: _Json = False,
) -> None:
    """Measure detectors, and say which to deploy for which costs."""
    omit = missing == _Missing.OMIT
    request = Request(
        label, score or [], flag or [], positive, weight, by or [], cluster, omit, null or []
    )
    output = Output(save, plot, as_json, cost_ratio, prevalence)
    raise Parsed(lambda: _commands.report(paths, request, output, threshold, min_auc, sketch))


@app.command()
def compare(
    paths: _Paths,
    label: _Label,
    baseline: Annotated[str, _option("--baseline", "COL[:lower]", "The scores to beat.")],
    candidate: Annotated[str, _option("--candidate", "COL[:lower]", "The new scores.")],
    max_drop: Annotated[
        float | None,
        _option("--max-drop", "D", "Fail if the candidate's AUC is more than D lower."),
    ] = None,
    positive: _Positive = None,
    cluster: _Cluster = None,
    missing: _Policy = _Missing.ERROR,
    null: _Nulls = None,
    as_json: _Json = False,
    weight: Annotated[str | None, _option("--weight", "COL", "", hidden=True)] = None,
    by: Annotated[_Texts, _option("--by", "COL", "", hidden=True)] = None,
) -> None:
    """Test two detectors on the same rows."""
    scores, omit = [baseline, candidate], missing == _Missing.OMIT
    request = Request(label, scores, [], positive, weight, by or [], cluster, omit, null or [])
    raise Parsed(lambda: _commands.compare(paths, request, max_drop, as_json))


@app.command()
def merge(
    paths: Annotated[list[str], typer.Argument(metavar="SUMMARY...", help="What --save wrote.")],
    cost_ratio: _CostRatio = 1,
    prevalence: _Prevalence = None,
    save: _Save = None,
    plot: _Plot = None,
    as_json: _Json = False,
) -> None:
    """Add saved summaries, and report on their rows."""
    raise Parsed(
        lambda: _commands.merge(paths, Output(save, plot, as_json, cost_ratio, prevalence))
    )
