"""Parquet, and Arrow's own files and streams, which are also known as Feather."""

import functools
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

from fastroc._errors import InputError
from fastroc.cli._reading.formats.nested import ShortListError, descend, name_of, steps_within
from fastroc.cli._reading.formats.reader import Field, RawBatch, Reader, Steps

_BATCH_ROWS = 1 << 20
_BUFFER_BYTES = 1 << 20
"""With a buffer, Arrow reads a row group piece by piece, however large it is."""


class _ColumnarReader(Reader):
    """A file that has an Arrow schema."""

    def __init__(self, name: str, schema: Any) -> None:
        self.name = name
        inner = [steps for column in schema for steps in steps_within((column.name,), column.type)]
        self.fields = [Field(name_of(steps), steps) for steps in [*zip(schema.names), *inner]]

    def read(self, wanted: list[Steps]) -> Iterator[RawBatch]:
        done = 0
        for batch in self._batches(list(dict.fromkeys(str(steps[0]) for steps in wanted))):
            columns = [self._values(batch, steps, done) for steps in wanted]
            yield RawBatch(columns, functools.partial(_place, done))
            done += batch.num_rows

    def _batches(self, names: list[str]) -> Iterator[Any]:
        raise NotImplementedError

    def _values(self, batch: Any, steps: Steps, done: int) -> Any:
        try:
            return descend(batch.column(steps[0]), steps[1:])
        except ShortListError as short:
            place = f"{self.name}, {_place(done, short.row)}, column {name_of(steps)!r}"
            raise InputError(f"{place}: {short}") from None


class ParquetReader(_ColumnarReader):
    """A Parquet file, of which only the needed columns are read."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self._file = parquet.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        super().__init__(name, self._file.schema_arrow)

    def _batches(self, names: list[str]) -> Iterator[Any]:
        yield from self._file.iter_batches(_BATCH_ROWS, columns=names)


class ArrowReader(_ColumnarReader):
    """An Arrow file or stream that Arrow has opened."""

    def __init__(self, name: str, opened: Any) -> None:
        self._opened = opened
        super().__init__(name, opened.schema)

    def _batches(self, names: list[str]) -> Iterator[Any]:
        batches = self._opened
        if isinstance(batches, pa.ipc.RecordBatchFileReader):
            batches = map(batches.get_batch, range(batches.num_record_batches))
        for batch in batches:
            needed = batch.select(names)
            needed.validate(full=True)  # Arrow would follow a damaged file's offsets blindly.
            yield needed


def _place(rows_before: int, row: int) -> str:
    return f"row {rows_before + row + 1}"
