"""Headers that come again further down: in joined files, and above each table of InfluxDB."""

import codecs
import io
import re

from fastroc.cli._exits import Notices
from fastroc.cli._reading.formats.header import Header, decoded, without_empty_end
from fastroc.cli._reading.formats.quoting import Quotes
from fastroc.cli._reading.formats.text import Chunk, Text
from fastroc.cli._spelling import number_in

_INFLUX_ANNOTATION = re.compile(rb"(?<=\n)#(?:group|datatype|default),.*")
_INFLUX_HEADER = ",result,table,"


class RepeatedHeaders:
    """Finds the records of a file that consist of its header's names."""

    def __init__(self, text: Text, header: Header, quotes: Quotes, notices: Notices) -> None:
        self._text, self._header, self._quotes, self._notices = text, header, quotes, notices
        self._is_influx = ",".join(header.names).startswith(_INFLUX_HEADER)
        self._names = without_empty_end(decoded(header.written))
        # Under names that are all numbers, such as pandas' 0 and 1, an equal row is data.
        self._searched = any(name and number_in(name) is None for name in self._names)
        written = [name.encode("latin-1").strip() for name in header.written if name.strip()]
        written.sort(key=len, reverse=True)  # So that one name cannot match another's first word.
        self._pieces = [piece for name in written for piece in name.split(b'"')]
        name = b"|".join(re.escape(name).replace(b'"', b'"+') for name in written)
        filler = rb'[ \t"%s]' % re.escape(header.separator.encode())
        self._candidate = re.compile(
            rb"\n(?:%s)?(?:# )??(%s*+(?:(?>(?:%s)(?=%s|\n))%s*+)++)(?=\n)"
            % (codecs.BOM_UTF8, filler, name, filler, filler)
        )

    def blanked(self, chunk: Chunk) -> Chunk:
        """Return a chunk with blank lines in place of such headers, their units and annotations.

        The chunk is standardized, and begins with a line feed.
        """
        chunk = self._without_headers(chunk)
        if not self._is_influx:
            return chunk
        if (other := chunk.data.find(f"\n{_INFLUX_HEADER}".encode())) >= 0:
            raise self._text.error(
                chunk.line_at(other + 1),
                "a table of InfluxDB with other columns begins. Save each in its own file.",
            )
        return Chunk(_INFLUX_ANNOTATION.sub(b"", chunk.data), chunk.line)

    def _without_headers(self, chunk: Chunk) -> Chunk:
        data = chunk.data
        if not self._searched or not all(piece in data for piece in self._pieces):
            return chunk
        parts, copied, record = [], 0, 0
        for match in self._candidate.finditer(data):
            start, end = match.start() + 1, match.end() + 1
            record = self._quotes.last_record_start(data, record, start)
            if record == start and self._is_header(match[1], chunk, start):
                end += len(self._header.units) * data.startswith(self._header.units, end)
                parts += [data[copied:start], b"\n" * data.count(b"\n", start, end)]
                if not copied:
                    passed = "the header comes again. Every such line is passed over."
                    notice = self._text.error(chunk.line_at(start), passed)
                    self._notices.once("repeated header", f"note: {notice}")
                copied = end
        return Chunk(b"".join([*parts, data[copied:]]), chunk.line)

    def _is_header(self, record: bytes, chunk: Chunk, start: int) -> bool:
        names = without_empty_end(decoded(next(self._header.rows(io.BytesIO(record)))))
        if names == self._names:
            return True
        if sorted(filter(None, names)) == sorted(filter(None, self._names)):
            raise self._text.error(
                chunk.line_at(start),
                "the header comes again with its names in another order. "
                "Pass the files one by one, without joining them.",
            )
        return False
