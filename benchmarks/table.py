"""The table of figures. As a script, it prints the median of several runs' JSON files."""

import json
import sys
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    figure: float
    unit: str = "x"
    floor: float | None = None
    target: float | None = None
    lower_is_better: bool = False

    def verdict(self):
        sign = -1 if self.lower_is_better else 1
        if self.target is not None and sign * self.figure >= sign * self.target:
            return "target met"
        if self.floor is not None:
            return "floor met" if sign * self.figure >= sign * self.floor else "FLOOR MISSED"
        return "" if self.target is None else "target missed"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def speed_up(work, seconds, peer, peer_seconds, floor=None, target=None):
    """Return the fields of a row that says how many times faster than a peer we are."""
    described = f"{peer} {duration(peer_seconds)}"
    return work, duration(seconds), described, peer_seconds / seconds, "x", floor, target


def render(rows):
    lines = [["Work", "fastroc", "Against", "Figure", "Floor", "Target", "Verdict"]]
    for row in rows:
        bound = "at most " if row.lower_is_better else ""
        limits = ["" if limit is None else f"{bound}{limit:g}" for limit in (row.floor, row.target)]
        figure = (
            f"{row.figure:.3g}{row.unit}" if row.figure < 1000 else f"{row.figure:.0f}{row.unit}"
        )
        lines.append([row.work, row.ours, row.peer, figure, *limits, row.verdict()])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def median_rows(paths):
    """Return, for each work, the row of the run whose figure is the median."""
    runs = {}
    for path in paths:
        for fields in json.loads(Path(path).read_text()):
            runs.setdefault(fields[0], []).append(Row(*fields))
    return [sorted(rows, key=lambda row: row.figure)[len(rows) // 2] for rows in runs.values()]


if __name__ == "__main__":
    print(render(median_rows(sys.argv[1:])))
