"""The picture that --plot draws."""

from pathlib import Path

from fastroc._runtime.atomic import replacing
from fastroc.cli._exits import printable, tell
from fastroc.cli._measuring.results import Models


def draw(path: Path, models: Models, cost_ratio: float, prevalence: float | None) -> None:
    """Draw the ROC curves and their hull."""
    if not models:
        tell(f"warning: {path} is not drawn, since no detector has rows of both classes.")
        return
    from matplotlib.figure import Figure

    from fastroc import plot

    figure = Figure(figsize=(6, 6), layout="constrained")
    named = {printable(name): model for name, model in models.items()}
    plot.roc(named, cost_fn=cost_ratio, prevalence=prevalence, ax=figure.add_subplot())
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
