"""Dask collections among the arguments, computed so that their rows stay side by side."""

import sys
from collections.abc import Mapping
from typing import Any

from fastroc._inputs.containers.shuffles import is_shuffled_array, require_one_order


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
    if any(map(is_shuffled_array, columns)):  # Then Dask optimises each series alone too.
        require_one_order(names, [c.optimize() if hasattr(c, "expr") else c for c in columns])
    result_of = dict(zip(lazy, sys.modules["dask"].compute(*columns), strict=True))

    def replaced(data: Any) -> Any:
        if _is_compound(data):
            return {key: replaced(part) for key, part in data.items()}
        return result_of.get(id(data), data)

    return {name: replaced(data) for name, data in arguments.items()}


def _is_compound(data: Any) -> bool:
    return isinstance(data, Mapping) and not is_lazy(data)
