"""Every use of a part of Numba that is not public, and so may move in any release.

They make kernels leaner, let our disk cache hold them, and keep a fork from hanging. If one is
missing, `MISSING` names it and kernels compile through Numba's public interface alone.
"""

import contextlib
import os
import pickle
import pkgutil
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numba

MISSING: list[str] = []


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"numba.core.{name}")
    except (ImportError, AttributeError):
        MISSING.append(f"numba.core.{name}".replace(":", "."))
        return None


_rebuild = _find("compiler:CompileResult._rebuild")
_reduce = _find("compiler:CompileResult._reduce")
_dumps = _find("serialize:dumps")
_context = _find("registry:cpu_target.target_context")
_check_bounds = _find("cgutils:do_boundscheck")
_find("codegen:JITCPUCodegen.magic_tuple")
for _option in ("_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "forceinline"):
    _find(f"cpu:CPUTargetOptions.{_option}")
if not numba.config.DISABLE_JIT and not hasattr(numba.njit(lambda: None), "_cache"):
    MISSING.append("Dispatcher._cache")

COMPILER_LOCK = _find("compiler_lock:global_compiler_lock._lock") or threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread's lock for ever.
    os.register_at_fork(
        before=COMPILER_LOCK.acquire,
        after_in_parent=COMPILER_LOCK.release,
        after_in_child=COMPILER_LOCK.release,
    )

# Without Numba's runtime a kernel cannot allocate, and its slices cost nothing.
OUTER_OPTIONS = {} if MISSING else {"_nrt": False, "no_cfunc_wrapper": True}
"""For a kernel that Python calls."""
INNER_OPTIONS = OUTER_OPTIONS and OUTER_OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
"""For a kernel that another one calls."""


def processor() -> object:
    """Return what identifies the processor that Numba compiles for."""
    return _context.codegen().magic_tuple()


def check_bounds(context: Any, builder: Any, index: Any, length: Any) -> None:
    """Emit the test of an index, if ``NUMBA_BOUNDSCHECK`` asks for it."""
    if not MISSING and getattr(context, "enable_boundscheck", False):
        _check_bounds(context, builder, index, length)


def compile_through(
    dispatcher: Any,
    signature: object,
    read: Callable[[], bytes | None],
    write: Callable[[bytes], None],
) -> None:
    """Give a dispatcher its one signature: from `read`, or else by compiling and then `write`."""
    dispatcher._cache = _Store(read, write)
    dispatcher.compile(signature)
    dispatcher.disable_compile()


class _Store(NamedTuple):
    """What a dispatcher takes for its cache. A failure to load or to save only costs time."""

    read: Callable[[], bytes | None]
    write: Callable[[bytes], None]

    def load_overload(self, signature: object, context: Any) -> Any:
        if (stored := self.read()) is not None:
            with contextlib.suppress(Exception):
                return _rebuild(context, *pickle.loads(stored))
        return None

    def save_overload(self, signature: object, compiled: Any) -> None:
        try:
            stored = _dumps(_reduce(compiled))
        except Exception:
            return
        self.write(stored)
