"""Files of any supported format, as batches of Arrow columns. The content decides the format.

A format's reader is imported only for a file of that format, so that a short run starts quickly.
"""

import contextlib
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from fastroc._errors import InputError
from fastroc.cli._reading.formats.columnar import arrow_reader, parquet_reader
from fastroc.cli._reading.formats.reader import Guidance, Reader
from fastroc.cli._reading.formats.streams import Stream
from fastroc.cli._reading.formats.text import Text

_REFUSED = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive. Save the sheet as CSV",
    rb"LASF": "a lidar point cloud, not a well log. Export its columns as CSV",
    rb"\xfd7zXZ|\x04\x22\x4d\x18|\x89LZO|\x82SNAPPY|\xff\x06\0\0sNaPpY|7z\xbc\xaf": (
        "compressed with something other than gzip, zstd or bzip2. Decompress it first"
    ),
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY": "compressed twice. Decompress it first",
    rb"\x93NUMPY": "a NumPy .npy array. Save it as CSV or Parquet, or call fastroc from Python",
    rb"(?s)ORC.*\0": "an ORC file. Convert it to Parquet",
    rb"Obj\x01": "an Avro file. Convert it to Parquet",
    rb"FEA1.*\0": "a Feather file of version 1. Save it as version 2, or as Parquet",
    rb"\x89FASTROC": "a saved summary. Read it with fastroc merge",
}


@contextlib.contextmanager
def open_table(name: str, file: BinaryIO, guidance: Guidance) -> Iterator[Reader | None]:
    """Yield the reader for a file, or None if the file is empty."""
    try:
        with contextlib.ExitStack() as cleanup:
            yield _reader(name, Stream(name, file, cleanup), guidance)
    except (EOFError, zlib.error, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"{name} is truncated or damaged: {error}") from error


def _reader(name: str, stream: Stream, guidance: Guidance) -> Reader | None:
    if stream.head.startswith(b"PAR1"):
        reader = parquet_reader(name, stream.seekable(), guidance)
        return reader if reader.fields else None
    if stream.head.startswith(b"ARROW1\0"):
        return arrow_reader(name, pa.ipc.open_file(stream.seekable()))
    if stream.head.startswith(b"\xff\xff\xff\xff"):
        return arrow_reader(name, pa.ipc.open_stream(stream.content))
    for signature, advice in _REFUSED.items():
        if re.match(signature, stream.head):
            raise InputError(f"{name} is {advice}.")
    text = Text(name, stream.content, stream.head)
    start = text.first.data
    # pandas writes a frame without columns as a pair of quotes.
    if start.strip() in (b"", b'""') and not any(c.data.strip() for c in text.chunks(len(start))):
        return None
    # Read as a header, such a line would put each name above the next column.
    if re.match(rb"(?:#.*\n)*?#(?:fields\t|Fields: )", start):
        raise InputError(
            f"{name} names its columns in a #fields line, as Zeek and IIS do. Give it a plain "
            "header, as with: zeek-cut -m < FILE | fastroc report - --null - --quoting none"
        )
    if re.match(rb"\s*+(?:#[^\n]*+\s*+)*+~[A-Za-z]", start):
        from fastroc.cli._reading.formats.las import LasReader

        return LasReader(text)
    if re.match(rb'\s*+(?:\[\s*+[\[{]|(?:.*+\n){0,2}[ \t]*\{\s*["}])', start):
        from fastroc.cli._reading.formats.jsonl import JsonLinesReader

        return JsonLinesReader(text)
    from fastroc.cli._reading.formats.delimited import DelimitedReader

    return DelimitedReader(text, guidance)
