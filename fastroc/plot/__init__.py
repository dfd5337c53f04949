"""Pictures of curves, events, intervals, costs and counts. They need the extra ``plot``."""

from fastroc._public import publish as _publish

try:
    from fastroc.plot._cost import cost
    from fastroc.plot._events import events
    from fastroc.plot._intervals import intervals
    from fastroc.plot._matrix import confusion
    from fastroc.plot._precision import precision_recall
    from fastroc.plot._roc import roc
except ModuleNotFoundError as error:
    raise ImportError("fastroc.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["confusion", "cost", "events", "intervals", "precision_recall", "roc"]

_publish(__name__, __all__)
