"""The README's and the manual's examples run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run_and_print_what_they_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    exec(code, {})
    printed = capsys.readouterr().out.splitlines()
    assert set(re.findall(r"(?m)^# Prints (.*)", code)) <= set(printed)


def test_the_readmes_command_prints_what_it_shows(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    (session,) = blocks(ROOT / "README.md", "console")
    typed, shown = session.replace("\\\n", "").split("\n", 1)
    assert command(*shlex.split(typed)[2:]) == (0, shown, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / path).exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("script", "expected"), [("well_logs.py", "use caliper at"), ("resampling.py", ": SMOTE to")]
)
def test_the_example_scripts_reach_a_decision(script, expected):
    output = subprocess.check_output([sys.executable, ROOT / "examples" / script], text=True)
    assert expected in output
