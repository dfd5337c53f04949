"""The picture that --plot draws."""

from pathlib import Path
from typing import Any

from fastroc._runtime.atomic import replacing
from fastroc.cli._exits import printable, tell
from fastroc.cli._measuring.results import (
    Json,
    Measurement,
    events_of,
    models_of,
)
from fastroc.cli._options.commands import Merge, Report

_PANEL_WIDTH, _HEIGHT = 5.5, 5.75


def draw(
    path: Path,
    measurements: list[Measurement],
    results: list[Json],
    options: Report | Merge,
    prevalence: float | None,
) -> None:
    """Draw ROC curves with their hull, precision against recall, and any events."""
    models = {printable(name): model for name, model in models_of(measurements).items()}
    if not models:
        tell(f"warning: {path} is not drawn, since no detector has rows of both classes.")
        return
    from matplotlib.figure import Figure

    from fastroc import plot

    has_events = isinstance(options, Report) and options.events
    events = {printable(name): found for name, found in events_of(measurements).items()}
    if has_events and not events:
        tell(f"warning: {path} shows no events, since their reach leaves no quiet rows.")
    count = 2 + bool(events)
    figure = Figure(figsize=(_PANEL_WIDTH * count, _HEIGHT), layout="constrained")
    roc, precision, *others = figure.subplots(1, count)
    # Given any cost or a prevalence, `plot.roc` marks an optimum. The cost of an event is no row's.
    costs: dict[str, Any] = {}
    if options.cost_ratio is not None and not has_events:
        costs = {"cost_fn": options.cost_ratio, "prevalence": prevalence}
    plot.roc(models, ax=roc, **costs)
    plot.precision_recall(models, ax=precision)
    if options.prevalence is not None:
        precision.set_title("In these rows: --prevalence moves only the hull", fontsize="small")
    elif any(any(m.omitted[:2]) for m in measurements if m.omitted):
        title = f"Without omitted rows. With them, the hull's prevalence is {prevalence:.3g}"
        precision.set_title(title, fontsize="small")
    if events:
        plot.events(events, ax=others[0]).set_box_aspect(1)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
