"""What one piece of text stands for, whether it is in an option or in a file."""

import re

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")
"""What marks a missing value, in any letter case. A group key is missing only if it is empty."""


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
    """Return the number in an option. None if it is no number, or ambiguous as 1,000 is."""
    return None if re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", text) else number_in(text)


def meaning(text: str) -> int | float | str:
    """Return what a label stands for: 1, 1.0 and TRUE are one label, but 007 is a name."""
    number = number_in(text)
    return text.strip() if number is None or re.match(r"\s*0\d", text) else number
