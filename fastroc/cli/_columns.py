"""One column of one file, converted batch by batch. An error names the file, line and column."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastroc._errors import InputError
from fastroc._inputs.containers import EXACT_IN_FLOAT64
from fastroc._types import Array
from fastroc.cli import _numbers
from fastroc.cli._readers.reader import Reader, spelled
from fastroc.cli._readers.text import decode

MISSING = -1
"""The code of a missing label or key."""
_SHOWN_CHARACTERS = 60


class RefusedError(Exception):
    """Says what is wrong with a value. `FileColumn.codes` adds where it is."""


class FileColumn:
    """It remembers the decimal mark, which must not change within a file."""

    def __init__(self, reader: Reader, name: str, nulls: list[str]) -> None:
        self.name = name
        self._reader = reader
        self._declared = [*nulls, *reader.nulls]
        self._nulls = set(map(_numbers.meaning, self._declared))
        self._marks = [".", ","]
        self._groups_thousands = False
        self._cells: Any = None
        self._place: Callable[[int], str] = str

    def load(self, cells: Any, place: Callable[[int], str]) -> None:
        """Take the next batch."""
        self._cells, self._place = cells, place
        if pa.types.is_nested(cells.type):
            raise self.error(0, f"it holds {cells.type}, not single values. Flatten it.")
        if isinstance(cells.type, pa.BaseExtensionType):  # Such as UUIDs.
            self._cells = pa.array(_texts(cells), pa.string())
        if pa.types.is_dictionary(cells.type):
            self._cells = cells.dictionary_decode()
        if pa.types.is_float16(self._cells.type) or pa.types.is_null(self._cells.type):
            self._cells = self._cells.cast(pa.float32())

    def error(self, row: Any, complaint: str) -> InputError:
        """Return the error for a row of this batch."""
        place = self._place(int(row))
        return InputError(f"{self._reader.name}, {place}, column {self.name!r}: {complaint}")

    def codes(self, code_of: Callable[[str], int]) -> Array:
        """Return a code for each row, asking once for each distinct text that is not null."""
        encoded = pc.dictionary_encode(self._cells, null_encoding="encode")
        rows = _to_numpy(encoded.indices)
        codes = np.full(len(encoded.dictionary), MISSING, np.int32)
        for i, text in enumerate(_texts(encoded.dictionary)):
            if text and not (self._nulls and _numbers.meaning(text) in self._nulls):
                try:
                    codes[i] = code_of(text)
                except RefusedError as refusal:
                    raise self.error(np.argmax(rows == i), f"{_shown(text)} {refusal}") from None
        return np.take(codes, rows)

    def numbers(self) -> tuple[Array, Array]:
        """Return the numbers, and which rows are missing."""
        cells = self._cells
        if pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.uint8())
        elif not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
            cells = self._parse(cells)
        values = _to_numpy(cells)
        missing = np.isnan(values)
        if cells.null_count:
            missing |= _to_numpy(cells.is_null())
        # Where floats are exact they are used, so that all batches and files have one type.
        if values.dtype.kind != "f":
            values = np.where(missing, values.dtype.type(0), values)
            if max(-int(values.min(initial=0)), int(values.max(initial=0))) <= EXACT_IN_FLOAT64:
                values = values.astype(np.float64)
        for null in self._nulls:
            if not isinstance(null, str):
                with np.errstate(over="ignore"):
                    missing |= values == null
        return values, missing

    def _parse(self, cells: Any) -> Any:
        if not self._reader.decimal_comma_likely and "." in self._marks:
            with contextlib.suppress(pa.ArrowException):
                numbers = _numbers.parse(cells.cast(pa.string()))
                if "," in self._marks and pc.any(pc.match_substring(cells, ".")).as_py():
                    self._marks = ["."]
                return numbers
        written = pc.utf8_trim_whitespace(_as_strings(cells))
        texts = pc.utf8_lower(written)
        words = pa.array(
            [*_numbers.MISSING_WORDS, *(null.strip().lower() for null in self._declared)]
        )
        texts = pc.if_else(pc.is_in(texts, words), None, texts)
        return _numbers.parse(_numbers.plain_spelling(texts, self._decimal_mark(texts, written)))

    def _decimal_mark(self, texts: Any, written: Any) -> str:
        """Return the mark under which all texts are numbers, or refuse them."""
        misfits = {
            mark: pc.index(_numbers.matches(texts, mark), False).as_py() for mark in self._marks
        }
        marks = [mark for mark, row in misfits.items() if row < 0]
        if not marks:
            row = max(misfits.values())
            text = written[row].as_py()
            if _numbers.number_in(text) is not None:
                raise self.error(
                    row, f"{_shown(text)} has another decimal mark than the rows above."
                )
            raise self.error(
                row, f"{_shown(text)} is not a number. If it means missing, use --null."
            )
        marked = pc.match_substring_regex(texts, "[.,]")
        if (row := pc.index(marked, True).as_py()) < 0:
            return marks[0]
        if len(marks) == 2:  # Every mark is followed by three digits, so it may group thousands.
            marks = ["," if "," in written[row].as_py() else "."]
            local = self._reader.decimal_comma_likely
            if not (pc.all(marked).as_py() if local else marks == ["."]):
                raise self._ambiguous(row, written)
        other = "," if marks == ["."] else "."
        grouped = pc.index(pc.match_substring(texts, other), True).as_py()
        self._groups_thousands |= bool(
            pc.any(pc.match_substring_regex(texts, "[.,].*[.,]")).as_py()
        )
        if grouped >= 0 and not self._groups_thousands:
            raise self._ambiguous(grouped, written)
        self._marks = marks
        return marks[0]

    def _ambiguous(self, row: int, written: Any) -> InputError:
        return self.error(
            row,
            f"the separator in {_shown(written[row].as_py())} may mark decimals or thousands. "
            "Save the file with commas between fields, decimal points and no thousands separators.",
        )


def _shown(text: str) -> str:
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")


def _texts(cells: Any) -> list[str]:
    """Return values as text without padding. A null or NaN is empty."""
    if pa.types.is_temporal(cells.type) or pa.types.is_float32(cells.type):
        cells = pa.array(
            [None if v == "nan" else v for v in cells.cast(pa.string()).to_pylist()], pa.string()
        )
    if pa.types.is_string(cells.type):
        cells = cells.view(pa.binary())
    return [
        "" if v is None or v != v else (decode(v) if isinstance(v, bytes) else spelled(v)).strip()
        for v in cells.to_pylist()
    ]


def _as_strings(cells: Any) -> Any:
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return pa.array(_texts(cells), pa.string())


def _to_numpy(cells: Any) -> Array:
    """Return the values, with anything in place of nulls. Arrow's own way imports pandas."""
    if pa.types.is_boolean(cells.type):
        return _to_numpy(cells.cast(pa.uint8())).view(np.bool_)
    kind = "f" if pa.types.is_floating(cells.type) else str(cells.type)[0]
    dtype = np.dtype(f"{kind}{cells.type.bit_width // 8}")
    return np.frombuffer(cells.buffers()[1], dtype, len(cells), cells.offset * dtype.itemsize)
