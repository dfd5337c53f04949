"""Running the command in this process."""

import io
import json
from typing import NamedTuple

import pyarrow as pa
import pytest
from pyarrow import parquet

from fastroc.cli import main

LABELS = [0, 1, 0, 1, 1, 0]
SCORES = [0.1, 0.4, 0.5, 0.8, 0.3, 0.2]
ROWS = list(zip(LABELS, SCORES, strict=True))
CLEAN = "label,score\n" + "".join(f"{label},{score}\n" for label, score in ROWS)


def table(header, row, ending="\n"):
    return header + ending + "".join(row.format(y=y, s=s, flag=bool(y)) + ending for y, s in ROWS)


def parquet_bytes(**columns):
    file = io.BytesIO()
    parquet.write_table(
        pa.table({"label": LABELS, "score": SCORES} | columns), file, row_group_size=4
    )
    return file.getvalue()


def las(rows, version="2.0", wrap="NO", null="-999.25"):
    return (
        f"# An export\n~Version\nVERS. {version} :\nWRAP. {wrap} :\n~Well\nNULL. {null} :\n"
        "~Curve\nDEPT.M : depth\nLABEL. : bad hole\nSCORE.\u00b5S : detector\n"
        f"~A DEPT LABEL SCORE\n{rows}"
    )


JSON_LINES = "".join(json.dumps({"score": s, "label": y}) + "\n" for y, s in ROWS)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))

    @property
    def overall(self):
        assert self.code == 0, self.err
        return self.json["results"][0]

    @property
    def groups(self):
        assert self.code == 0, self.err
        return [", ".join(r["group"].values()) for r in self.json["results"] if r["group"]]

    @property
    def refusal(self):
        assert (self.code, self.out) == (2, "")
        return self.err


class Command:
    def __init__(self, capsys, folder):
        self._capsys, self._folder = capsys, folder

    def __call__(self, *arguments):
        return Outcome(main([str(argument) for argument in arguments]), *self._capsys.readouterr())

    def write(self, name, content):
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def report(self, content, *options, label="label", score="score"):
        return self.report_on(self.write("data.csv", content), *options, label=label, score=score)

    def report_on(self, path, *options, label="label", score="score"):
        return self("report", path, "--label", label, "--score", score, "--json", *options)
