r"""Quotes in delimited text: where each record ends, and how a quote inside a field is written.

Most programs double such a quote. Spark and R write \" instead, and much TSV has no quoting at all,
so that a quote is text. Runs of records that leave no doubt pass through a single pattern. Each
other record is tried in every dialect, and written again with doubled quotes, which is all that the
parsers downstream then meet.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fastroc.cli._options.commands import Quoting
from fastroc.cli._reading.formats.text import MAX_LINE, Chunk, Text

_DOUBLED = rb'(?:[^"]++|"")*+'
_ESCAPED = rb'(?:[^"\\]++|\\[\s\S])*+'
_ESCAPE = re.compile(rb'\\(["\\])')
_Unescape = Callable[[bytes], bytes]


class _Dialect(NamedTuple):
    field: re.Pattern[bytes]
    """Matches a field and its ending. Groups: quoted text and what follows, bare text, ending."""
    unescape: _Unescape


class _Record(NamedTuple):
    fields: list[bytes]
    end: int


class Quotes:
    """The quoting of one file, whose rows have from `widths[0]` to `widths[1]` fields."""

    def __init__(
        self, text: Text, separator: bytes, widths: tuple[int, int], quoting: Quoting | None
    ) -> None:
        self._text, self._separator, self._quoting = text, separator, quoting
        self._fewest, self._most = widths
        self._tabs = separator == b"\t"
        self._dialects = _dialects(separator, quoting)
        # No backslash before a quote, and in TSV no line break, since either needs a closer look.
        breaks = rb"\n" if self._tabs else b""
        undoubted = rb'(?:[^"\\%s]++|\\(?!")|"")*+' % breaks
        if quoting == "backslash":
            undoubted = rb'[^"\\]*+'
        self._undoubted = _records_pattern(separator, undoubted)
        self._standard = _records_pattern(separator, _DOUBLED)

    def standardized(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Yield the text in chunks of whole records, with any quote inside a field doubled."""
        if self._quoting == "none":
            yield from chunks
            return
        waiting = Chunk(b"", 0)
        for chunk in itertools.chain(chunks, [None]):
            if waiting.data:
                waiting = Chunk(waiting.data + (chunk.data if chunk else b""), waiting.line)
            elif chunk:
                waiting = chunk
            data, end = self._standardize(waiting, is_last=chunk is None)
            if data:
                yield Chunk(data, waiting.line)
            waiting = waiting.after(end) if end < len(waiting.data) else Chunk(b"", 0)

    def last_record_start(self, data: bytes, start: int, limit: int) -> int:
        """In standardized text, go from the start of a record to the last start up to `limit`."""
        if self._quoting == "none" or data.find(b'"', start, limit) < 0:
            return limit
        return _end_of(self._standard, data, start, limit)

    def _standardize(self, chunk: Chunk, is_last: bool) -> tuple[bytes, int]:
        """Return the chunk's first records, standardized, and how many of its bytes they took."""
        data, start, parts = chunk.data, 0, []
        if b'"' not in data:
            return data, len(data)
        while True:
            end = _end_of(self._undoubted, data, start, len(data))
            parts.append(data[start:end])
            # A doubtful record waits until a whole line's limit of what follows is in sight.
            if end == len(data) or (not is_last and len(data) - end <= MAX_LINE):
                return b"".join(parts), end
            fields, start = self._read_record(chunk, end)
            parts.append(self._separator.join(map(_quoted, fields)) + b"\n")

    def _read_record(self, chunk: Chunk, start: int) -> _Record:
        """Return the first reading that fits the header, or else the first that parses."""
        misfits = []
        for dialect in self._dialects:
            if record := self._split(dialect, chunk.data, start):
                if self._fits(record.fields):
                    self._refuse_swallowed_rows(chunk, start, record.end)
                    return record
                misfits.append(record)
        if misfits:
            return misfits[0]
        raise self._text.error(
            chunk.line_at(start),
            "a quote opens here and is not closed at the end of a field. Close or remove it, or "
            "pass --quoting none if quotes are text.",
        )

    def _split(self, dialect: _Dialect, data: bytes, start: int) -> _Record | None:
        fields = []
        while match := dialect.field.match(data, start):
            quoted, after, bare, ending = match.groups()
            if quoted is not None:
                fields.append(dialect.unescape(quoted) + after)
            elif bare or self._separator != b" ":  # A run of spaces is one separator.
                fields.append(bare)
            start = match.end()
            if ending == b"\n":
                return _Record(fields, start)
        return None

    def _fits(self, fields: list[bytes]) -> bool:
        return len(fields) >= self._fewest and not any(map(bytes.strip, fields[self._most :]))

    def _refuse_swallowed_rows(self, chunk: Chunk, start: int, end: int) -> None:
        if not self._tabs or self._quoting:
            return
        lines = [line for line in chunk.data[start:end].split(b"\n") if line.strip()]
        if len(lines) > 1 and all(line.count(b"\t") >= self._fewest - 1 for line in lines):
            raise self._text.error(
                chunk.line_at(start),
                f"a quote opens here and closes on line {chunk.line_at(end - 1)}, but each of "
                "those lines looks like a whole row, so the file is ambiguous. Pass --quoting "
                "none if quotes are text, or --quoting double or backslash if this is one row.",
            )


def _dialects(separator: bytes, quoting: Quoting | None) -> list[_Dialect]:
    """Return the ways to read a record, the preferred one first."""
    padding, text, unquoted = _parts(separator)
    ending = rb"[%s\n]" % re.escape(separator)

    def dialect(inside: bytes, after: bytes, bare: bytes, unescape: _Unescape) -> _Dialect:
        """Return the dialect of a field that is `inside` quotes and then `after`, or is `bare`."""
        field = rb'(?:%s"(%s)"(%s)|(%s))(%s)' % (padding, inside, after, bare, ending)
        return _Dialect(re.compile(field), unescape)

    double = dialect(_DOUBLED, padding, unquoted, _undoubled)
    backslash = dialect(_ESCAPED, padding, unquoted, functools.partial(_ESCAPE.sub, rb"\1"))
    # Text may follow a quote that closes on the line where it opened, as in "5" hole.
    closed = rb'(?:[^"\n]++|"")*+|%s(?="%s%s)' % (_DOUBLED, padding, ending)
    loose = dialect(closed, text, unquoted, _undoubled)
    # In TSV, a field whose quote does not close at its end is text.
    stray = [dialect(rb'(?:[^"\t\n]++|"")*+', padding, text, _undoubled)] * (separator == b"\t")
    if quoting == "backslash":
        return [backslash, *stray]
    return [double, loose, *stray] if quoting else [double, backslash, loose, *stray]


def _parts(separator: bytes) -> tuple[bytes, bytes, bytes]:
    """Return the patterns of padding, of any field's text, and of text that opens no quote."""
    padding = b"" if separator == b" " else b" *+"
    text = rb"[^%s\n]*+" % re.escape(separator)
    return padding, text, rb'(?!%s")%s' % (padding, text)


def _records_pattern(separator: bytes, inside_quotes: bytes) -> re.Pattern[bytes]:
    padding, _, unquoted = _parts(separator)
    field = rb'(?:%s|%s"%s"%s)' % (unquoted, padding, inside_quotes, padding)
    return re.compile(rb"(?:%s(?:%s%s)*+\n)*+" % (field, re.escape(separator), field))


def _end_of(records: re.Pattern[bytes], data: bytes, start: int, limit: int) -> int:
    match = records.match(data, start, limit)
    return match.end() if match else start


def _undoubled(field: bytes) -> bytes:
    return field.replace(b'""', b'"')


def _quoted(field: bytes) -> bytes:
    return b'"%s"' % field.replace(b'"', b'""')
