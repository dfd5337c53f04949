"""The ``fastroc`` command. It needs the extra ``cli``.

A run has four steps, each in its folder: `_options`, `_reading`, `_measuring` and `_printing`.
`_pipeline` takes each command through them.
"""

import os
import sys
import traceback
from importlib.util import find_spec

from fastroc._errors import InputError
from fastroc.cli._exits import Exit, tell

__all__ = ["main"]

_LIBRARIES = {
    "pyarrow": "pyarrow",
    "lasio": "lasio",
    "click": "click",
    "rich": "rich",
    "beautifulsoup4": "bs4",
    "python-dateutil": "dateutil",
}
"""What each is installed as, and imported as."""


def main(arguments: list[str] | None = None) -> int:
    """Run the command and return its exit code.

    Parameters
    ----------
    arguments : list of str, optional
        By default, those of the process.

    Examples
    --------
    >>> import fastroc.cli
    >>> fastroc.cli.main(["merge", "no-such-file"])
    2
    """
    if not all(map(find_spec, _LIBRARIES.values())):
        tell(f"the command needs the extra 'cli'. Install it: pip install {' '.join(_LIBRARIES)}")
        return int(Exit.BAD_INPUT)
    try:
        return int(_run(arguments))
    except KeyboardInterrupt:
        return int(Exit.INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return int(Exit.BROKEN_PIPE)
    except (InputError, OSError) as error:
        tell(f"error: {error}")
        return int(Exit.BAD_INPUT)
    except Exception:
        traceback.print_exc()
        return int(Exit.CRASH)


def _run(arguments: list[str] | None) -> Exit:
    # Only now, since these need the extra.
    from fastroc.cli._options.parsing import parse_arguments

    options = parse_arguments(arguments)
    if not isinstance(options, Exit):
        from fastroc.cli._pipeline import run

        options = run(options)
    sys.stdout.flush()
    return options
