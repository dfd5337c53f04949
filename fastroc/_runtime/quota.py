"""The CPU time that Linux's control groups allow this process, as a number of CPUs."""

import contextlib
import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_LIMIT_FILES = {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}
"""By the type of file system. Together, each version's files hold a quota and then its period."""


@functools.cache
def cpu_quota(process: Path = Path("/proc/self")) -> int | None:
    """Return the tightest quota, rounded up, of the process's group and of all groups above it."""
    quotas = []
    with contextlib.suppress(OSError, ValueError):
        for version, folder in _groups(process):
            with contextlib.suppress(OSError, ValueError):  # "max" means no limit, and so does -1.
                text = " ".join((folder / name).read_text() for name in _LIMIT_FILES[version])
                quota, period = map(int, text.split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def _groups(process: Path) -> Iterator[tuple[str, Path]]:
    """Yield the version and the folder of each group that holds the process and is mounted."""
    memberships = {}
    for line in _lines(process / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            memberships["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _lines(process / "mountinfo"):
        mount, file_system = (half.split(" ") for half in line.split(" - ", 1))
        if (version := file_system[0]) in memberships:
            # A container sees only a part of the hierarchy, which starts at `top`.
            top, mount_point = (Path(_unescaped(field)) for field in mount[3:5])
            group = memberships[version]
            below = group.relative_to(top) if group.is_relative_to(top) else Path()
            yield from ((version, mount_point / level) for level in (below, *below.parents))


def _lines(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).splitlines()


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
