"""Dask collections among the arguments, computed together so that their rows stay side by side."""

import sys
from collections.abc import Mapping
from typing import Any


def is_lazy(data: Any) -> bool:
    """Tell whether this is a Dask collection, or an object that can wrap one."""
    return hasattr(type(data), "__dask_graph__") and "dask" in sys.modules


def computed(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with every lazy one computed, the parts of a compound key included.

    A shuffle orders its rows anew each time it runs, so all columns must come from one run.
    """
    if "dask" not in sys.modules:
        return arguments
    lazy = {id(c): c for data in arguments.values() for c in _columns_of(data) if is_lazy(c)}
    if not lazy:
        return arguments
    results = dict(zip(lazy, sys.modules["dask"].compute(*lazy.values()), strict=True))

    def replaced(data: Any) -> Any:
        if isinstance(data, Mapping) and not is_lazy(data):
            return {key: results.get(id(part), part) for key, part in data.items()}
        return results.get(id(data), data)

    return {name: replaced(data) for name, data in arguments.items()}


def _columns_of(data: Any) -> list[Any]:
    return list(data.values()) if isinstance(data, Mapping) and not is_lazy(data) else [data]
