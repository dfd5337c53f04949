"""Dask collections among the arguments, computed so that their rows stay side by side.

Dask's shuffle on disk orders its rows anew each time that it runs. Series that are computed
together share one run. An array made from a series keeps a shuffle of its own, even then.
"""

import sys
from collections.abc import Mapping
from typing import Any

from fastroc._errors import InputError


def is_lazy(data: Any) -> bool:
    """Tell whether this is a Dask collection, or an object that can wrap one."""
    return hasattr(type(data), "__dask_graph__") and "dask" in sys.modules


def computed(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with every lazy one computed, the parts of a compound key included."""
    if "dask" not in sys.modules:
        return arguments
    lazy = {
        id(column): (name, column)
        for name, data in arguments.items()
        for column in (data.values() if _is_compound(data) else [data])
        if is_lazy(column)
    }
    if not lazy:
        return arguments
    names, columns = zip(*lazy.values(), strict=True)
    results = sys.modules["dask"].compute(*columns)
    _require_one_order(names, columns, results)
    result_of = dict(zip(lazy, results, strict=True))

    def replaced(data: Any) -> Any:
        if _is_compound(data):
            return {key: replaced(part) for key, part in data.items()}
        return result_of.get(id(data), data)

    return {name: replaced(data) for name, data in arguments.items()}


def _is_compound(data: Any) -> bool:
    return isinstance(data, Mapping) and not is_lazy(data)


def _require_one_order(names: tuple[str, ...], columns: tuple[Any, ...], results: Any) -> None:
    """Refuse an array whose order is left to a shuffle that the other columns do not share."""
    arrays = [i for i, column in enumerate(columns) if hasattr(type(column), "numblocks")]
    runs = [frozenset(_steps(columns[i], "barrier-")) for i in arrays]
    if len(arrays) == len(columns) and len(set(runs)) == 1:
        return
    for i, own_runs in zip(arrays, runs, strict=True):
        if own_runs and _depends_on_shuffle(columns[i], results[i]):
            raise InputError(
                f"{names[i]} is a Dask array from a shuffled data frame, and its rows come in "
                "another order than those of the other columns. Pass the frame's series, as in "
                "frame.y rather than frame.y.values, or persist the frame first."
            )


def _depends_on_shuffle(array: Any, result: Any) -> bool:
    """Tell whether reversing the shuffled rows changes an array. After a full sort it does not."""
    graph = dict(array.__dask_graph__())
    for key in _steps(array, "diskshuffle-"):
        graph[key] = (_backwards, graph[key])
    rebuild, extras = array.__dask_postpersist__()
    tokenize = sys.modules["dask"].base.tokenize
    return bool(tokenize(rebuild(graph, *extras).compute()) != tokenize(result))


def _steps(array: Any, prefix: str) -> list[Any]:
    keys = array.__dask_graph__()
    return [key for key in keys if isinstance(key, tuple) and str(key[0]).startswith(prefix)]


def _backwards(partition: Any) -> Any:
    return partition.iloc[::-1]
