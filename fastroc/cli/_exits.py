"""How the command ends, and how it speaks on standard error."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from enum import IntEnum


class Exit(IntEnum):
    """The exit codes. Only a failed gate gives 1."""

    FINE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    GATE_UNDECIDED = 3
    CRASH = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def printable(text: str) -> str:
    """Spell out control characters, so that a file's text cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_text(text: str) -> None:
    """Write on standard output, and spell out the characters that its encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def tell(message: str) -> None:
    """Write one line on standard error."""
    print(f"fastroc: {printable(message)}", file=sys.stderr)


@contextlib.contextmanager
def collecting(cautions: list[str], prefix: str = "") -> Iterator[None]:
    """Add the block's warnings to a list, to be told after the figures."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    cautions.extend(f"{prefix}{warning.message}" for warning in caught)


class Notices:
    """What is told only once in a run, however many files and passes give cause for it."""

    def __init__(self) -> None:
        self._told: set[object] = set()

    def is_told(self, topic: object) -> bool:
        """Tell whether a topic has had its message."""
        return topic in self._told

    def once(self, topic: object, message: str) -> None:
        """Write a message on standard error, unless one on this topic was written before."""
        if not self.is_told(topic):
            self._told.add(topic)
            tell(message)
