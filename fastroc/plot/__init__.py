"""Pictures of curves, costs and confusion counts. They need the extra ``plot``."""

from fastroc._public import publish as _publish

try:
    from fastroc.plot._figures import confusion, cost, precision_recall, roc
except ModuleNotFoundError as error:
    raise ImportError("fastroc.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["confusion", "cost", "precision_recall", "roc"]

_publish(__name__, __all__)
