"""Text in any usual encoding and line ending, as chunks of whole lines that know their place."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fastroc._errors import InputError

MAX_LINE = 4 << 20
"""The longest line, in characters. It is a chunk's size too, so only a last line can be longer."""
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BYTES = "latin-1"
"""Passes every byte through. `decode` then tells UTF-8 from Windows-1252, value by value."""

# What cannot be decoded becomes a zero, which is then refused with its line.
codecs.register_error("fastroc-zero", lambda error: ("\0", getattr(error, "end", 0)))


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
    """An open text file. `first` is its first chunk, and `rest` yields the others."""

    def __init__(self, name: str, file: BinaryIO, head: bytes) -> None:
        self.name = name
        self._stream = io.TextIOWrapper(file, _encoding(head), "fastroc-zero")
        self._line = 1
        self.first = Chunk(self._next().data.removeprefix(codecs.BOM_UTF8), 1)

    def rest(self) -> Iterator[Chunk]:
        """Yield the chunks after the first."""
        while (chunk := self._next()).data:
            yield chunk

    def error(self, line: int, complaint: str) -> InputError:
        """Return the error for a line."""
        return InputError(f"{self.name}, line {line}: {complaint}")

    def _next(self) -> Chunk:
        text = self._stream.read(MAX_LINE) + self._stream.readline(MAX_LINE + 1)
        too_long = len(text) - 1 - text.rfind("\n", 0, -1) > MAX_LINE
        text = text.rstrip("\x1a")  # DOS programs end a file with it.
        data = text.encode(_BYTES if self._stream.encoding == _BYTES else "utf-8")
        chunk = Chunk(data if data.endswith(b"\n") or not data else data + b"\n", self._line)
        self._line = chunk.line_at(len(chunk.data))
        if b"\0" in data:
            line = chunk.line_at(data.index(b"\0"))
            raise self.error(line, "it holds bytes that are not text. Save it again as UTF-8.")
        if too_long:
            complaint = f"it is longer than the limit of {MAX_LINE:,} characters. Is this a table?"
            raise self.error(self._line - 1, complaint)
        return chunk


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 4 > min(even, odd) * 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return _BYTES


def decode(data: bytes) -> str:
    """Return bytes as text: UTF-8 if they are that, and otherwise Windows-1252."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "backslashreplace")
