"""The command as a process of its own: ``fastroc``, or ``python -m fastroc``."""

import sys

from fastroc.cli import main


class _WithoutPandas:
    """PyArrow imports pandas, if it can, to convert any Python value. That doubles a short run."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command does without pandas.", name=name)


def _run() -> None:
    # `main` leaves this out, since the program that calls it may want pandas later.
    sys.meta_path.insert(0, _WithoutPandas())
    sys.exit(main())


if __name__ == "__main__":
    _run()
