"""JSON Lines.

Arrow parses a chunk whose values keep the types of its first row. Any other is read row by row.
"""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from fastroc._errors import InputError
from fastroc.cli._reading.formats.nested import (
    DENSE,
    SPARK_VECTOR,
    SPARSE,
    ShortListError,
    descend,
    name_of,
)
from fastroc.cli._reading.formats.reader import (
    ANY_INDEX,
    Field,
    RawBatch,
    Reader,
    Steps,
    from_records,
    spelled,
)
from fastroc.cli._reading.formats.text import Chunk, Text, decode
from fastroc.cli._reading.numbers import may_have_rounded_integers

_ARROW_TYPES = {bool: pa.bool_(), float: pa.float64(), str: pa.string()}
_MAX_DEPTH = 32
"""Values nested deeper than this cannot be named."""
_MAX_SPELLINGS = 256
"""Each dot in a name doubles the ways to spell it."""
_DOCUMENT = "Save it as JSON Lines: an object to a line, each holding one row."


class JsonLinesReader(Reader):
    """An object to a line. Its columns are the first chunk's keys; an absent one is missing."""

    omits_nulls = True

    def __init__(self, text: Text) -> None:
        self.name, self._text = text.name, text
        if re.match(rb"\s*+(?:\[|\{(?:.*[\[{,:])?[ \t]*\n)", text.first.data):
            raise InputError(f"{self.name} is one JSON document. {_DOCUMENT}")
        found: dict[Steps, None] = {}
        count = 0
        for _, record in self._records(text.first):
            _gather_steps(record, (), found)
            count += 1
        self.fields = [Field(decode(_bytes_of(name_of(steps))), steps) for steps in found]
        if count == 1 and any(len(steps) > 1 for steps in found):
            self.diagnosis = f"It seems to be one JSON document. {_DOCUMENT}"

    def read(self, wanted: list[Steps]) -> Iterator[RawBatch]:
        for chunk in self._text.chunks():
            yield self._read_quickly(chunk, wanted) or from_records(
                [
                    (line, [self._as_text(line, record, steps) for steps in wanted])
                    for line, record in self._records(chunk)
                ],
                len(wanted),
            )

    def _read_quickly(self, chunk: Chunk, wanted: list[Steps]) -> RawBatch | None:
        _, first = next(self._records(chunk), (0, {}))
        keys = dict.fromkeys(str(steps[0]) for steps in wanted)
        misfits = LookupError, UnicodeError, RecursionError, ShortListError, pa.ArrowException
        for integer_type in (pa.int64(), pa.float64()):  # A first score may be a plain 0.
            with contextlib.suppress(*misfits):
                if any(isinstance(_value_at(first, steps), list | dict | None) for steps in wanted):
                    break
                schema = pa.schema([(key, _arrow_type(first[key], integer_type)) for key in keys])
                options = arrow_json.ParseOptions(
                    explicit_schema=schema, unexpected_field_behavior="ignore"
                )
                table = arrow_json.read_json(pa.BufferReader(chunk.data), parse_options=options)
                if not table.num_rows == chunk.data.count(b"\n") == chunk.data.count(b"}\n"):
                    break  # Some line is blank or is not one object, so rows are not lines.
                columns = [descend(table[key].combine_chunks(), (*rest,)) for key, *rest in wanted]
                if any(map(may_have_rounded_integers, columns)):
                    break
                gaps = (steps for steps, c in zip(wanted, columns, strict=True) if c.null_count)
                if any(_may_be_spelled_two_ways(steps, chunk.data) for steps in gaps):
                    break
                return RawBatch(columns, lambda row: f"line {chunk.line + row}")
        return None

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in chunk.lines():
            if line.isspace():
                continue
            try:
                # Bytes that are not UTF-8 are carried along, for each value to be decoded alone.
                record = json.loads(line.decode(errors="surrogateescape").lstrip("\ufeff"))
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

    def _as_text(self, line: int, record: dict[str, Any], steps: Steps) -> bytes | None:
        try:
            value = _value_at(record, steps)
        except (ShortListError, LookupError) as error:
            raise self._text.error(line, f"in column {name_of(steps)!r}, {error}") from None
        for other in _other_spellings(steps):
            with contextlib.suppress(ShortListError, LookupError):
                value = _value_at(record, other) if value is None else value
        if isinstance(value, list | dict):
            inner = 1 if isinstance(value, list) or _is_vector(value) else next(iter(value), "key")
            advice = self.diagnosis or f"Name one, as in {name_of((*steps, inner))!r}."
            complaint = f"column {name_of(steps)!r} holds several values. {advice}"
            raise self._text.error(line, complaint)
        return None if value is None or value != value else _bytes_of(spelled(value))


def _gather_steps(value: Any, steps: Steps, found: dict[Steps, None]) -> None:
    """Add to `found` the steps to everything inside an object or a list."""
    inside: Any
    if isinstance(value, dict):
        inside = [(ANY_INDEX, 0), *value.items()] if steps and _is_vector(value) else value.items()
    else:
        inside = zip(itertools.repeat(ANY_INDEX), value)
    for step, item in inside:
        found[(*steps, step)] = None
        if isinstance(item, list | dict) and len(steps) < _MAX_DEPTH:
            _gather_steps(item, (*steps, step), found)


@functools.cache
def _other_spellings(steps: Steps) -> list[Steps]:
    """Return the other ways to a value of this name: {"a.b": 1} also stands for {"a": {"b": 1}}."""
    spellings: list[Steps] = [()]
    for step in steps:
        for word in step.split(".") if isinstance(step, str) else [step]:
            joinable = [way for way in spellings if way and type(way[-1]) is type(word) is str]
            spellings = [(*way, word) for way in spellings]
            spellings += [(*way[:-1], f"{way[-1]}.{word}") for way in joinable[:_MAX_SPELLINGS]]
    return [way for way in spellings if way != steps]


def _may_be_spelled_two_ways(steps: Steps, data: bytes) -> bool:
    """Tell whether some text has all the keys of another way to a value."""
    return any(  # A key that is not ASCII may be written with escapes.
        all(f'"{key}"'.encode() in data for key in way if isinstance(key, str) and key.isascii())
        for way in _other_spellings(steps)
    )


def _value_at(value: Any, steps: Steps) -> Any:
    """Return what some steps lead to in one record, as `descend` does for a column."""
    for step in steps:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif value is None:
            break
        elif isinstance(step, int) and (isinstance(value, list) or _is_vector(value)):
            value = _element(value, step)
        else:
            expected = "an object" if isinstance(step, str) else "a list"
            raise LookupError(f"{spelled(value)[:60]!r} stands where other lines have {expected}.")
    return value


def _element(value: Any, index: int) -> Any:
    values = value if isinstance(value, list) else value["values"]
    sparse = isinstance(value, dict) and value["type"] == SPARSE
    if not (length := value["size"] if sparse else len(values)):
        return None
    if index >= length:
        raise ShortListError(index, length)
    if not sparse:
        return values[index]
    return values[value["indices"].index(index)] if index in value["indices"] else 0.0


def _is_vector(value: Any) -> bool:
    match value:
        case {"type": kind, "size": int(), "indices": list(), "values": list()} if kind == SPARSE:
            return True
        case {"type": kind, "values": list()}:
            return bool(kind == DENSE)
    return False


def _arrow_type(value: Any, integer_type: Any) -> Any:
    """Return the type of a value. Where it shows none, as a null does, raise LookupError."""
    if _is_vector(value):
        return SPARK_VECTOR
    if isinstance(value, dict):
        known = {key: item for key, item in value.items() if item not in (None, [])}
        return pa.struct({key: _arrow_type(item, integer_type) for key, item in known.items()})
    if isinstance(value, list):
        return pa.list_(_arrow_type(value[0], integer_type))
    return integer_type if type(value) is int else _ARROW_TYPES[type(value)]


def _bytes_of(text: str) -> bytes:
    """Return the bytes that a text had in the file."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair.
        return text.encode(errors="backslashreplace")
