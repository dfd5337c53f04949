"""A part imports only from the parts above it, and the core only NumPy and Numba."""

import ast
import sys
from pathlib import Path

import pytest

import fastroc

PACKAGE = Path(fastroc.__file__).parent
CORE = [
    "_errors",
    "_kernels",
    "_engine",
    "_metrics",
    "_decisions",
    "_inference",
    "_summaries",
    "_warm_up",
    "__init__",
]
ADAPTERS = ["compat", "plot", "dask", "cli", "__main__"]
LIBRARIES = {
    "_kernels": {"numba", "llvmlite"},
    "plot": {"matplotlib"},
    "dask": {"dask"},
    "cli": {"pyarrow", "lasio", "typer", "rich", "matplotlib"},
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute, so that this test sees them"
            yield node.module


@pytest.mark.parametrize(
    "path", sorted(PACKAGE.rglob("*.py")), ids=lambda p: str(p.relative_to(PACKAGE))
)
def test_imports_run_one_way(path):
    layers = CORE + ADAPTERS
    part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for name in imports_of(path):
        library, other, *_ = [*name.split("."), "__init__"]
        if library == "fastroc":
            assert layers.index(other) <= layers.index(part), name
        else:
            assert library in {*sys.stdlib_module_names, "numpy", *LIBRARIES.get(part, ())}, name


def test_the_package_shows_its_public_names_and_nothing_else():
    shown = {name for name in vars(fastroc) if not name.startswith("_")} - set(ADAPTERS)
    assert shown == set(fastroc.__all__)
    assert all(">>>" in getattr(fastroc, name).__doc__ for name in shown)
