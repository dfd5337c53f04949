"""Reading the requested columns of many files, with a progress bar."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from fastroc._errors import InputError
from fastroc._inputs.scores import cast_exactly
from fastroc.cli._exits import tell
from fastroc.cli._options.request import Plan, Request, parse
from fastroc.cli._reading.columns import FileColumn
from fastroc.cli._reading.formats import open_table
from fastroc.cli._reading.formats.reader import Reader, folded
from fastroc.cli._reading.meanings import Batch, Meanings, Values
from fastroc.cli._reading.paths import STDIN, Source

_LISTED_COLUMNS = 100


class Batches:
    """The rows of all files.

    Each iteration reads the files anew, and gives every group and cluster the same number as
    before. `plan` and `meanings` exist once the first file is open.
    """

    plan: Plan
    meanings: Meanings

    def __init__(self, sources: list[Source], request: Request, max_groups: int) -> None:
        self._sources, self._request, self._max_groups = sources, request, max_groups

    def __iter__(self) -> Iterator[Batch]:
        """Yield the rows. If there are none at all, yield one empty batch."""
        sizes = [0 if s.path == STDIN else os.path.getsize(s.path) for s in self._sources]
        done, batch, hints = 0, None, self._request.hints()
        with _progress_bar(sum(sizes)) as show:
            for source, size in zip(self._sources, sizes, strict=True):
                name = "standard input" if source.path == STDIN else source.path
                with _open(source.path) as file, open_table(name, file, hints) as reader:
                    for batch in self._read(reader, source):
                        yield batch
                        show(done + (size and file.tell()))
                done += size
        if batch is None:
            nothing = Values(np.zeros(0, bool), np.zeros(0, bool))
            detectors = dict.fromkeys([*self.plan.scores, *self.plan.flags], nothing)
            yield Batch(nothing, detectors, nothing if self._request.weight else None, None, None)

    def joined(self) -> Batch:
        """Return all rows as one batch."""
        labels, detectors, *others = zip(*self, strict=True)
        return Batch(
            _join("the labels", labels),
            {name: _join(name, [own[name] for own in detectors]) for name in detectors[0]},
            *(parts[0] and _join("a column", parts) for parts in others),
        )

    def _read(self, reader: Reader, source: Source) -> Iterator[Batch]:
        if not hasattr(self, "plan"):
            self.plan = parse(self._request, lambda name: reader.find(name) is not None)
            self.meanings = Meanings(self._request, self.plan, self._max_groups)
        positions = {name: reader.find(name) for name in self.plan.columns(self._request)}
        constants = {folded(name): value for name, value in source.constants.items()}
        indices = sorted({index for index in positions.values() if index is not None})
        for name, index in positions.items():
            if index is None and not (indices and folded(name) in constants):
                raise _unknown_column(reader, name, source)
        columns = {name: FileColumn(reader, name, self._request.nulls) for name in positions}
        for raw, place in reader.read(indices):
            if not len(raw[0]):
                continue
            for name, index in positions.items():
                if index is None:
                    own = pa.repeat(os.fsencode(constants[folded(name)]), len(raw[0]))
                else:
                    own = raw[indices.index(index)]
                columns[name].load(own, place)
            yield self.meanings.batch(columns)


def _unknown_column(reader: Reader, name: str, source: Source) -> InputError:
    present = ", ".join(repr(column[:60]) for column in reader.header[:_LISTED_COLUMNS])
    if (more := len(reader.header) - _LISTED_COLUMNS) > 0:
        present += f" and {more} more"
    return InputError(
        f"{reader.name} has no column {name!r}. It has {present}. "
        f"Its path gives {', '.join(map(repr, source.constants))}."
    )


def _join(name: str, parts: Sequence[Values]) -> Values:
    missing = np.concatenate([part.missing for part in parts])
    arrays = [part.values for part in parts]
    if len({array.dtype for array in arrays}) == 1:
        return Values(np.concatenate(arrays), missing)
    if any(array.dtype == np.float32 for array in arrays):
        tell(f"warning: {name} is float32 in only some files, where 0.7, say, is not quite 0.7.")
    arrays = [np.where(part.missing, part.values.dtype.type(0), part.values) for part in parts]
    for dtype in (np.float64, np.int64, np.uint64):
        exact = [cast for array in arrays if (cast := cast_exactly(array, dtype)) is not None]
        if len(exact) == len(arrays):
            return Values(np.concatenate(exact), missing)
    raise InputError(f"{name} mixes decimals with integers above 2^53, and no type holds both.")


def _open(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    return contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")


@contextlib.contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=total or None)
        yield lambda done: bar.update(task, completed=done)
