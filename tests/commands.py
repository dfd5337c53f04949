"""Running the command in this process."""

import json
from typing import NamedTuple

import pytest

from fastroc.cli import main

LABELS = [0, 1, 0, 1, 1, 0]
SCORES = [0.1, 0.4, 0.5, 0.8, 0.3, 0.2]
ROWS = list(zip(LABELS, SCORES, strict=True))
CLEAN = "label,score\n" + "".join(f"{label},{score}\n" for label, score in ROWS)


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
        name = self.write("data.csv", content)
        return self("report", name, "--label", label, "--score", score, "--json", *options)
