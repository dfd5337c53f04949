"""JSON Lines.

Arrow parses a chunk whose values keep the types of its first row. Any other is read row by row.
"""

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from fastroc.cli._reading.formats.reader import RawBatch, Reader, from_records, spelled
from fastroc.cli._reading.formats.text import Chunk, Text, decode

_ARROW_TYPES = {bool: pa.bool_(), float: pa.float64(), str: pa.string()}


class JsonLinesReader(Reader):
    """An object to a line. Its columns are the first chunk's keys; an absent one is missing."""

    def __init__(self, text: Text) -> None:
        self.name, self._text = text.name, text
        keys = (key for _, record in self._records(text.first) for key in record)
        self.header = list(dict.fromkeys(keys))

    def read(self, indices: list[int]) -> Iterator[RawBatch]:
        names = [self.header[i] for i in indices]
        for chunk in itertools.chain([self._text.first], self._text.rest()):
            yield self._read_quickly(chunk, names) or from_records(
                [
                    (line, [self._as_text(line, name, record.get(name)) for name in names])
                    for line, record in self._records(chunk)
                ],
                len(names),
            )

    def _read_quickly(self, chunk: Chunk, names: list[str]) -> RawBatch | None:
        _, first = next(self._records(chunk), (0, {}))
        for integer_type in (pa.int64(), pa.float64()):  # A first score may be a plain 0.
            types = {**_ARROW_TYPES, int: integer_type}
            with contextlib.suppress(KeyError, UnicodeError, pa.ArrowInvalid):
                schema = pa.schema([(name, types[type(first[name])]) for name in names])
                options = arrow_json.ParseOptions(
                    explicit_schema=schema, unexpected_field_behavior="ignore"
                )
                table = arrow_json.read_json(pa.BufferReader(chunk.data), parse_options=options)
                # Otherwise some line is blank or is not one object, and rows are not lines.
                if table.num_rows == chunk.data.count(b"\n") == chunk.data.count(b"}\n"):
                    columns = [table.column(name).combine_chunks() for name in names]
                    return RawBatch(columns, lambda row: f"line {chunk.line + row}")
                break
        return None

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in chunk.lines():
            if line.isspace():
                continue
            try:
                record = json.loads(decode(line).lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                cause = (
                    f"{error.msg} at character {error.pos + 1}"
                    if isinstance(error, json.JSONDecodeError)
                    else "too large or deep"
                )
                raise self._text.error(number, f"it is not one JSON object: {cause}.") from error
            if not isinstance(record, dict):
                raise self._text.error(number, "it is not a JSON object. Put one on each line.")
            yield number, record

    def _as_text(self, line: int, name: str, value: Any) -> bytes | None:
        if isinstance(value, list | dict):
            raise self._text.error(line, f"column {name!r} holds several values. Flatten it.")
        return None if value is None else spelled(value).encode(errors="backslashreplace")
