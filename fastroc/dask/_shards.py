"""From Dask collections to a summary of each run of rows that they all hold in one chunk."""

import bisect
import itertools
from collections.abc import Callable
from typing import Any

import dask
from dask.delayed import delayed

from fastroc._errors import InputError
from fastroc._inputs.containers import unpack
from fastroc._inputs.labels import ABSENT, find_classes
from fastroc._inputs.weights import read_weighted
from fastroc._runtime.threads import threads

FAN_IN = 8
"""Results that one task combines. It bounds a task's memory and keeps the tree shallow."""


class _MisalignedError(Exception):
    """Chunks of unknown length turned out to differ between the columns."""


def run(
    summarise: Callable[..., Any],
    columns: dict[str, Any],
    options: dict[str, Any],
    finish: Callable[[list[Any]], Any],
) -> Any:
    """Summarise each shard, and compute the task that `finish` builds from the summaries."""
    columns = {name: column for name, column in columns.items() if column is not None}
    chunks = {name: _chunks(name, column) for name, column in columns.items()}
    lengths = [_known_lengths(column) for column in columns.values()]

    def compute(shards: list[list[Any]]) -> Any:
        tasks = [
            delayed(_summarise, nout=2)(
                summarise, dict(zip(columns, shard, strict=True)), options, i
            )
            for i, shard in enumerate(shards)
        ]
        labels = tree(_join_labels, [task[1] for task in tasks], options["pos_label"])
        return dask.compute(finish([task[0] for task in tasks]), labels)[0]

    if None in lengths and len(set(map(len, chunks.values()))) == 1:
        try:  # Columns of one frame line up, and measuring them first would read it twice.
            return compute([list(shard) for shard in zip(*chunks.values(), strict=True)])
        except _MisalignedError:
            pass
    measured = dask.compute(
        *(
            known or list(map(delayed(len), own))
            for known, own in zip(lengths, chunks.values(), strict=True)
        )
    )
    return compute(_aligned(chunks, measured))


def tree(combine: Callable[..., Any], tasks: list[Any], *arguments: Any) -> Any:
    """Return the task that combines all of `tasks`, a few at a time."""
    while True:
        tasks = [
            delayed(combine)(tasks[start : start + FAN_IN], *arguments)
            for start in range(0, len(tasks), FAN_IN)
        ]
        if len(tasks) == 1:
            return tasks[0]


def _chunks(name: str, column: Any) -> list[Any]:
    if not hasattr(column, "to_delayed") or not getattr(column, "ndim", 0):
        raise InputError(
            f"{name} is a {type(column).__name__}. Pass a Dask array or series, or use fastroc's "
            "own function for data in memory."
        )
    if hasattr(column, "numblocks") and column.ndim > 1:
        column = column.rechunk(dict.fromkeys(range(1, column.ndim), -1))
    # Optimised apart, two columns could each get a shuffle of their own, and so another row order.
    chunks = column.to_delayed(optimize_graph=False)
    return list(getattr(chunks, "flat", chunks))


def _known_lengths(column: Any) -> list[int] | None:
    lengths: Any = column.chunks[0] if hasattr(column, "numblocks") else [None]
    return list(lengths) if all(isinstance(length, int) for length in lengths) else None


def _aligned(chunks: dict[str, list[Any]], lengths: tuple[list[int], ...]) -> list[list[Any]]:
    """Cut all columns wherever a chunk of one ends, so that nothing has to be joined."""
    edges = [list(itertools.accumulate(own, initial=0)) for own in lengths]
    for name, own in zip(chunks, edges, strict=True):
        if own[-1] != edges[0][-1]:
            raise InputError(
                f"y_true has {edges[0][-1]} rows but {name} has {own[-1]}. "
                "Pass one value per row in each."
            )

    def piece(own_chunks: list[Any], own_edges: list[int], start: int, stop: int) -> Any:
        index = min(bisect.bisect_right(own_edges, start), len(own_chunks)) - 1
        if own_edges[index : index + 2] == [start, stop]:
            return own_chunks[index]
        return delayed(_cut)(own_chunks[index], start - own_edges[index], stop - own_edges[index])

    spans = list(itertools.pairwise(sorted(set().union(*edges)))) or [(0, 0)]
    return [
        [piece(*column, *span) for column in zip(chunks.values(), edges, strict=True)]
        for span in spans
    ]


def _cut(chunk: Any, start: int, stop: int) -> Any:
    return getattr(chunk, "iloc", chunk)[start:stop]


def _summarise(
    summarise: Callable[..., Any], columns: dict[str, Any], options: dict[str, Any], number: int
) -> tuple[Any, set[Any]]:
    """Return a shard's summary, and the label besides `pos_label` that it holds."""
    if len(set(map(len, columns.values()))) > 1:
        raise _MisalignedError
    try:
        contents = {name: unpack(name, column) for name, column in columns.items()}
        with threads(1):
            summary = summarise(**contents, **options)
            if options["pos_label"] is None:
                return summary, set()
            weights = contents.pop("sample_weight", None)
            (truth, second), _ = read_weighted(options["nan_policy"], weights, **contents)
    except InputError as error:
        raise InputError(f"In chunk {number}: {error}") from None
    predicts_labels = options.get("threshold", 0) is None and second.values.dtype.kind != "b"
    classes = find_classes((truth, second) if predicts_labels else (truth,), options["pos_label"])
    return summary, {classes.negative} - {ABSENT}


def _join_labels(seen: list[set[Any]], pos_label: Any) -> set[Any]:
    """Refuse a third label, which no shard need see by itself."""
    labels = set().union(*seen)
    if len(labels) > 1:
        raise InputError(
            f"The labels include {' and '.join(sorted(map(repr, labels)))}, besides "
            f"pos_label={pos_label!r}. Pass two classes, one of them pos_label."
        )
    return labels
