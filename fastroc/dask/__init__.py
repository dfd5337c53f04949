"""Metrics of Dask arrays and series. They need the extra ``dask``.

Each function runs on the current Dask scheduler and returns its result. A task uses one thread.
"""

try:
    from fastroc.dask._metrics import confusion, roc_auc, sketch
except ModuleNotFoundError as error:
    raise ImportError("fastroc.dask needs Dask: pip install 'dask[array,dataframe]'") from error

__all__ = ["confusion", "roc_auc", "sketch"]
