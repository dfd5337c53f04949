"""Keeping a fork from copying work half done, which the child would wait on for ever.

A thread that imports, loads or compiles holds locks of Python's, LLVM's and Numba's. So it also
holds `NO_FORK`, and a fork waits for that.
"""

# A fork runs the latest hook first. Ours must come before that of `logging`, whose lock a thread
# that compiles may need before it can finish.
import logging  # noqa: F401
import os
import sys
import threading
from typing import Any

NO_FORK = threading.RLock()

_held: list[Any] = []


def _acquire() -> None:
    NO_FORK.acquire()
    _held.append(NO_FORK)
    # The program's own use of Numba takes LLVM's lock too.
    numbas = sys.modules.get("numba.core.compiler_lock")
    if lock := getattr(getattr(numbas, "global_compiler_lock", None), "_lock", None):
        lock.acquire()
        _held.append(lock)


def _release() -> None:
    locks, _held[:] = _held[::-1], []
    for lock in locks:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)
