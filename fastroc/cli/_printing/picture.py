"""The picture that --plot draws."""

from pathlib import Path
from typing import Any

from fastroc._runtime.atomic import replacing
from fastroc.cli._exits import printable, tell
from fastroc.cli._measuring.results import Measurement, models_of
from fastroc.cli._options.commands import Merge, Report

_PANEL_WIDTH, _HEIGHT = 5.5, 5.75


def draw(
    path: Path, measurements: list[Measurement], options: Report | Merge, prevalence: float | None
) -> None:
    """Draw ROC curves with their hull, precision against recall, and any events, side by side."""
    models = {printable(name): model for name, model in models_of(measurements).items()}
    if not models:
        tell(f"warning: {path} is not drawn, since no detector has rows of both classes.")
        return
    from matplotlib.figure import Figure

    from fastroc import plot

    found = {printable(t.score): t.events for t in measurements if t.events is not None}
    events = {name: e for name, e in found.items() if e.sweep().positives and e.sweep().negatives}
    if found and not events:
        tell(f"warning: {path} shows no events, since their reach leaves no quiet rows.")
    count = 3 if events else 2
    figure = Figure(figsize=(_PANEL_WIDTH * count, _HEIGHT), layout="constrained")
    panels = figure.subplots(1, count)
    # Given any cost or a prevalence, `plot.roc` marks an optimum.
    costs: dict[str, Any] = {}
    if options.cost_ratio is not None:
        costs = {"cost_fn": options.cost_ratio, "prevalence": prevalence}
    plot.roc(models, ax=panels[0], **costs)
    plot.precision_recall(models, ax=panels[1])
    if options.prevalence is not None:
        panels[1].set_title("In these rows: --prevalence moves only the hull", fontsize="small")
    if events:
        plot.events(events, ax=panels[2]).set_box_aspect(1)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
