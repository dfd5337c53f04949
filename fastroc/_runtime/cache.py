"""A disk cache of machine code that cannot return the wrong kernel.

Numba's own cache numbers a function's entries in an index that racing processes overwrite, misses
edits to helpers in other files, and ignores a folder that it cannot write. Here an entry's name is
a hash of all that decides its code, and its content carries a checksum. Any failure is a miss.
"""

import contextlib
import functools
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

import llvmlite
import numba
import numpy as np

from fastroc._errors import warn_once
from fastroc._runtime.atomic import replacing
from fastroc._runtime.numba_internals import processor

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_BESIDE_SOURCE = Path(__file__).parent / "__pycache__"
_CODE_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


@functools.cache
def _build_identity() -> str:
    """Return what decides the machine code of all kernels alike."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = b"".join(file.read_bytes() for file in files if file.name.endswith((".py", ".pyc")))
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [getattr(numba.config, name, None) for name in _CODE_SETTINGS]
    return repr((hashlib.sha256(sources).hexdigest(), versions, processor(), settings))


class Entry:
    """The file that holds one kernel, compiled for one signature."""

    def __init__(self, function_name: str, ingredients: list[object]) -> None:
        digest = hashlib.sha256(f"{_build_identity()} {ingredients}".encode())
        self.name = f"{function_name}_{digest.hexdigest()[:32]}"

    def read(self) -> bytes | None:
        """Return the stored kernel, or None."""
        for folder in _folders():
            with contextlib.suppress(OSError):
                path = folder / f"{self.name}.kernel"
                if _open_to_others(path) is None:
                    content = path.read_bytes()
                    if content[:_CHECKSUM_SIZE] == self._checksum(content[_CHECKSUM_SIZE:]):
                        return content[_CHECKSUM_SIZE:]
        return None

    def write(self, compiled: bytes) -> None:
        """Store the kernel in the first folder that takes it."""
        exposed = None
        for folder in _folders():
            with contextlib.suppress(OSError):
                for level in (*reversed(folder.parents), folder):
                    if not level.exists():
                        level.mkdir(mode=0o755, exist_ok=True)
                if (exposed := _open_to_others(folder)) is None:
                    with replacing(folder / f"{self.name}.kernel", mode=0o644) as file:
                        file.write(self._checksum(compiled) + compiled)
                    return
        if exposed is not None:
            warn_once(
                f"fastroc keeps no compiled kernels on disk, because other users can write to "
                f"{exposed}. Set NUMBA_CACHE_DIR to a folder that is yours alone."
            )

    def _checksum(self, compiled: bytes) -> bytes:
        return hashlib.sha256(self.name.encode() + compiled).digest()


def _folders() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR) / "fastroc"
        return
    yield _BESIDE_SOURCE
    user_caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if user_caches.is_absolute():
        yield user_caches / "fastroc"


def _open_to_others(path: Path) -> Path | None:
    """Return the file or folder through which another user could have put a pickle at `path`."""
    # Whoever can write beside the source can already replace its bytecode.
    if path.is_relative_to(_BESIDE_SOURCE) or not hasattr(os, "geteuid"):
        return None
    path = path.resolve()
    for level in (path, *path.parents):
        status = level.stat()
        shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        guards_its_children = level != path and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()) or (shared and not guards_its_children):
            return level
    return None
