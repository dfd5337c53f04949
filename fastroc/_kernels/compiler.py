"""The one decorator that turns a loop into machine code."""

import functools
import inspect
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from fastroc._kernels import cache
from fastroc._types import WRITTEN

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Never `parallel`, whose thread pools break on fork, nor `fastmath`, which loses NaN and undoes
# compensated sums. Without Numba's runtime a kernel cannot allocate, and slices cost nothing.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread's lock for ever.
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, once for each combination of array types.

    The result can be called from Python, with positional arguments, and from other kernels.
    An array that is None takes its ``is not None`` branches out of the machine code.
    """
    return cast(_Function, _Kernel(cast(FunctionType, function)))


class _Kernel:
    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self._annotations = [p.annotation for p in inspect.signature(function).parameters.values()]
        self._varying = [i for i, kind in enumerate(self._annotations) if kind not in _SCALARS]
        self._dispatchers: dict[tuple[object, ...], Callable[..., Any]] = {}
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        dtypes = tuple([getattr(arguments[i], "dtype", None) for i in self._varying])
        dispatcher = self._dispatchers.get(dtypes)
        if dispatcher is None:
            with global_compiler_lock:
                dispatcher = self._dispatchers.get(dtypes) or self._compile(arguments)
                self._dispatchers[dtypes] = dispatcher
        return dispatcher(*arguments)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What Numba sees where another kernel calls this one."""
        self._inner = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(
            self._function
        )
        return numba.typeof(self._inner)

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        if numba.config.DISABLE_JIT:
            raise RuntimeError("fastroc needs Numba's compiler. Unset NUMBA_DISABLE_JIT.")
        signature = tuple(map(_numba_type, self._annotations, arguments))
        function = FunctionType(self._function.__code__, self._function.__globals__)
        function.__qualname__ = cache.entry_name(self._function.__name__, signature)
        dispatcher = numba.njit(**_OPTIONS)(function)
        dispatcher._cache = cache.Entry(function.__qualname__)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return cast(Callable[..., Any], dispatcher)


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
