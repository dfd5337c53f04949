"""CI's job for the oldest versions installs exactly the lower bounds that the package declares."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_DEVELOPERS = {"bench", "docs", "lint", "test"}
FOR_USERS = PROJECT["dependencies"] + [
    line for extra, lines in EXTRAS.items() if extra not in FOR_DEVELOPERS for line in lines
]


def versions(lines, operator):
    return {
        requirement.name: Version(bound.version)
        for requirement in map(Requirement, lines)
        for bound in requirement.specifier
        if bound.operator == operator
    }


@pytest.mark.parametrize("line", FOR_USERS + [line for line in EXTRAS["test"] if ">=" in line])
def test_a_dependency_is_pinned_at_its_lower_bound(line):
    lines = (ROOT / ".github/workflows/oldest.txt").read_text().splitlines()
    pins = versions([pin for pin in lines if pin and not pin.startswith("#")], "==")
    name = Requirement(line).name
    assert versions([line], ">=") == {name: pins[name]}
