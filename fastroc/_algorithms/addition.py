"""What two summaries of scores must agree on before they add."""

import numpy as np

from fastroc._algorithms.narrow import precision_of
from fastroc._algorithms.score_types import common_type
from fastroc._errors import InputError
from fastroc._types import Array

MAX_TOTAL_WEIGHT = 1e307
"""Rates add a few totals to each other, and the result must stay finite."""
MAX_TOTAL_COUNT = 2**62
"""Twice the rows must fit in 64 bits."""


def require_same_direction(first: str, second: str) -> None:
    """Refuse summaries that rank in opposite directions."""
    if first != second:
        raise InputError(
            f'Summaries with direction="{first}" and direction="{second}" cannot be added. '
            "Build all shards with the same direction."
        )


def in_common_type(first: Array, second: Array) -> tuple[Array, Array]:
    """Return scores in one type, or refuse if none holds both exactly."""
    pair = common_type(first, second)
    if pair is None:
        raise no_common_type_error(first.dtype, second.dtype)
    if pair[0].dtype != np.float32:
        return pair
    # Thresholds round as bfloat16 or float8 only while all the scores were of that one type.
    types = [scores.dtype for scores in (first, second) if len(scores)] or [first.dtype]
    precisions = set(map(precision_of, types))
    dtype = types[0] if len(precisions) == 1 and None not in precisions else np.dtype(np.float32)
    return pair[0].view(dtype), pair[1].view(dtype)


def no_common_type_error(first: object, second: object) -> InputError:
    """Return the error for scores of two types, not all of which any one type holds."""
    return InputError(
        f"No type holds these {first} and {second} scores exactly, so they cannot be ranked "
        "together. Convert the scores of all batches or shards to one type first."
    )


def count_type(total: float) -> type:
    """Return the type for counts that reach `total`, or refuse a total that would overflow."""
    limit = MAX_TOTAL_COUNT if isinstance(total, int) else MAX_TOTAL_WEIGHT
    if total > limit:
        raise InputError(
            f"A summary counts up to {limit:.3g}, not {total:.3g}. Use smaller weights."
        )
    return np.int64 if isinstance(total, int) else np.float64
