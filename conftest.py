"""Settings that the tests and the docstrings' examples share."""

import os

import fastroc

os.environ["MPLBACKEND"] = "agg"

# Names are imported on first use. Patching a module, or collecting its examples, needs it now.
for name in fastroc.__all__:
    getattr(fastroc, name)
