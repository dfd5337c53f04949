"""Functions that exist only as machine code, and the fingerprints that name it in the cache."""

import functools
import hashlib
import re
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np

_NEXT_STATEMENT = re.compile(r"\n\n\n(?=\S)")


class Definition:
    """A kernel or an intrinsic."""

    def __init__(self, function: Any) -> None:
        self.function = function
        # Read now, since a file that is edited later no longer describes the running program.
        self._file_lines = _lines_of(function.__globals__.get("__spec__"))
        functools.update_wrapper(cast(Any, self), function)

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"

    def fingerprint(self) -> str:
        """Return a digest of its source, and of the kernels and constants that it names.

        It is the same in every version of Python and NumPy, and no other edit changes it.
        """
        names = sorted(set(_names_in(self.function.__code__)) & self.function.__globals__.keys())
        named = [(name, _described(self.function.__globals__[name])) for name in names]
        return hashlib.sha256(f"{self._source()}{named}".encode()).hexdigest()

    def _source(self) -> str:
        code = self.function.__code__
        if not self._file_lines:  # A frozen program has only bytecode.
            return _described(code)
        rest_of_file = "\n".join(self._file_lines[code.co_firstlineno - 1 :])
        return _NEXT_STATEMENT.split(rest_of_file, maxsplit=1)[0]


class Intrinsic(Definition):
    """A function that emits instructions into the kernel that calls it."""

    def __init__(self, function: Any, parameters: list[str], returns: str) -> None:
        super().__init__(function)
        self.parameters, self.returns = parameters, returns


_lines_by_import: dict[int, tuple[Any, list[str]]] = {}


def _lines_of(spec: Any) -> list[str]:
    """Return a module's source, read once for each time that the module is imported."""
    if id(spec) not in _lines_by_import:
        try:
            source = (
                spec.loader.get_data(spec.origin).decode() if spec.origin.endswith(".py") else ""
            )
        except (AttributeError, OSError):
            source = ""
        _lines_by_import[id(spec)] = spec, re.split("\r?\n", source) if source else []
    return _lines_by_import[id(spec)][1]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _described(value: Any) -> str:
    if isinstance(value, Definition):
        return value.fingerprint()
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype.str}{value.shape}{value.tobytes().hex()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}{[*map(_described, value)]}"
    if isinstance(value, CodeType):
        return _described((value.co_code, value.co_consts, value.co_names, value.co_varnames))
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__name__', '')}{getattr(value, '_fields', '')}"
    return repr(value)
