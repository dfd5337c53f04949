"""Delta, Iceberg and Hudi tables, whose folders keep rows that were overwritten or deleted.

Only a table's log says which rows still count. Its files are read as they are where the log plainly
shows that all of them count. Otherwise the table is refused.
"""

import contextlib
import functools
import json
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fastroc._errors import InputError

_DATA_SUFFIX = ".parquet"
_ICEBERG_LOG = "metadata/[0-9v]*.metadata.json"


class _Format(NamedTuple):
    name: str
    log: str
    """A pattern that matches something in a table's folder, and in no other folder."""
    only_grew: Callable[[Path, list[Path]], bool]
    """Tells from the log in a table's folder whether every row in some of its files counts."""
    export: str


def without_table_logs(paths: list[str]) -> list[str]:
    """Return the files without Iceberg's log. Refuse those of a table that may hold dead rows."""

    @functools.cache
    def table_around(folder: Path) -> tuple[Path, _Format] | None:
        for kind in _FORMATS:
            with contextlib.suppress(OSError):
                if any(folder.glob(kind.log)):
                    return folder, kind
        return None if folder == folder.parent else table_around(folder.parent)

    tables: dict[tuple[Path, _Format], list[Path]] = defaultdict(list)
    kept = []
    for path in paths:
        file = Path(os.path.realpath(Path(path).parent), Path(path).name)
        table = table_around(file.parent)
        is_log = table and file.parent == table[0] / "metadata"
        if table and (is_log or file.suffix == _DATA_SUFFIX):
            tables[table] += [] if is_log else [file]
        if not is_log:
            kept.append(path)
    for (folder, kind), files in tables.items():
        # A log that is damaged, or has a shape unknown to us, shows nothing plainly.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            if files and kind.only_grew(folder, files):
                continue
        raise InputError(
            f"{folder} is {kind.name} table, whose files may hold rows that were overwritten, "
            f"deleted or never committed. Export its current rows as Parquet, with {kind.export}."
        )
    return kept


def _delta_only_grew(table: Path, files: list[Path]) -> bool:
    """Tell whether the whole log is there, removes nothing, and adds each of the files."""
    log = table / "_delta_log"
    newest = max(int(entry.name[:20]) for entry in log.glob("[0-9]*"))
    added = set()
    for version in range(newest + 1):
        for line in (log / f"{version:020}.json").read_bytes().splitlines():
            action = json.loads(line.strip() or "{}")
            add = action.get("add") or {}
            if action.get("remove") or add.get("deletionVector"):
                return False
            if add:
                added.add(table / unquote(add["path"]))
    return added.issuperset(files)


def _iceberg_only_grew(table: Path, files: list[Path]) -> bool:
    """Tell whether the table is a whole chain of appends that accounts for every data file."""
    versions = (json.loads(path.read_bytes()) for path in table.glob(_ICEBERG_LOG))
    newest = max(versions, key=lambda version: version["last-updated-ms"])
    snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in newest["snapshots"]}
    link = newest["current-snapshot-id"]
    counted = int(snapshots[link]["summary"]["total-data-files"])
    while link is not None:
        snapshot = snapshots.pop(link)
        if snapshot["summary"]["operation"] != "append":
            return False
        link = snapshot.get("parent-snapshot-id")
    return not snapshots and counted == len(list(table.rglob(f"*{_DATA_SUFFIX}")))


_FORMATS = (
    _Format("a Delta", "_delta_log", _delta_only_grew, "Spark or the deltalake package"),
    _Format("an Iceberg", _ICEBERG_LOG, _iceberg_only_grew, "Spark or PyIceberg"),
    # Even an insert may write a new version of a file, and leave the old one beside it.
    _Format("a Hudi", ".hoodie", lambda table, files: False, "Spark"),
)
