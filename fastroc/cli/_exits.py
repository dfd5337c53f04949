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


def printable(text: object) -> str:
    """Spell out control characters, so that a file's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def tell(message: str) -> None:
    """Write one line on standard error."""
    print(f"fastroc: {printable(message)}", file=sys.stderr)


@contextlib.contextmanager
def collecting(cautions: list[str]) -> Iterator[None]:
    """Add the block's warnings to a list, to be told with the name of what they concern."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    cautions.extend(str(warning.message) for warning in caught)
