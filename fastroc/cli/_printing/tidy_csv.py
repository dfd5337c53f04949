"""The results as CSV: a row for each detector and group, and a column for each value."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from fastroc._summaries.rates import NAMES
from fastroc.cli._exits import print_text, printable
from fastroc.cli._measuring.results import COUNTS, Json
from fastroc.cli._printing.strict_json import strict

_IF_NULL = {
    "confusion": dict.fromkeys([*COUNTS, *NAMES]),
    "at_max_fpr": dict.fromkeys(["threshold", *COUNTS, *NAMES]),
    "top": dict.fromkeys(["k", *COUNTS, *NAMES]),
}
"""A field that is null keeps its columns, so that the header depends on the options alone."""
_HAS_ENDS = re.compile(r"intervals\..*|.*_(interval|bounds)")
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n]")
_SEPARATOR = re.compile(r'[,;\t"\r\n]')
"""Spreadsheets also split at semicolons and tabs, which the module `csv` would not quote."""
_NUMBER = re.compile(r"[-+]\d+(?:\.\d+)?(?:e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def print_csv(results: list[Json], by: list[str]) -> None:
    """Print the results. The row of all rows has empty group keys."""
    rows = [dict(_flattened(result | {"group": None})) for result in strict(results)]
    fields = list(dict.fromkeys(name for row in rows for name in row if name != "group"))
    keys = list(dict.fromkeys(by))
    # A key that is named like a field, such as "score", must not repeat a heading.
    headings = [
        f"group.{key}" if key in fields or key.startswith("group.") else key for key in keys
    ]
    lines = [_line([fields[0], *headings, *fields[1:]])]
    for result, row in zip(results, rows, strict=True):
        name, *values = map(row.get, fields)
        lines.append(_line([name, *map((result["group"] or {}).get, keys), *values]))
    print_text("\n".join(lines))


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if _HAS_ENDS.fullmatch(path):
        yield from zip((f"{path}.low", f"{path}.high"), value or [None, None], strict=True)
    elif isinstance(parts := value or _IF_NULL.get(path), dict):
        for name, item in parts.items():
            yield from _flattened(item, f"{path}.{name}".removeprefix("."))
    else:
        yield path, value


def _line(fields: list[Any]) -> str:
    return ",".join(
        _as_text(field) if isinstance(field, str) else "" if field is None else str(field)
        for field in fields
    )


def _as_text(text: str) -> str:
    """Return text that neither a spreadsheet nor a terminal would act on."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    if not text.isprintable() and sys.stdout.isatty():
        text = printable(text)
    return '"{}"'.format(text.replace('"', '""')) if _SEPARATOR.search(text) else text
