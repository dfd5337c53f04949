"""Text in any usual encoding and line ending, as chunks of whole lines that know their place."""

import codecs
import functools
import io
import json
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fastroc._errors import InputError

MAX_LINE = 4 << 20
"""The longest line, in characters. It is a chunk's size too, so only a last line can be longer."""
NOT_TEXT = "it holds bytes that are not text. Save it again as UTF-8."
_BYTES = "latin-1"
"""Passes every byte through, for `decode` to decode each value alone."""
_REMEMBERED_VALUES = 1 << 17
"""More than the limit of groups, whose keys come again in every chunk."""
_END_OF_FILE = "\x1a"
"""DOS programs end a file with it."""


class Chunk(NamedTuple):
    """Whole lines, each ending in a line feed, and the number of the first."""

    data: bytes
    line: int

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line with its number."""
        return enumerate(io.BytesIO(self.data), self.line)

    def line_at(self, offset: int) -> int:
        """Return the number of the line that holds a byte."""
        return self.line + self.data.count(b"\n", 0, offset)

    def after(self, offset: int) -> "Chunk":
        """Return the chunk from the start of a line on."""
        return Chunk(self.data[offset:], self.line_at(offset))


class Text:
    """An open text file. `first` is its first chunk, and `chunks` can be taken once."""

    def __init__(self, name: str, file: BinaryIO, head: bytes) -> None:
        self.name = name
        encoding = json.detect_encoding(head)
        self._stream = io.TextIOWrapper(
            file, _BYTES if encoding.startswith("utf-8") else encoding, "backslashreplace"
        )
        self._line = 1
        self.first = Chunk(self._next().data.removeprefix(codecs.BOM_UTF8), 1)

    def chunks(self, start: int = 0) -> Iterator[Chunk]:
        """Yield the text from a line that begins so many bytes into the first chunk."""
        yield self.first.after(start)
        while (chunk := self._next()).data:
            yield chunk

    def error(self, line: int, complaint: str) -> InputError:
        """Return the error for a line."""
        return InputError(f"{self.name}, line {line}: {complaint}")

    def _next(self) -> Chunk:
        text = self._stream.read(MAX_LINE) + self._stream.readline(MAX_LINE + 1)
        too_long = len(text) - 1 - text.rfind("\n", 0, -1) > MAX_LINE
        body = text.rstrip(f"{_END_OF_FILE} \n")
        if _END_OF_FILE in (tail := text[len(body) :]):
            text = body + tail.replace(_END_OF_FILE, "")
        data = text.encode(_BYTES if self._stream.encoding == _BYTES else "utf-8")
        chunk = Chunk(data if data.endswith(b"\n") or not data else data + b"\n", self._line)
        self._line = chunk.line_at(len(chunk.data))
        # One zero is a stray byte. A run of them is binary data, or rows that a crash wiped out.
        if b"\0" in data and (zeros := data.find(b"\0\0")) >= 0:
            raise self.error(chunk.line_at(zeros), NOT_TEXT)
        if too_long:
            question = "Is it one JSON document?" if text[0] in "[{" else "Is this a table?"
            complaint = f"it is longer than the limit of {MAX_LINE:,} characters. {question}"
            raise self.error(self._line - 1, complaint)
        return chunk


def decode(value: bytes) -> str:
    """Return one value as text. A stray byte in one value thus leaves all others as they are."""
    return value.decode() if value.isascii() else _decode_other(value)


@functools.lru_cache(_REMEMBERED_VALUES)
def _decode_other(value: bytes) -> str:
    from bs4 import UnicodeDammit  # Only now, since it is slow to import.

    # Latin-1 keeps apart the bytes that Windows-1252 leaves undefined. The space in front keeps
    # the value's first bytes from being dropped as a byte-order mark.
    return str(UnicodeDammit(b" " + value, ["utf-8", "windows-1252", "latin-1"]).unicode_markup)[1:]
