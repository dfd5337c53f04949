"""Keeping a fork from copying work half done, which the child would wait on for ever.

A thread that imports, loads or compiles holds locks of Python's, LLVM's and Numba's. So it also
holds `NO_FORK`, and a fork waits for that.
"""

import functools
import os
import sys
import threading

NO_FORK = threading.RLock()

_forking = threading.local()


def _acquire() -> None:
    held = vars(_forking).setdefault("locks", [])
    NO_FORK.acquire()
    held.append(NO_FORK)
    # The program's own use of Numba takes LLVM's lock too.
    numbas = sys.modules.get("numba.core.compiler_lock")
    if lock := getattr(getattr(numbas, "global_compiler_lock", None), "_lock", None):
        lock.acquire()
        held.append(lock)


def _release() -> None:
    while held := getattr(_forking, "locks", None):
        held.pop().release()


def _register() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)


@functools.cache
def wait_ahead_of_logging() -> None:
    """Make a fork wait for us before it takes the lock of `logging`, which Numba needs.

    The hook that was registered last runs first. Call this without holding `NO_FORK`.
    """
    import logging  # noqa: F401

    _register()


_register()
