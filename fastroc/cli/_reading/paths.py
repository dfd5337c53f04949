"""From the paths that were typed to files, and the columns that a file's path gives it."""

import glob
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fastroc._errors import InputError
from fastroc.cli._exits import tell

STDIN = "-"
_JSON_LINES = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".parq", ".pq", *_JSON_LINES, ".las")
SUMMARIES = (".fastroc",)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Source(NamedTuple):
    """A file, and the columns that are the same in all its rows."""

    path: str
    constants: dict[str, str]


def find_files(patterns: list[str], suffixes: tuple[str, ...]) -> list[str]:
    """Return each file once. Within a folder, only those with one of the suffixes count."""
    files: dict[str, str] = {}
    for pattern in patterns:
        literal = pattern == STDIN or os.path.lexists(pattern)
        paths = [pattern] if literal else sorted(glob.glob(pattern, recursive=True))
        paths = [path for path in paths if literal or not _is_aside(Path(path))]
        found = [file for path in paths for file in _within(path, suffixes)]
        if not found:
            what = f"holds no file ending in {', '.join(suffixes)}" if paths else "matches no file"
            raise InputError(f"{pattern} {what}. Check the path.")
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _is_aside(path: Path) -> bool:
    """Tell hidden files, Spark's markers and Excel's locks from data."""
    return path.name.startswith((".", "_", "~$")) and "=" not in path.name


def _within(path: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    if path == STDIN or not os.path.isdir(path):
        yield path
        return
    for entry in sorted(Path(path).iterdir()):
        if _is_aside(entry):
            continue
        if entry.is_dir():
            if not Path(path).resolve().is_relative_to(entry.resolve()):
                yield from _within(str(entry), suffixes)
        elif entry.name.lower().removesuffix(".gz").endswith(suffixes):
            yield str(entry)
        else:
            tell(f"warning: {entry} is skipped because of its suffix. To read it, name it.")


def find_sources(patterns: list[str]) -> list[Source]:
    """Return the tables, each with its Hive partitions and its name as ``file``."""
    paths = find_files(patterns, TABLES)
    # JSON Lines has no header, so a shard without rows has no bytes either.
    paths = [p for p in paths if not p.endswith(_JSON_LINES) or os.path.getsize(p)] or paths
    names = Counter(map(os.path.basename, paths))
    sources = []
    for path in paths:
        name = os.path.basename(path)
        constants = {"file": name if names[name] == 1 else path}
        for folder in Path(os.path.abspath(path)).parent.parts:
            key, is_partition, value = folder.partition("=")
            if is_partition:
                constants[unquote(key)] = "" if value == _HIVE_NULL else unquote(value)
        sources.append(Source(path, constants))
    return sources


def check_outputs(outputs: list[Path | None], inputs: list[str]) -> None:
    """Refuse, before any work, a path that cannot be written or that would destroy something."""
    taken = set(map(os.path.realpath, inputs))
    for output in filter(None, outputs):
        if output.is_dir() or not output.absolute().parent.is_dir():
            raise InputError(f"{output} cannot be written. Name a file in a folder that exists.")
        if os.path.realpath(output) in taken:
            raise InputError(f"{output} is already an input or an output. Choose another name.")
        taken.add(os.path.realpath(output))
