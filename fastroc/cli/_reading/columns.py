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
from fastroc.cli._reading.formats.reader import Reader, spelled
from fastroc.cli._reading.formats.text import decode
from fastroc.cli._reading.numbers import are_numbers, parse_plain, plain_spelling
from fastroc.cli._spelling import MISSING_WORDS, meaning, number_in

MISSING = -1
"""The code of a missing label or key."""
_SHOWN_CHARACTERS = 60


class RefusedError(Exception):
    """Says what is wrong with a value. `FileColumn.codes` adds where it is."""


class FileColumn:
    """A column that is loaded a batch at a time. Its decimal mark must hold for the whole file."""

    def __init__(self, reader: Reader, name: str, nulls: list[str]) -> None:
        self.name = name
        self._reader = reader
        self._declared = [*nulls, *reader.nulls]
        self._nulls = set(map(meaning, self._declared))
        self._marks = [".", ","]
        self._groups_thousands = False
        self._raw: Any = None
        self._place: Callable[[int], str] = str

    def load(self, raw: Any, place: Callable[[int], str]) -> None:
        """Take the next batch."""
        self._raw, self._place = raw, place
        if pa.types.is_nested(raw.type):
            raise self.error(0, f"it holds {raw.type}, not single values. Flatten it.")
        if isinstance(raw.type, pa.BaseExtensionType):  # Such as UUIDs.
            self._raw = pa.array(_texts(raw), pa.string())
        if pa.types.is_dictionary(raw.type):
            self._raw = raw.dictionary_decode()
        if pa.types.is_float16(self._raw.type) or pa.types.is_null(self._raw.type):
            self._raw = self._raw.cast(pa.float32())

    def error(self, row: Any, complaint: str) -> InputError:
        """Return the error for a row of this batch."""
        place = self._place(int(row))
        return InputError(f"{self._reader.name}, {place}, column {self.name!r}: {complaint}")

    def codes(self, code_of: Callable[[str], int]) -> Array:
        """Return a code for each row. `code_of` is called once for each distinct, non-null text."""
        encoded = pc.dictionary_encode(self._raw, null_encoding="encode")
        rows = _to_numpy(encoded.indices)
        codes = np.full(len(encoded.dictionary), MISSING, np.int32)
        for i, text in enumerate(_texts(encoded.dictionary)):
            if text and not (self._nulls and meaning(text) in self._nulls):
                try:
                    codes[i] = code_of(text)
                except RefusedError as refusal:
                    raise self.error(np.argmax(rows == i), f"{_shown(text)} {refusal}") from None
        return np.take(codes, rows)

    def numbers(self) -> tuple[Array, Array]:
        """Return the numbers, and which rows are missing."""
        raw = self._raw
        if pa.types.is_boolean(raw.type):
            raw = raw.cast(pa.uint8())
        elif not (pa.types.is_floating(raw.type) or pa.types.is_integer(raw.type)):
            raw = self._parse(raw)
        values = _to_numpy(raw)
        missing = np.isnan(values)
        if raw.null_count:
            missing |= _to_numpy(raw.is_null())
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

    def _parse(self, raw: Any) -> Any:
        if not self._reader.decimal_comma_likely and "." in self._marks:
            with contextlib.suppress(pa.ArrowException):
                numbers = parse_plain(raw.cast(pa.string()))
                if "," in self._marks and pc.any(pc.match_substring(raw, ".")).as_py():
                    self._marks = ["."]
                return numbers
        written = pc.utf8_trim_whitespace(_as_strings(raw))
        texts = pc.utf8_lower(written)
        words = pa.array([*MISSING_WORDS, *(null.strip().lower() for null in self._declared)])
        texts = pc.if_else(pc.is_in(texts, words), None, texts)
        return parse_plain(plain_spelling(texts, self._decimal_mark(texts, written)))

    def _decimal_mark(self, texts: Any, written: Any) -> str:
        """Return the mark under which all texts are numbers, or refuse them."""
        misfits = {mark: pc.index(are_numbers(texts, mark), False).as_py() for mark in self._marks}
        marks = [mark for mark, row in misfits.items() if row < 0]
        if not marks:
            row = max(misfits.values())
            text = written[row].as_py()
            if number_in(text) is not None:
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


def _texts(raw: Any) -> list[str]:
    """Return values as text without padding. A null or NaN is empty."""
    if pa.types.is_temporal(raw.type) or pa.types.is_float32(raw.type):
        raw = pa.array(
            [None if v == "nan" else v for v in raw.cast(pa.string()).to_pylist()], pa.string()
        )
    if pa.types.is_string(raw.type):
        raw = raw.view(pa.binary())
    return [
        "" if v is None or v != v else (decode(v) if isinstance(v, bytes) else spelled(v)).strip()
        for v in raw.to_pylist()
    ]


def _as_strings(raw: Any) -> Any:
    try:
        return raw.cast(pa.string())
    except pa.ArrowException:
        return pa.array(_texts(raw), pa.string())


def _to_numpy(raw: Any) -> Array:
    """Return the values; those of null rows are arbitrary. Arrow's `to_numpy` imports pandas."""
    if pa.types.is_boolean(raw.type):
        return _to_numpy(raw.cast(pa.uint8())).view(np.bool_)
    kind = "f" if pa.types.is_floating(raw.type) else str(raw.type)[0]
    dtype = np.dtype(f"{kind}{raw.type.bit_width // 8}")
    return np.frombuffer(raw.buffers()[1], dtype, len(raw), raw.offset * dtype.itemsize)
