"""Where public names say that they live."""

import inspect
import sys


def publish(module: str, names: list[str]) -> None:
    """Give a module's names its `__module__`, so that reprs and pickles show no private path."""
    for name in names:
        public = getattr(sys.modules[module], name)
        # Methods follow their class, or doctest would take them for strangers and skip them.
        members = [getattr(member, "__func__", member) for member in vars(public).values()]
        for each in [*filter(inspect.isfunction, members), public]:
            if each.__module__ == public.__module__:
                each.__module__ = module
