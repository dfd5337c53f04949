"""Times, from ISO text or timestamp columns, and the blocks of a width that they fall into."""

import re
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastroc._runtime.threads import SCAN_ROWS, blocks_of
from fastroc._types import Array
from fastroc.cli._reading.columns import FileColumn, to_numpy

_TICKS = pa.timestamp("us")
_TICK = timedelta(microseconds=1)
_TICKS_IN = {"s": 1_000_000, "ms": 1000}
_ISO = (
    r"^(?P<local>\d{4}-\d\d-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:[.,]\d{1,6})?)?)?)?)"
    r"(?P<finer>\d*) ?(?P<zone>Z|UTC|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?|)$"
)
_NOT_ISO = (
    "is not an ISO time, such as 2024-05-31 14:00:00+02:00. "
    "For numbers, give the width without a unit, as in COLUMN:86400."
)


class Clock:
    """One column's times, as microseconds, and the zones that all its files have shown."""

    def __init__(self) -> None:
        self._zones: set[str | None] = set()
        """Offsets and names. None stands for times that have no zone."""

    def read(self, column: FileColumn) -> tuple[Array, Array]:
        """Return the loaded rows' times, in UTC if they have a zone, and which rows are missing."""
        raw = column.raw
        if pa.types.is_timestamp(raw.type) or pa.types.is_date(raw.type):
            zone = _known_zone(column)
            missing = to_numpy((column.texts() if column.declares_nulls else raw).is_null())
            if not missing.all():
                self._note(column, "+00:00" if zone == "UTC" else zone, np.argmin(missing))
            ticks = _ticks(column, missing)
        else:
            texts = column.texts()
            missing, ticks = to_numpy(texts.is_null()), self._parse(column, texts)
        return np.where(missing, 0, ticks), missing

    def to_blocks(self, ticks: Array, width: timedelta) -> None:
        """Replace each time by the number of its block, on the clock that all rows share or UTC."""
        zone = next(iter(self._zones)) if len(self._zones) == 1 else None
        for rows in blocks_of(len(ticks), SCAN_ROWS):
            own = ticks[rows]
            if zone:
                zoned = pa.Array.from_buffers(
                    pa.timestamp("us", zone), len(own), [None, pa.py_buffer(own)]
                )
                own = to_numpy(pc.local_timestamp(zoned).cast(pa.int64()))
            ticks[rows] = own // (width // _TICK)

    def _parse(self, column: FileColumn, texts: Any) -> Array:
        parts = pc.extract_regex(pc.utf8_upper(texts), _ISO)
        local, finer, zones = parts.flatten()
        # Digits may be dropped only from a fraction of a second.
        fits = pc.or_(pc.equal(finer, ""), pc.equal(pc.binary_length(local), 26))
        row = pc.index(pc.and_not(texts.is_valid(), fits.fill_null(False)), True).as_py()
        local = pc.replace_substring(local, ",", ".")
        if row >= 0 or (times := _cast(local)) is None:
            row = row if row >= 0 else _first_impossible(local)
            raise column.error(row, f"{texts[row].as_py()[:60]!r} {_NOT_ISO}")
        distinct = pc.unique(zones.drop_null())
        offsets = [
            self._offset(column, zone, pc.index(zones, zone).as_py())
            for zone in distinct.to_pylist()
        ]
        ahead = np.array([*offsets, 0])[to_numpy(pc.index_in(zones, distinct).fill_null(-1))]
        return np.asarray(to_numpy(times.cast(pa.int64())) - ahead)

    def _offset(self, column: FileColumn, zone: str, row: int) -> int:
        """Return how many microseconds a zone's clock is ahead of UTC."""
        hours, minutes, *_ = [*map(int, re.findall(r"\d\d", zone)), 0, 0]
        behind = zone.startswith("-") and bool(hours or minutes)
        self._note(column, f"{'+-'[behind]}{hours:02}:{minutes:02}" if zone else None, row)
        return timedelta(hours=hours, minutes=minutes) // _TICK * (-1 if behind else 1)

    def _note(self, column: FileColumn, zone: str | None, row: Any) -> None:
        self._zones.add(zone)
        if None in self._zones and len(self._zones) > 1:
            raise column.error(
                row, "only some times have a zone, so they are on no one clock. Give all one."
            )


def refuse_times(column: FileColumn) -> None:
    """Refuse a column of times that is to be cut by a width without a unit."""
    row = pc.index(pc.match_substring_regex(column.texts(), _ISO, ignore_case=True), True).as_py()
    if row >= 0:
        raise column.error(
            row, "it holds times. Give the width a unit: s, min, h or d, as in COLUMN:1d."
        )


def _known_zone(column: FileColumn) -> str | None:
    """Return the zone of typed times, if they have one. Refuse one whose offsets are unknown."""
    zone: str | None = getattr(column.raw.type, "tz", None)
    if zone:
        try:
            pc.local_timestamp(pa.nulls(1, column.raw.type))
        except pa.ArrowInvalid:
            raise column.error(
                0,
                f"its time zone {zone!r} is not in this system's database. "
                "Install or update tzdata, or save the times in UTC.",
            ) from None
    return zone


def _ticks(column: FileColumn, missing: Array) -> Array:
    """Return typed times as microseconds. Refuse those that would overflow, and so wrap around."""
    raw = column.raw
    if pa.types.is_timestamp(raw.type) and (ticks := _TICKS_IN.get(raw.type.unit)):
        given, limit = to_numpy(raw.cast(pa.int64())), np.iinfo(np.int64).max // ticks
        if (far := ((given > limit) | (given < -limit)) & ~missing).any():
            raise column.error(
                np.argmax(far),
                f"as {raw.type}, the time is over 290,000 years from 1970. Correct the unit.",
            )
    return to_numpy(raw.cast(_TICKS, safe=False).cast(pa.int64()))


def _cast(local: Any) -> Any:
    try:
        return local.cast(_TICKS)
    except pa.ArrowInvalid:
        return None


def _first_impossible(local: Any) -> int:
    """Return the first row that only looks like a time, such as 30 February, by halving."""
    if len(local) == 1:
        return 0
    half = len(local) // 2
    if _cast(local[:half]) is None:
        return _first_impossible(local[:half])
    return half + _first_impossible(local[half:])
