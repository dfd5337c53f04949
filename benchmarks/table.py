"""The ratios and their targets, from pytest-benchmark's JSON: python -m benchmarks.table FILE."""

import json
import math
import sys
from pathlib import Path
from typing import NamedTuple

TIMES = "\N{MULTIPLICATION SIGN}"


class Case(NamedTuple):
    """One group: what its turns say of it, and each contender's best time."""

    file: str
    info: dict
    seconds: dict
    notes: list


class Row(NamedTuple):
    work: str
    figure: float
    unit: str
    most: float | None = None
    least: float | None = None
    ours: str = ""
    peer: str = ""

    def fields(self):
        figure = f"{self.figure:.3g}" if self.figure < 999 else f"{self.figure:,.0f}"
        return [self.work, self.ours, self.peer, figure + self.unit, self._verdict()]

    def _verdict(self):
        if self.most is not None:
            return f"{self.most:g} {'met' if self.figure <= self.most else 'MISSED'}"
        if self.least is not None:
            return f"{self.least:g} {'met' if self.figure >= self.least else 'MISSED'}"
        return ""


def read_cases(path):
    cases = {}
    for turn in json.loads(Path(path).read_text())["benchmarks"]:
        info, file = turn["extra_info"], turn["fullname"].partition("::")[0]
        case = cases.setdefault(turn["group"], Case(file, info, {}, []))
        best = case.seconds.get(info["contender"], math.inf)
        case.seconds[info["contender"]] = min(best, turn["stats"]["min"])
        case.notes.extend(Row(**note) for note in info["notes"])
    return cases


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} \N{MICRO SIGN}s"


def ratio_row(work, case):
    peers, target = dict(case.seconds), case.info["target"]
    ours = peers.pop("fastroc")
    peer = min(peers, key=peers.get)
    times = duration(ours), f"{peer} {duration(peers[peer])}"
    if case.info["ratio"] == "speed":
        return Row(work, peers[peer] / ours, f"{TIMES} as fast", None, target, *times)
    return Row(work, ours / peers[peer], f"{TIMES} the time", target, None, *times)


def rows_by_file(cases):
    files = {}
    for work, case in cases.items():
        rows = files.setdefault(case.file, {})
        if case.info["ratio"]:
            row, place = ratio_row(work, case), case.info["worst_of"] or work
            worse = min if case.info["ratio"] == "speed" else max
            rows[place] = worse(rows.get(place, row), row, key=lambda each: each.figure)
        rows |= {note.work: note for note in case.notes}
    return files


def render(path):
    """Return a Markdown table, padded to be read."""
    lines = [["Work", "fastroc", "Against", "Figure", "Target"], ["---"] * 5]
    for file, rows in rows_by_file(read_cases(path)).items():
        lines += [[f"**{file}**", "", "", "", ""], *(row.fields() for row in rows.values())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


if __name__ == "__main__":
    print(render(sys.argv[1]))
