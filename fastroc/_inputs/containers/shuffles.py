"""Telling whether Dask arrays from a shuffled data frame have their rows in one order.

Series of one frame that are computed together share its shuffles. An array made from a series is
optimised alone, and keeps shuffles of its own. Those can give it another order in two ways: the
shuffle on disk orders rows anew each time that it runs, and any shuffle or join deals them out by
the number of partitions, which the optimiser chooses by the size of the columns that it reads.
"""

import functools
import operator
import sys
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastroc._errors import InputError

_ON_DISK = "diskshuffle"
_SHUFFLES = {_ON_DISK, "taskshuffle", "p2pshuffle", "hashjoinp2p", "broadcastjoin"}
"""Dask's names for the steps that each give one partition of a shuffle or join."""
_SORTING = "set_partitions_pre"
"""Its name for the step that deals rows out by ranges, for `sort_values` and `set_index`."""


def require_one_order(names: Sequence[str], columns: Sequence[Any]) -> None:
    """Refuse an array whose order is left to shuffles that the other columns do not share."""
    suspects = [n for n, column in zip(names, columns, strict=True) if is_shuffled_array(column)]
    if not suspects:
        return
    shuffles = [_shuffles(column) for column in columns]
    if len(set(shuffles)) == 1:
        return
    partition_counts = [Counter(map(_kind, own)) for own in shuffles if own]
    dealt_alike = all(counts == partition_counts[0] for counts in partition_counts)
    # Each set of shuffles makes one order, as does none. A settled column fits the others'.
    orders = {
        own
        for column, own in zip(columns, shuffles, strict=True)
        if not (own and _is_settled(column, own, dealt_alike))
    }
    if len(orders) > 1:
        raise InputError(
            f"{suspects[0]} is a Dask array from a shuffled data frame, and its rows come in "
            "another order than those of the other columns. Pass the frame's series, as in "
            "frame.y rather than frame.y.values, or persist the frame first."
        )


def _is_settled(column: Any, shuffles: frozenset[Any], dealt_alike: bool) -> bool:
    """Tell whether a column would be the same after the shuffles of any other."""
    if dealt_alike:
        on_disk = any(_kind(step) == _ON_DISK for step in shuffles)
        return not on_disk or _survives_reversal(column, shuffles)
    is_sorted = any(_kind(step) == _SORTING for step in _steps(column.__dask_graph__()))
    return is_sorted and _survives_reversal(column, shuffles)


def _survives_reversal(column: Any, shuffles: frozenset[Any]) -> bool:
    """Tell whether reversing the shuffled rows leaves a column as it is, as a full sort does."""
    dask = sys.modules["dask"]
    chunks = column.to_delayed(optimize_graph=False)
    hashes = dask.delayed([dask.delayed(_hash)(own) for own in getattr(chunks, "flat", chunks)])
    graph = dict(hashes.__dask_graph__())
    # Each step after the last shuffle gets a twin. A cluster would ignore new tasks for old keys.
    _, inputs_of = dask.optimization.cull(graph | dict.fromkeys(shuffles), [hashes.key])
    twins = {s: f"reversed-{uuid.uuid4().hex}" for s in inputs_of if inputs_of[s] or s in shuffles}
    for step, twin in twins.items():
        if step in shuffles:
            graph[twin] = _backwards, step
        else:
            run = functools.partial(_run, step, graph[step], inputs_of[step])
            graph[twin] = run, *(twins.get(own, own) for own in inputs_of[step])
    graph[verdict := f"survives-{uuid.uuid4().hex}"] = operator.eq, hashes.key, twins[hashes.key]
    return bool(type(hashes)(verdict, graph).compute())


def _run(step: Any, task: Any, inputs: list[Any], *values: Any) -> Any:
    """Run one task of a graph on other values of its inputs."""
    dask = sys.modules["dask"]
    given = {key: (dask.core.literal(value),) for key, value in zip(inputs, values, strict=True)}
    return dask.get(given | {step: task}, step)


def _hash(chunk: Any) -> Any:
    return sys.modules["dask"].base.tokenize(np.asarray(chunk))


def _backwards(partition: Any) -> Any:
    return partition.iloc[::-1]


def is_shuffled_array(column: Any) -> bool:
    return hasattr(type(column), "numblocks") and bool(_shuffles(column))


def _shuffles(column: Any) -> frozenset[Any]:
    return frozenset(step for step in column.__dask_graph__() or () if _kind(step) in _SHUFFLES)


def _steps(graph: Mapping[Any, Any]) -> Iterator[Any]:
    """Yield the keys of a graph, and those of the steps that were fused inside its tasks."""
    for step, task in graph.items():
        yield step
        for inner in getattr(task, "args", ())[:1]:
            if isinstance(inner, dict):
                yield from _steps(inner)


def _kind(step: Any) -> str:
    """Return the name of a partition's step without the hash that ends it."""
    return str(step[0]).rpartition("-")[0] if isinstance(step, tuple) else ""
