"""Well logs in LAS 1.2 and 2.0.

lasio reads the header. The data are split here, since lasio would hold them all, name no line in
an error, and shift every later value when a row is short.
"""

import io
import itertools
import logging
import re
from collections.abc import Iterator

from fastroc._errors import InputError
from fastroc.cli._reading.formats.reader import RawBatch, Reader, from_records
from fastroc.cli._reading.formats.text import Text, decode

_VALUE = re.compile(rb'"[^"]*"|\S+')
_TOUCHING = re.compile(rb"(\.\d+)(?=-\d*\.\d)")
"""The end of a number that the next one touches, as in 2.5-999.25."""
_NULL = re.compile(r"(?mi)^[ \t]*NULL[ \t]*\.[a-z/]*[ \t]*([-+]?\d[\d.,]*(?:e[-+]?\d+)?)")
"""lasio loses the value if its description has a colon, or no space comes before it."""


class LasReader(Reader):
    """A log, wrapped or not, whose curves are the columns."""

    def __init__(self, text: Text) -> None:
        import lasio  # Only now, since it is slow to import.

        self.name, self._text = text.name, text
        data_line = re.search(rb"(?mi)^[ \t]*~A.*\n", text.first.data)
        if data_line is None:
            raise InputError(f"{self.name} has no ~A section. Pass a whole LAS 1.2 or 2.0 file.")
        self._start = data_line.end()
        header = decode(text.first.data[: self._start])
        logging.getLogger("lasio").setLevel(logging.CRITICAL)
        try:
            # An open file, because lasio takes some strings for URLs.
            log = lasio.read(io.StringIO(header), ignore_data=True, mnemonic_case="upper")
        except Exception as error:
            raise InputError(f"{self.name} has a damaged LAS header: {error}") from error
        if "VERS" in log.version and str(log.version["VERS"].value).startswith("3"):
            raise InputError(f"{self.name} is LAS 3. Export it as LAS 2.0 or as CSV.")
        self.header = [curve.mnemonic for curve in log.curves]
        self._wrapped = "WRAP" in log.version and str(log.version["WRAP"].value).upper() == "YES"
        self.nulls = _NULL.findall(header)

    def read(self, indices: list[int]) -> Iterator[RawBatch]:
        width = len(self.header)
        row: list[bytes] = []
        start = opening = 0
        for chunk in itertools.chain([self._text.first.after(self._start)], self._text.rest()):
            records = []
            for number, line in chunk.lines():
                values = line.split()
                if not values or values[0].startswith(b"#"):
                    continue
                if self._wrapped or len(values) != width:
                    parted = _TOUCHING.sub(rb"\1 ", line)
                    values = [value.strip(b'"') for value in _VALUE.findall(parted)]
                if not row:
                    # Every wrapped row opens alike, so a short one shows in the next.
                    opening = opening or len(values)
                    if self._wrapped and len(values) != opening:
                        raise self._ragged(start)
                    start = number
                row += values
                if len(row) > width or (len(row) < width and not self._wrapped):
                    raise self._ragged(start)
                if len(row) == width:
                    records.append((start, [row[i] for i in indices]))
                    row = []
            yield from_records(records, len(indices))
        if row:
            raise self._ragged(start)

    def _ragged(self, line: int) -> InputError:
        return self._text.error(
            line,
            f"the row does not have one value for each of the {len(self.header)} curves, "
            f"{self.header[0]} to {self.header[-1]}. Write the NULL value where one is missing.",
        )
