"""Public names: imported when first used, and saying that they live where users find them."""

import importlib
import sys
from types import FunctionType
from typing import Any

from fastroc._runtime.forks import NO_FORK

_homes: dict[str, str] = {}
"""The private module that defines each name of the package."""


def declare(names_by_module: dict[str, str]) -> None:
    """Note where the package's names are defined, without importing any."""
    for module, names in names_by_module.items():
        _homes.update(dict.fromkeys(names.split(), f"fastroc.{module}"))


def fetch(name: str) -> Any:
    """Import one of the package's names. This is its ``__getattr__``."""
    if name not in _homes:
        raise AttributeError(f"module 'fastroc' has no attribute {name!r}", name=name)
    with NO_FORK:
        importlib.import_module(_homes[name])
        _publish_imported()
    return vars(sys.modules["fastroc"])[name]


def publish(module: str, names: list[str]) -> None:
    """Give an adapter's names its `__module__`, so that reprs and pickles show no private path."""
    _publish_imported()
    for name in names:
        _rename(getattr(sys.modules[module], name), module)


def _publish_imported() -> None:
    """Publish every name that exists by now, since a function returns classes nobody asked for."""
    package = vars(sys.modules["fastroc"])
    for name, home in _homes.items():
        if name not in package and (public := getattr(sys.modules.get(home), name, None)):
            _rename(public, "fastroc")
            package[name] = public


def _rename(public: Any, module: str) -> None:
    # Methods follow their class, or doctest would take them for strangers and skip them.
    members = [getattr(member, "__func__", member) for member in vars(public).values()]
    for each in [*(member for member in members if isinstance(member, FunctionType)), public]:
        if each.__module__ == public.__module__:
            each.__module__ = module
