"""The picture of events caught against false alarms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastroc._errors import InputError
from fastroc._metrics.events import Events
from fastroc.plot._frame import Entries, described, owner, rate_axes, with_legend
from fastroc.plot._guides import draw_baselines
from fastroc.plot._lines import draw_line
from fastroc.plot._thinning import Trace

_CHANCE_RATES = np.union1d(np.geomspace(1e-10, 1, 200), np.linspace(0, 1, 100))
"""Rates close enough that the smooth curve of chance shows no corners, on either scale."""


def events(models: Events | Mapping[Any, Events], *, ax: Axes | None = None) -> Axes:
    """Draw the share of events caught against the false-alarm rate on a log axis, with chance.

    The height of a curve is what a real threshold catches within that rate, as by `Sweep.at` with
    `max_fpr`. `Events.chance` is drawn once if the models agree on it, and otherwise for each.

    Parameters
    ----------
    models : Events, or a mapping from names to them
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    See Also
    --------
    roc : The same picture for rows, where chance is the diagonal.

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> found = fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2)
    >>> fastroc.plot.events({"spikes": found}).get_ylabel()
    'Share of events caught'
    """
    named = _named_events(models)
    ax = rate_axes(ax, "False-alarm rate (share of quiet blocks)", "Share of events caught")
    ax.set_xscale("log")
    entries: Entries = [
        (draw_line(ax, Trace.of_roc(found.sweep()), drawstyle="steps-post"), described(name))
        for name, found in named
    ]
    chances = [
        Trace(_CHANCE_RATES, np.array([found.chance(fpr) for fpr in _CHANCE_RATES]))
        for _, found in named
    ]
    line, shared = draw_baselines(ax, chances, entries)
    return with_legend(ax, [*entries, (line, "Chance" if shared else "Chance, in each colour")])


def _named_events(models: Any) -> list[tuple[Any, Events]]:
    named = list(models.items()) if isinstance(models, Mapping) else [(None, models)]
    if not named:
        raise InputError("There are no models. Pass at least one, as {name: events}.")
    for name, found in named:
        if not isinstance(found, Events):
            raise InputError(
                f"{owner(name)} is a {type(found).__name__}. Pass what fastroc.events returns, "
                "and several as {name: events}."
            )
        if found.sweep()._absent_class():
            absent = "quiet rows" if len(found.start) else "events"
            raise InputError(f"{owner(name)} has no {absent}, and so no curve. Leave it out.")
    return named
