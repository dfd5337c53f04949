"""Files of any supported format, as batches of Arrow columns."""

import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from fastroc._errors import InputError
from fastroc.cli._reading.formats.delimited import DelimitedReader
from fastroc.cli._reading.formats.jsonl import JsonLinesReader
from fastroc.cli._reading.formats.las import LasReader
from fastroc.cli._reading.formats.parquet import ParquetReader
from fastroc.cli._reading.formats.reader import Reader
from fastroc.cli._reading.formats.text import Text

_HEAD_BYTES = 1024
_REFUSED = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive. Save the sheet as CSV",
    rb"LASF": "a lidar point cloud, not a well log. Export its columns as CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "not compressed with gzip. Decompress it first",
    rb"\x89FASTROC": "a saved summary. Read it with fastroc merge",
}


@contextlib.contextmanager
def open_table(name: str, file: BinaryIO, hints: list[str]) -> Iterator[Reader]:
    """Yield the reader for a file's content. `hints` are names that its header may hold."""
    try:
        yield _reader(name, file, hints)
    except (EOFError, zlib.error, gzip.BadGzipFile, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"{name} is truncated or damaged: {error}") from error


def _reader(name: str, file: Any, hints: list[str]) -> Reader:
    head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        direct = file.seekable() and not isinstance(file, gzip.GzipFile)
        return ParquetReader(name, file if direct else io.BytesIO(head + file.read()))
    whole = io.BufferedReader(_Rewound(head, file))
    if head.startswith(b"\x1f\x8b") and not isinstance(file, gzip.GzipFile):
        return _reader(name, gzip.GzipFile(fileobj=whole), hints)
    for signature, advice in _REFUSED.items():
        if re.match(signature, head):
            raise InputError(f"{name} is {advice}.")
    text = Text(name, whole, head)
    start = text.first.data
    if not start.strip():
        raise InputError(f"{name} is empty. It needs at least a header.")
    if re.match(rb"\s*+(?:#[^\n]*+\s*+)*+~[A-Za-z]", start):
        return LasReader(text)
    if re.match(rb"\s*\[\s*\{", start):
        raise InputError(f"{name} is one JSON array. Save it as JSON Lines: an object to a line.")
    if re.match(rb'\s*+(?:.*+\n){0,2}[ \t]*\{\s*["}]', start):
        return JsonLinesReader(text)
    return DelimitedReader(text, hints)


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or int(self._rest.readinto(buffer))
