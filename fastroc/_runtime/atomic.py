"""Writing a file so that it is whole or untouched, whatever happens."""

import contextlib
import functools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], *, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a draft beside `path`, which takes its place once the block has ended well.

    Without a `mode`, this follows links and keeps the permissions of the file that it replaces.
    """
    target = Path(os.path.realpath(path) if mode is None else path)
    if target.exists() and not target.is_file():
        raise OSError(f"{os.fspath(path)} is not an ordinary file, so it is not replaced.")
    draft = target.with_name(f".fastroc-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=mode or 0o666)) as file:
            if mode is None:
                with contextlib.suppress(OSError):
                    shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
