"""CSV and its relatives.

Arrow parses each chunk. One that it rejects is read again row by row, which either copes with it
or names the line at fault.
"""

import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fastroc.cli._reading.formats.header import Header, decoded, without_empty_end
from fastroc.cli._reading.formats.quoting import Quotes
from fastroc.cli._reading.formats.reader import (
    Guidance,
    RawBatch,
    Reader,
    Steps,
    flat_fields,
    from_records,
)
from fastroc.cli._reading.formats.repeats import RepeatedHeaders
from fastroc.cli._reading.formats.text import MAX_LINE, Chunk, Text

_TOTALS = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum)\b.{0,20}")
_TOTALS_ROW = "The row looks like a totals row. If it is one, remove it."
_SPACE, _QUOTE, _LINE_FEED = b' "\n'


class DelimitedReader(Reader):
    """A table with a header, and one separator between its fields."""

    plain_text = True

    def __init__(self, text: Text, guidance: Guidance) -> None:
        csv.field_size_limit(4 * MAX_LINE)
        self.name, self._text, self._guidance = text.name, text, guidance
        self._header = header = Header(text, guidance)
        self.fields, self.diagnosis = flat_fields(header.names), header.diagnosis()
        self.decimal_comma_likely = header.separator == ";"
        self._separator = header.separator.encode()
        self._required = len(without_empty_end(header.names))

    def read(self, wanted: list[Steps]) -> Iterator[RawBatch]:
        text, header, positions = self._text, self._header, [int(steps[0]) for steps in wanted]
        widths = self._required, len(header.names)
        quotes = Quotes(text, self._separator, widths, self._guidance.quoting)
        repeats = RepeatedHeaders(text, header, quotes, self._guidance.notices)
        blank_rows = re.compile(rb'\n(?:[ \t\xa0\x1a%s]|\xc2\xa0|"")++(?=\n)' % self._separator)
        chunk = Chunk(b"", 0)
        for chunk in quotes.standardized(text.chunks(header.size)):
            # With a line feed in front, the patterns can find the first line like any other.
            chunk = repeats.blanked(
                Chunk(blank_rows.sub(b"\n", b"\n" + chunk.data), chunk.line - 1)
            )
            batch = self._read_quickly(chunk, positions) or from_records(
                list(self._checked_rows(chunk, positions)), len(positions)
            )
            yield batch._replace(diagnosis=functools.partial(self._diagnose, chunk))
        self._warn_of_totals(chunk)

    def _read_quickly(self, chunk: Chunk, positions: list[int]) -> RawBatch | None:
        names = [str(i) for i in range(len(self.fields))]
        chosen = [names[i] for i in positions]
        separator, quoted = self._separator, self._header.quoted and b'"' in chunk.data
        data = _single_spaced(chunk.data, quoted) if separator == b" " else chunk.data
        # Arrow takes padding as part of a field, and so a quote after it as no quote.
        if not data or (
            quoted and separator != b" " and re.search(rb'[\n%s] +"' % separator, data)
        ):
            return None
        for trailing in [None] if quoted else [None, separator + b"\n"]:
            with contextlib.suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(
                    pa.BufferReader(data.replace(trailing, b"\n") if trailing else data),
                    arrow_csv.ReadOptions(column_names=names),
                    arrow_csv.ParseOptions(
                        delimiter=self._header.separator,
                        quote_char=quoted and '"',
                        newlines_in_values=quoted,
                    ),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(chosen, pa.binary()), include_columns=chosen
                    ),
                )
                columns = [column.combine_chunks() for column in table.columns]
                return RawBatch(columns, lambda row: f"line {self._record(chunk, row)[0]}")
        return None

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line where it starts."""
        rows = self._header.rows(line for _, line in chunk.lines())
        line = chunk.line
        for fields in rows:
            if fields:
                yield line, fields
            line = chunk.line + rows.line_num

    def _record(self, chunk: Chunk, row: int) -> tuple[int, list[str]]:
        return next(itertools.islice(self._records(chunk), row, None))

    def _checked_rows(
        self, chunk: Chunk, positions: list[int]
    ) -> Iterator[tuple[int, list[bytes]]]:
        names = self._header.names
        for line, fields in self._records(chunk):
            if len(fields) < self._required:
                complaint = (
                    f"the row ends before column {names[len(fields)]!r}, with {len(fields)} of "
                    f"the header's {self._required} fields. Complete it or remove it."
                )
            elif any(field.strip() for field in fields[len(names) :]):
                complaint = (
                    f"the row goes on after the last column, {names[-1]!r}. "
                    f"Put quotes around a value that holds {self._header.separator!r}."
                )
            else:
                yield line, [fields[i].encode("latin-1") for i in positions]
                continue
            raise self._text.error(line, f"{complaint} {_diagnosis(fields)}".rstrip())

    def _diagnose(self, chunk: Chunk, row: int) -> str:
        return _diagnosis(self._record(chunk, row)[1])

    def _warn_of_totals(self, last: Chunk) -> None:
        """Warn if the last row was counted although it alone is called something like Total."""
        data = last.data.rstrip()
        start = data.rfind(b"\n") + 1
        word = next(filter(None, next(self._header.rows([data[start:]]), [])), "")
        if _diagnosis([word]) and data.count(word.encode("latin-1")) == 1:
            warning = self._text.error(last.line_at(start), f"it is counted. {_TOTALS_ROW}")
            self._guidance.notices.once("totals", f"warning: {warning}")


def _diagnosis(fields: list[str]) -> str:
    first = next(filter(None, decoded(fields)), "")
    return _TOTALS_ROW if _TOTALS.fullmatch(first) else ""


def _single_spaced(data: bytes, quoted: bool) -> bytes | None:
    """Return lines with one space between fields and none around them, as Arrow needs them.

    None means that a quote stands inside a field, so that counting quotes cannot find the fields.
    """
    codes = np.frombuffer(data, np.uint8)
    spaces = codes == _SPACE
    gaps = spaces | (codes == _LINE_FEED)
    if not (gaps[1:] & gaps[:-1] & (spaces[1:] | spaces[:-1])).any():
        return data
    if quoted:
        quotes = codes == _QUOTE
        inside = np.logical_xor.accumulate(quotes)
        if (quotes[1:] & inside[1:] & ~gaps[:-1] & ~quotes[:-1]).any():
            return None
        spaces &= ~inside
    # A space goes if it follows a gap, and then if it ends a line.
    kept = np.append(True, ~(spaces[1:] & gaps[:-1]))
    codes, spaces = codes[kept], spaces[kept]
    trailing = spaces[:-1] & (codes[1:] == _LINE_FEED)
    return bytes((codes[np.append(~trailing, True)] if trailing.any() else codes).data)
