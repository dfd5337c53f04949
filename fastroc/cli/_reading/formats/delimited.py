"""CSV and its relatives.

Arrow parses each chunk. One that it rejects is read again row by row, which either copes with it
or names the line at fault.
"""

import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from fastroc.cli._reading.formats.reader import RawBatch, Reader, folded, from_records
from fastroc.cli._reading.formats.text import MAX_LINE, Chunk, Text, decode

MAX_TITLE_LINES = 1000
_SETTLING_LINES = 20
"""The search for a better header ends so many lines after a good one."""
_SEPARATORS = ",;\t| "
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")


class DelimitedReader(Reader):
    """A table whose header is the first line that has the most of the wanted names."""

    def __init__(self, text: Text, hints: list[str]) -> None:
        csv.field_size_limit(4 * MAX_LINE)
        self.name, self._text = text.name, text
        lines = [line for _, line in itertools.islice(text.first.lines(), MAX_TITLE_LINES)]
        wanted = set(map(folded, hints))
        row, self._separator = _find_header(lines, wanted)
        self.decimal_comma_likely = self._separator == ";"
        from_header = _rows(lines[row:], self._separator)
        self.header = _names(next(from_header))
        self._start = sum(map(len, lines[: row + from_header.line_num]))
        needed = [i for i, name in enumerate(self.header) if folded(name) in wanted]
        for number, line in enumerate(lines[:row], 1):
            fields = next(_rows([line], self._separator))
            fits = needed and len(fields) == len(self.header)
            if fits and all(_NUMBER.fullmatch(fields[i].strip()) for i in needed):
                complaint = (
                    f"it holds data, above the header on line {row + 1}. Move the header up."
                )
                raise text.error(number, complaint)

    def read(self, indices: list[int]) -> Iterator[RawBatch]:
        blank_rows = re.compile(
            rb'\n(?:[ \t\xa0\x1a%s]|\xc2\xa0|"")++(?=\n)' % self._separator.encode()
        )
        for chunk in self._whole_records():
            chunk = Chunk(blank_rows.sub(b"\n", b"\n" + chunk.data), chunk.line - 1)
            if batch := self._read_quickly(chunk, indices):
                yield batch
            else:
                yield from_records(list(self._checked_rows(chunk, indices)), len(indices))

    def _read_quickly(self, chunk: Chunk, indices: list[int]) -> RawBatch | None:
        names = [str(i) for i in range(len(self.header))]
        chosen = [names[i] for i in indices]
        separator, quoted = self._separator.encode(), b'"' in chunk.data
        # Arrow takes padding as part of a field, and so a quote after it as no quote.
        if separator == b" " or (quoted and re.search(rb'[\n%s] +"' % separator, chunk.data)):
            return None
        for trailing in [None] if quoted else [None, separator + b"\n"]:
            with contextlib.suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(
                    pa.BufferReader(
                        chunk.data.replace(trailing, b"\n") if trailing else chunk.data
                    ),
                    arrow_csv.ReadOptions(column_names=names),
                    arrow_csv.ParseOptions(delimiter=self._separator, newlines_in_values=quoted),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(chosen, pa.binary()), include_columns=chosen
                    ),
                )
                columns = [column.combine_chunks() for column in table.columns]
                return RawBatch(columns, functools.partial(self._place, chunk))
        return None

    def _place(self, chunk: Chunk, row: int) -> str:
        return f"line {next(itertools.islice(self._records(chunk), row, None))[0]}"

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line where it starts."""
        rows = _rows((line for _, line in chunk.lines()), self._separator)
        line = chunk.line
        for fields in rows:
            if fields:
                yield line, fields
            line = chunk.line + rows.line_num

    def _checked_rows(self, chunk: Chunk, indices: list[int]) -> Iterator[tuple[int, list[bytes]]]:
        named = max((i + 1 for i, name in enumerate(self.header) if name), default=0)
        for line, fields in self._records(chunk):
            if len(fields) < named:
                raise self._text.error(
                    line,
                    f"the row ends before column {self.header[len(fields)]!r}, with {len(fields)} "
                    f"of the header's {named} fields. Complete it or remove it.",
                )
            if any(field.strip() for field in fields[len(self.header) :]):
                raise self._text.error(
                    line,
                    f"the row goes on after the last column, {self.header[-1]!r}. "
                    f"Put quotes around a value that holds {self._separator!r}.",
                )
            yield line, [fields[i].encode("latin-1") for i in indices]

    def _whole_records(self) -> Iterator[Chunk]:
        """Yield chunks that end outside quotes. Refuse a quote that would swallow rows."""
        closed = _closed_rows(self._separator)
        unfinished = Chunk(b"", 0)
        for chunk in itertools.chain([self._text.first.after(self._start)], self._text.rest()):
            if unfinished.data:
                chunk = Chunk(unfinished.data + chunk.data, unfinished.line)
            match = closed.match(chunk.data) if b'"' in chunk.data else None
            end = match.end() if match else len(chunk.data)
            yield Chunk(chunk.data[:end], chunk.line)
            unfinished = chunk.after(end) if end < len(chunk.data) else Chunk(b"", 0)
            if len(unfinished.data) > MAX_LINE:
                break
        if unfinished.data:
            complaint = (
                "a quote opens here and is not closed at the end of a field. Close or remove it."
            )
            raise self._text.error(unfinished.line, complaint)


def _closed_rows(separator: str) -> re.Pattern[bytes]:
    """Return the pattern of rows whose quotes are all closed."""
    separator = re.escape(separator)
    plain = rf'(?! *")[^{separator}\n]*+'
    quoted_on_one_line = rf' *+"(?:[^"\n]++|"")*+"[^{separator}\n]*+'
    quoted_over_lines = r' *+"(?:[^"]++|"")*+" *'
    field = f"(?:{plain}|{quoted_on_one_line}|{quoted_over_lines})"
    return re.compile(rf"(?:{field}(?:{separator}{field})*+\n)*+".encode())


def _rows(lines: Iterable[bytes], separator: str) -> Any:
    """Return a CSV reader in whose fields each character stands for a byte."""
    texts = (line.decode("latin-1") for line in lines)
    if separator == " ":  # numpy.savetxt puts the mark before a header.
        texts = (text.strip(" \n").removeprefix("# ") + "\n" for text in texts)
    return csv.reader(texts, delimiter=separator, skipinitialspace=True)


def _names(fields: list[str]) -> list[str]:
    return [decode(field.encode("latin-1")).strip() for field in fields]


def _find_header(lines: list[bytes], wanted: set[str]) -> tuple[int, str]:
    """Return the index of the header's first line, and the separator."""
    best: tuple[tuple[int, bool], int, str] = (-1, False), 0, ","
    for row, line in enumerate(lines):
        for separator in _SEPARATORS if line.strip(b" \t\n,;|") else "":
            rows = filter(None, _rows(lines[row : row + _SETTLING_LINES], separator))
            fields, *below = list(itertools.islice(rows, 4)) or [[]]
            alike = [len(other) == len(fields) for other in below]
            fits = len(fields) > 1 and (any(alike) or not below)
            # A title in prose can name the columns too, but the rows below do not fit it.
            names = _names(fields) if fits or separator != " " else []
            merit = len(wanted.intersection(map(folded, names))), fits
            if merit > best[0]:
                best = merit, row, separator
        if best[0] >= (2, True) and row > best[1] + _SETTLING_LINES:
            break
    return best[1:]
