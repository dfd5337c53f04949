"""The command as a process of its own: ``fastroc``, or ``python -m fastroc``."""

import gc
import sys

from fastroc.cli import main


class _WithoutPandas:
    """PyArrow imports pandas, if it can, to convert any Python value. That doubles a short run."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command does without pandas.", name=name)


def _run() -> None:
    # `main` leaves all this out, since the program that calls it may have other needs.
    sys.meta_path.insert(0, _WithoutPandas())
    gc.set_threshold(100_000)  # Imports and many groups make many objects, and few cycles.
    code = main()
    gc.freeze()  # Or Python would search them all once more as it exits.
    sys.exit(code)


if __name__ == "__main__":
    _run()
