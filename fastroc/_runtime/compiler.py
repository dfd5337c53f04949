"""The one decorator that turns a loop into machine code."""

import functools
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import typeof_impl

from fastroc._errors import warn_once
from fastroc._runtime import cache, numba_internals
from fastroc._types import WRITTEN

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Never `parallel`, whose thread pools break on fork, nor `fastmath`, which loses NaN and undoes
# compensated sums.
_OPTIONS = {"nogil": True, "error_model": "numpy"}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, once for each combination of array types.

    The result can be called from Python, with positional arguments, and from other kernels.
    An array that is None takes its ``is not None`` branches out of the machine code.
    """
    return cast(_Function, _Kernel(cast(FunctionType, function)))


class _Kernel:
    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self._annotations = [p.annotation for p in inspect.signature(function).parameters.values()]
        self._varying = [i for i, kind in enumerate(self._annotations) if kind not in _SCALARS]
        self._dispatchers: dict[tuple[object, ...], Callable[..., Any]] = {}
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        dtypes = tuple([getattr(arguments[i], "dtype", None) for i in self._varying])
        dispatcher = self._dispatchers.get(dtypes)
        if dispatcher is None:
            with numba_internals.COMPILER_LOCK:
                dispatcher = self._dispatchers.get(dtypes) or self._compile(arguments)
                self._dispatchers[dtypes] = dispatcher
        return dispatcher(*arguments)

    @functools.cached_property
    def inner(self) -> Any:
        """What Numba sees where another kernel calls this one."""
        return numba.njit(**_OPTIONS, **numba_internals.INNER_OPTIONS)(self.function)

    def _compile(self, arguments: tuple[Any, ...]) -> Any:
        if numba.config.DISABLE_JIT:
            raise RuntimeError("fastroc needs Numba's compiler. Unset NUMBA_DISABLE_JIT.")
        signature = tuple(map(_numba_type, self._annotations, arguments))
        if numba_internals.MISSING:
            warn_once(
                f"Numba {numba.__version__} lacks {numba_internals.MISSING[0]}, so fastroc "
                "compiles its kernels anew in every process. Results are the same. "
                "Upgrade fastroc-metrics, or install an earlier Numba."
            )
            return numba.njit([signature], **_OPTIONS)(self.function)
        entry = cache.Entry(self.function.__name__, [signature, *_ingredients(self.function)])
        # Numba names the machine code after the function, and two signatures must not clash.
        function = FunctionType(self.function.__code__, self.function.__globals__)
        function.__qualname__ = entry.name
        dispatcher = numba.njit(**_OPTIONS, **numba_internals.OUTER_OPTIONS)(function)
        numba_internals.compile_through(dispatcher, signature, entry.read, entry.write)
        return dispatcher


typeof_impl.register(_Kernel)(lambda own, _: numba.typeof(own.inner))


def _numba_type(annotation: Any, argument: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if isinstance(argument, np.ndarray):
        # A read-only parameter takes writable arrays too, which halves the signatures.
        readonly = WRITTEN not in getattr(annotation, "__metadata__", ())
        return numba.types.Array(
            numba.from_dtype(argument.dtype), argument.ndim, "C", readonly=readonly
        )
    return numba.typeof(argument)


def _ingredients(function: FunctionType, code: CodeType | None = None) -> Iterator[object]:
    """Yield all that Numba reads of a kernel: its code, and the kernels and constants it names.

    They may come from any file. Intrinsics are left to the cache, which hashes this folder.
    """
    code = code or function.__code__
    yield function.__module__, code.co_code, code.co_names, code.co_argcount
    for constant in code.co_consts:
        yield from (
            _ingredients(function, constant) if isinstance(constant, CodeType) else [constant]
        )
    for name in code.co_names:
        named = function.__globals__.get(name)
        if isinstance(named, _Kernel):
            yield from _ingredients(named.function)
        elif isinstance(named, type):
            yield named, getattr(named, "_fields", None)
        elif not callable(named):
            yield named.__name__ if inspect.ismodule(named) else named
