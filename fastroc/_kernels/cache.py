"""A disk cache of machine code that cannot return the wrong kernel.

Numba's own cache numbers a function's entries in an index that racing processes overwrite, misses
edits to helpers in other files, and ignores a folder that it cannot write. Here an entry's name is
a hash of all that decides its code, and its content carries a checksum. Any failure is a miss.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import stat
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_BESIDE_SOURCE = Path(__file__).parent / "__pycache__"
_CODE_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def entry_name(function_name: str, signature: object) -> str:
    """Return a name that only one compiled form can have."""
    digest = hashlib.sha256(f"{_build_identity()} {function_name} {signature}".encode())
    return f"{function_name}_{digest.hexdigest()[:32]}"


@functools.cache
def _build_identity() -> str:
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = b"".join(file.read_bytes() for file in files if file.name.endswith((".py", ".pyc")))
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = [getattr(numba.config, name, None) for name in _CODE_SETTINGS]
    return repr((hashlib.sha256(sources).hexdigest(), versions, processor, settings))


class Entry(NullCache):  # type: ignore[misc]
    """The cache of a dispatcher that has one signature."""

    def __init__(self, name: str) -> None:
        self._file_name = f"{name}.kernel"

    def load_overload(self, sig: object, target_context: Any) -> Any:
        """Return the stored kernel, or None."""
        for folder in _folders():
            with contextlib.suppress(Exception):
                path = folder / self._file_name
                if not _is_trusted(path):
                    continue
                content = path.read_bytes()
                checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
                if checksum == self._checksum(payload):
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: object, cres: Any) -> None:
        """Store the kernel in the first folder that takes it."""
        for folder in _folders():
            with contextlib.suppress(Exception):
                for level in (*reversed(folder.parents), folder):
                    if not level.exists():
                        level.mkdir(mode=0o755, exist_ok=True)
                if _is_trusted(folder):
                    payload = dumps(cres._reduce())
                    _replace(folder / self._file_name, self._checksum(payload) + payload)
                    return

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._file_name.encode() + payload).digest()


def _folders() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR) / "fastroc"
        return
    yield _BESIDE_SOURCE
    user_caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if user_caches.is_absolute():
        yield user_caches / "fastroc"


def _is_trusted(path: Path) -> bool:
    """Tell whether no other user can have put something at `path`: entries are pickles."""
    # Whoever can write beside the source can already replace its bytecode.
    if path.is_relative_to(_BESIDE_SOURCE) or not hasattr(os, "geteuid"):
        return True
    path = path.resolve()
    for level in (path, *path.parents):
        status = level.stat()
        shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        guards_its_children = level != path and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()) or (shared and not guards_its_children):
            return False
    return True


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.touch(mode=0o644, exist_ok=False)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
