"""Where public names say that they live, and where old pickles look for them."""

import inspect
import sys

_PICKLED_PATHS = (
    *("_engine.threads", "_inference.bootstrap", "_inference.delong", "_metrics.columns"),
    *("_metrics.confusion", "_metrics.groups", "_metrics.interval", "_metrics.point"),
    "_metrics.sweep",
)
"""Modules that are gone, but that the first release's pickles name. Others are still in place."""


def publish(module: str, names: list[str]) -> None:
    """Give a module's names its `__module__`, so that reprs and pickles show no private path."""
    for name in names:
        public = getattr(sys.modules[module], name)
        # Methods follow their class, or doctest would take them for strangers and skip them.
        members = [getattr(member, "__func__", member) for member in vars(public).values()]
        for each in [*filter(inspect.isfunction, members), public]:
            if each.__module__ == public.__module__:
                each.__module__ = module


def keep_old_pickles_loading() -> None:
    """Let each module that is gone stand for the package, which has all its public names."""
    package = sys.modules["fastroc"]
    for path in _PICKLED_PATHS:
        sys.modules[f"fastroc.{path}"] = package
    vars(sys.modules["fastroc._summaries.sketch"])["sketch"] = package.sketch  # It alone moved out.
