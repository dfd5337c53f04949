"""Parquet."""

from collections.abc import Iterator
from typing import BinaryIO

from pyarrow import parquet

from fastroc.cli._reading.formats.reader import RawBatch, Reader

_BATCH_ROWS = 1 << 20
_BUFFER_BYTES = 1 << 20
"""With a buffer, Arrow reads a row group piece by piece, however large it is."""


class ParquetReader(Reader):
    """A Parquet file, of which only the needed columns are read."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name = name
        self._file = parquet.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        self.header = self._file.schema_arrow.names

    def read(self, indices: list[int]) -> Iterator[RawBatch]:
        names, done = [self.header[i] for i in indices], 0
        for batch in self._file.iter_batches(_BATCH_ROWS, columns=names):
            yield self._placed([batch.column(name) for name in names], done)
            done += batch.num_rows

    @staticmethod
    def _placed(columns: list[object], done: int) -> RawBatch:
        return RawBatch(columns, lambda row: f"row {done + row + 1}")
