"""Settings that the tests and the docstrings' examples share."""

import os

os.environ["MPLBACKEND"] = "agg"
