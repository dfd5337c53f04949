"""Numbers as people write them."""

import contextlib
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastroc._inputs.containers import EXACT_IN_FLOAT64

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")
"""In any letter case. Group keys are exempt from all but the first."""
_BLANKS = "\u00a0\u202f\u2009'"
"""What else may stand between groups of three digits."""


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping} {_BLANKS}]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return f"^[-+\u2212]?(?:{digits}|inf|infinity|true|false)$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""The lower-case text of a number, for each decimal mark."""


def matches(texts: Any, mark: str) -> Any:
    """Tell which of some lower-case texts are numbers with this decimal mark."""
    return pc.match_substring_regex(texts, PATTERNS[mark])


def plain_spelling(texts: Any, mark: str) -> Any:
    """Return matching texts as a program would have written them."""
    texts = pc.replace_substring_regex(texts, rf"^\+|[{',' if mark == '.' else '.'} {_BLANKS}]", "")
    for written, meant in ((",", "."), ("\u2212", "-"), ("true", "1"), ("false", "0")):
        texts = pc.replace_substring(texts, written, meant)
    return texts


def parse(texts: Any) -> Any:
    """Return plainly spelled numbers as floats, or as integers if floats could tie them."""
    numbers = texts.cast(pa.float64())
    if (pc.max(pc.abs(numbers)).as_py() or 0) >= EXACT_IN_FLOAT64:
        for integer_type in (pa.int64(), pa.uint64()):
            with contextlib.suppress(pa.ArrowInvalid):
                return texts.cast(integer_type)
    return numbers


def number_in(text: str) -> int | float | None:
    """Return the number in one label or option, if it is one. True is 1, and false 0."""
    text = text.strip().lower().replace("\u2212", "-")
    if text in ("true", "false"):
        return int(text == "true")
    if re.fullmatch(r"[-+]?\d{1,300}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf|infinity)", text):
        return float(text.replace(",", "."))
    return None


def typed_number(text: str) -> int | float | None:
    """Return the number in an option, unless it is none or could be two, like 1,000."""
    return None if re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", text) else number_in(text)


def meaning(text: str) -> int | float | str:
    """Return what a label stands for: 1, 1.0 and TRUE are one label, but 007 is a name."""
    number = number_in(text)
    return text.strip() if number is None or re.match(r"\s*0\d", text) else number
