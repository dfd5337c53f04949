"""The reports as JSON that any parser accepts."""

import json
import math
from typing import Any

import numpy as np

from fastroc.cli._measuring.results import Json

_ALWAYS_STRICT = str, int, type(None)
"""Most values have these types, and skipping a call for each matters with many groups."""


def print_json(document: Json) -> None:
    """Print a document on one line."""
    print(json.dumps(strict(document), allow_nan=False))


def strict(value: Any) -> Any:
    """Return a document as plain Python, with null for what JSON has no number for."""
    if type(value) is float:
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {k: v if type(v) in _ALWAYS_STRICT else strict(v) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(strict, value))
    return strict(value.item()) if isinstance(value, np.generic) else value
