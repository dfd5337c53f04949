"""Metrics of Dask arrays and series. They need the extra ``dask``.

Each function runs on the current Dask scheduler and returns its result. A task uses one thread.
"""

from fastroc._public import publish as _publish

try:
    from fastroc.dask._metrics import average_precision, confusion, roc_auc, sketch, sweep
except ModuleNotFoundError as error:
    raise ImportError("fastroc.dask needs Dask: pip install 'dask[array,dataframe]'") from error

__all__ = ["average_precision", "confusion", "roc_auc", "sketch", "sweep"]

_publish(__name__, __all__)
