"""Dask collections, computed so that their rows stay side by side.

Dask's optimiser can give each column a shuffle of its own, even among the series of one frame, and
two shuffles order the rows differently. So columns run in one graph that is not optimised, and
must have the very same shuffles in it.
"""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fastroc._errors import InputError

_SHUFFLES = {
    "diskshuffle",
    "simpleshuffle",
    "taskshuffle",
    "p2pshuffle",
    "hashjoinp2p",
    "broadcastjoin",
}
"""Dask's names for the steps that move rows between partitions."""
_REARRANGING = {"blockwisemerge", "sort_index", "SortValuesBlockwise.operation"}
"""Those that move rows within a partition. Their order depends on where the partitions end, which
the optimiser chooses by the size of the columns that it reads."""


class _Order(NamedTuple):
    """What decides the order of a column's rows."""

    shuffles: frozenset[Any]
    rearranged_partitions: int


def is_lazy(data: Any) -> bool:
    """Tell whether this is a Dask collection, or an object that can wrap one."""
    return hasattr(type(data), "__dask_graph__") and "dask" in sys.modules


def computed(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with every lazy one computed, the parts of a compound key included."""
    if "dask" not in sys.modules or not any(map(_has_lazy_part, arguments.values())):
        return arguments
    compound = {name: data for name, data in arguments.items() if isinstance(data, Mapping)}
    columns = {name: data for name, data in arguments.items() if name not in compound}
    for name, parts in compound.items():
        columns |= {f"{name}[{key!r}]": part for key, part in parts.items()}
    columns = _compute(columns)
    for name, parts in compound.items():
        columns[name] = {key: columns[f"{name}[{key!r}]"] for key in parts}
    return {name: columns[name] for name in arguments}


def _has_lazy_part(data: Any) -> bool:
    return any(map(is_lazy, data.values())) if isinstance(data, Mapping) else is_lazy(data)


def _compute(columns: dict[str, Any]) -> dict[str, Any]:
    columns, reordered = side_by_side(columns)
    lazy = {name: column for name, column in columns.items() if is_lazy(column)}
    # The optimiser spares reading other columns. It is safe for series alone or arrays alone,
    # unless their rows are moved.
    may_optimise = not reordered and len(set(map(_is_series, lazy.values()))) == 1
    tasks = lazy.values() if may_optimise else map(_as_one_task, lazy.values())
    results = sys.modules["dask"].compute(*tasks, optimize_graph=may_optimise)
    return columns | dict(zip(lazy, results, strict=True))


def side_by_side(columns: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return columns whose rows pair up if they run unoptimised, and whether any rows are moved."""
    # An array was optimised alone when it was made, and a series can match it only likewise.
    if any(is_lazy(column) and not _is_series(column) for column in columns.values()):
        columns = {name: c.optimize() if _is_series(c) else c for name, c in columns.items()}
    orders = {name: _order_of(column) for name, column in columns.items() if column is not None}
    moved = [name for name, order in orders.items() if any(order)]
    if not moved:
        return columns, False
    first = orders[moved[0]]
    for name, (shuffles, rearranged) in orders.items():
        if shuffles != first.shuffles or rearranged not in (0, first.rearranged_partitions):
            raise InputError(
                f"{moved[0]} and {name} do not come from the same shuffle, sort or merge of a Dask "
                "frame, so their rows may be in different orders. Pass the frame's series, as in "
                "frame.y rather than frame.y.values, and assign any other column to the frame. "
                "Or persist the frame first."
            )
    return columns, True


def _is_series(column: Any) -> bool:
    """Tell whether this is a Dask series or frame, which the optimiser has yet to plan."""
    is_frame = is_lazy(column) and hasattr(type(column), "divisions")
    return is_frame and getattr(column, "ndim", 0) > 0


def _as_one_task(column: Any) -> Any:
    """Hide a series from the optimiser, which `compute` would run on it whatever it is told."""
    if not _is_series(column):
        return column
    join, arguments = column.__dask_postcompute__()
    return sys.modules["dask"].delayed(join)(column.to_delayed(optimize_graph=False), *arguments)


def _order_of(column: Any) -> _Order:
    steps = list(_steps(column.__dask_graph__() or {})) if is_lazy(column) else []
    shuffles = frozenset(key for key, kind in steps if kind in _SHUFFLES)
    return _Order(shuffles, sum(kind in _REARRANGING for _, kind in steps))


def _steps(graph: Mapping[Any, Any]) -> Iterator[tuple[Any, str]]:
    """Yield the key and the name of each partition's step, those fused inside others included."""
    for key, task in graph.items():
        if not hasattr(type(task), "func") and not isinstance(task, tuple):
            continue  # Data that were persisted keep the key of the step that made them.
        kind = str(key[0]).rpartition("-")[0] if isinstance(key, tuple) else ""
        yield key, task.func.__qualname__ if kind == "operation" else kind
        for fused in getattr(task, "args", ())[:1]:
            if isinstance(fused, dict):
                yield from _steps(fused)
