"""Which columns to read and what they mean, from the options."""

import math
import operator
import re
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from fastroc._errors import InputError
from fastroc._types import Direction
from fastroc.cli._exits import tell
from fastroc.cli._spelling import folded, typed_number

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
"""The units that a column of numbers may count since 1970."""
_COMPARISON = re.compile(r"(?s)(.+?)(>=|<=|==|!=|=|>|<)(.*)")
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_MAX_SECONDS = 100_000 * _SECONDS["d"]


class Quoting(StrEnum):
    """How a quote is written inside a field of delimited text."""

    DOUBLE = "double"
    BACKSLASH = "backslash"
    NONE = "none"


class Condition(NamedTuple):
    """A column of labels or flags, and any comparison that says which rows are positive."""

    column: str
    relation: str | None = None
    value: str = ""


class Score(NamedTuple):
    """A column of scores, and where to cut them if that is given."""

    column: str
    direction: Direction
    threshold: float | None = None


class Cluster(NamedTuple):
    """A column of cluster keys, or of numbers or times to cut at multiples of `width`."""

    column: str
    width: float | timedelta | None


class Time(NamedTuple):
    """A column of times or of numbers, and the unit if those numbers count from 1970."""

    column: str
    unit: str | None


class Request(NamedTuple):
    """The options that say what to read, as they were typed."""

    label: str
    scores: list[str]
    flags: list[str]
    thresholds: dict[str | None, float]
    """By the name of a score. The one under None is for all the others."""
    positive: str | None
    weight: str | None
    by: list[str]
    series: list[str]
    cluster: str | None
    omit: bool
    nulls: list[str]
    quoting: Quoting | None
    time: str | None = None
    has_events: bool = False

    def takes_row_order_for_time(self) -> bool:
        """Tell whether the result depends on the order of the rows."""
        return self.has_events and self.time is None

    def hints(self) -> list[str]:
        """Return every column name that the options might mean, to recognise a header by."""
        typed = [self.label, *self.scores, *self.flags, self.weight, self.cluster, self.time]
        typed += [*self.by, *self.series]
        if "" in typed:
            raise InputError("An option names an empty column. Is a shell variable unset?")
        return [
            name
            for text in filter(None, typed)
            for name in (text, text.rpartition(":")[0], re.split("[<>=!]", text)[0])
            if name
        ]


class Plan(NamedTuple):
    """A request that has been parsed. Detectors are keyed by the names that the report shows."""

    label: Condition
    scores: dict[str, Score]
    flags: dict[str, Condition]
    cluster: Cluster | None
    time: Time | None

    def columns(self, request: Request) -> list[str]:
        """Return the names of the columns to read."""
        detectors: list[Score | Condition] = [*self.scores.values(), *self.flags.values()]
        names = [self.label.column, *(each.column for each in detectors), *request.by]
        names += request.series
        names += filter(None, [request.weight])
        names += [role.column for role in (self.cluster, self.time) if role]
        return list(dict.fromkeys(names))


def parse(request: Request, is_column: Callable[[str], bool]) -> Plan:
    """Parse a request. Text that is a column's whole name is always that column."""

    def condition(text: str) -> Condition:
        return Condition(text) if is_column(text) else _condition(text)

    def score(text: str) -> Score:
        column, suffix = _split(text, is_column)
        if suffix is None or suffix.lower() not in ("lower", "higher"):
            return Score(text, "higher")
        return Score(column, "lower" if suffix.lower() == "lower" else "higher")

    label = condition(request.label)
    if label.relation and request.positive is not None:
        raise InputError("--label has a comparison, which says what is positive. Drop --positive.")
    scores = {text: score(text) for text in request.scores}
    flags = {text: condition(text) for text in request.flags}
    columns = [each.column for each in scores.values()] + [each.column for each in flags.values()]

    def shown(text: str, column: str) -> str:
        return column if columns.count(column) == 1 else text

    def shown_flag(text: str, column: str) -> str:
        return f"{text} (flag)" if text in scores else shown(text, column)

    return Plan(
        label,
        {
            shown(text, each.column): each
            for text, each in _with_thresholds(scores, request).items()
        },
        {shown_flag(text, each.column): each for text, each in flags.items()},
        _cluster(*_split(request.cluster, is_column)) if request.cluster else None,
        _time(*_split(request.time, is_column)) if request.time else None,
    )


def parse_width(option: str, text: str) -> float | timedelta:
    """Return a number such as 10, or a duration such as 5min, from an option as it was typed."""
    unit = next((unit for unit in _SECONDS if text.endswith(unit)), "")
    width = typed_number(text.removesuffix(unit))
    if width is None or not 0 <= width < math.inf:
        raise InputError(
            f"In {option}, the width must be a number that is not negative. "
            "For times, add s, min, h or d, as in 5min."
        )
    if not unit:
        return width
    if width and not 0.001 <= width * _SECONDS[unit] <= _MAX_SECONDS:
        raise InputError(f"In {option}, the width must lie from 0.001s to 100000d.")
    return timedelta(seconds=width * _SECONDS[unit])


def _with_thresholds(scores: dict[str, Score], request: Request) -> dict[str, Score]:
    """Give each score its threshold. A name is a --score as it was typed, or its column."""
    by_score: dict[str, float] = {}
    for name, threshold in request.thresholds.items():
        if name is None:
            continue
        named = [text for text, score in scores.items() if folded(name) == folded(score.column)]
        named = [name] if name in scores else named
        if len(named) != 1:
            raise InputError(
                f"--threshold {name}={threshold} must name one --score: "
                f"{' or '.join(map(repr, scores))}."
            )
        if (earlier := by_score.get(named[0])) is not None:  # Under another spelling.
            tell(f"warning: --threshold {name}={threshold} replaces the earlier {earlier}.")
        by_score[named[0]] = threshold
    return {
        text: score._replace(threshold=by_score.get(text, request.thresholds.get(None)))
        for text, score in scores.items()
    }


def _condition(text: str) -> Condition:
    match = _COMPARISON.fullmatch(text)
    if match is None:
        return Condition(text)
    column, relation, value = (part.strip() for part in match.groups())
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    elif not value or re.search(r"[<>=]", value):
        raise InputError(
            f"{text!r} is not one comparison, such as 'CALI>10.5'. "
            "Put quotes around a value that holds <, > or =."
        )
    if relation in ORDERINGS and typed_number(value) is None:
        raise InputError(
            f"In {text!r}, {value!r} is not a plain number. Compare text with == or !=."
        )
    return Condition(column, relation, value)


def _split(text: str, is_column: Callable[[str], bool]) -> tuple[str, str | None]:
    """Return the column in COLUMN[:SUFFIX], and any suffix."""
    column, _, suffix = text.rpartition(":")
    return (column, suffix) if column and not is_column(text) else (text, None)


def _cluster(column: str, suffix: str | None) -> Cluster:
    option = f"--cluster {column}:{suffix}"
    width = None if suffix is None else parse_width(option, suffix)
    if width in (0, timedelta(0)):
        raise InputError(f"In {option}, the width must be above 0.")
    return Cluster(column, width)


def _time(column: str, unit: str | None) -> Time:
    if unit not in (None, *NANOSECONDS_IN):
        raise InputError(f"In --time {column}:{unit}, the unit must be s, ms, us or ns.")
    return Time(column, unit)
