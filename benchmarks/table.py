"""The table of figures. As a script, it prints the manual's: the median of some runs' files."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

TOPICS = {
    "test_numpy": "Against plain NumPy",
    "test_peers": "Against other libraries",
    "test_events": "Events and groups",
    "test_columns": "Real columns, 5 million rows",
    "test_costs": "Memory and start-up",
    "test_command": "The command, as a whole process",
    "test_out_of_memory": "More rows than memory",
}


class Row(NamedTuple):
    module: str
    work: str
    ours: str
    peer: str
    figure: float
    unit: str = "x"
    floor: float | None = None
    target: float | None = None
    lower_is_better: bool = False

    def described(self):
        number = f"{self.figure:.3g}" if self.figure < 999 else f"{self.figure:,.0f}"
        ratio = "x the time" if self.lower_is_better else "x as fast"
        unit = ratio if self.unit == "x" else self.unit
        return number + ("\N{MULTIPLICATION SIGN}" + unit[1:] if unit.startswith("x") else unit)

    def verdict(self):
        sign = -1 if self.lower_is_better else 1
        if self.floor is not None and sign * self.figure < sign * self.floor:
            return f"FLOOR of {self.floor:g} MISSED"
        if self.target is None:
            return ""
        return f"{self.target:g} {'met' if sign * self.figure >= sign * self.target else 'missed'}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} \N{MICRO SIGN}s"


def speed_up(work, seconds, peer, peer_seconds, floor=None, target=None):
    """Return the fields of a row that says how many times as fast as a peer we are."""
    against = f"{peer} {duration(peer_seconds)}"
    return work, duration(seconds), against, peer_seconds / seconds, "x", floor, target


def cost(work, seconds, peer, peer_seconds, floor=None, target=None):
    """Return the fields of a row that says how many times as long as a peer we take."""
    against = f"{peer} {duration(peer_seconds)}"
    return work, duration(seconds), against, seconds / peer_seconds, "x", floor, target, True


def render(rows, *, targets):
    """Return a Markdown table. With `targets` it has their verdicts, and is padded to be read."""
    lines = [["Work", "fastroc", "Against", "Figure", "Target"], ["---"] * 5]
    for module, topic in TOPICS.items():
        if own := [row for row in rows if row.module == module]:
            lines.append([f"**{topic}**", "", "", "", ""])
            lines += [[row.work, row.ours, row.peer, row.described(), row.verdict()] for row in own]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)] if targets else [0] * 4
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def median_rows(paths):
    """Return, for each work, the row of the run whose figure is the median."""
    runs = {}
    for path in paths:
        for row in map(Row._make, json.loads(Path(path).read_text())):
            runs.setdefault(row.work, []).append(row)
    return [sorted(rows, key=lambda row: row.figure)[len(rows) // 2] for rows in runs.values()]


if __name__ == "__main__":
    print(render(median_rows(sys.argv[1:]), targets=False))
