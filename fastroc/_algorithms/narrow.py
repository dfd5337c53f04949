"""Floats that NumPy has no type for, such as bfloat16 and the float8 types.

They are widened to float32, which holds them exactly. A threshold must still be rounded as they
were, so their precision goes along as the metadata of that float32. It survives slicing and
pickling, and takes no part in comparing types.
"""

import functools
import math
from typing import Any

import numpy as np

from fastroc._types import Array

_PRECISION = "fastroc precision"


def _marked_float32(fraction_bits: int, least_positive: float) -> np.dtype[Any]:
    return np.dtype(np.float32, metadata={_PRECISION: (fraction_bits, least_positive)})


BFLOAT16 = _marked_float32(7, 2.0**-133)


def precision_of(dtype: np.dtype[Any]) -> tuple[int, float] | None:
    """Return the fraction bits and least positive value of the type that was widened, if any."""
    return dtype.metadata.get(_PRECISION) if dtype.metadata else None


def without_precision(values: Array) -> Array:
    """Return values as users get them, since NumPy warns when it saves a type with metadata."""
    return values if precision_of(values.dtype) is None else values.view(np.float32)


def widen(array: Array) -> Array:
    """Return an array of one of ml_dtypes' types as float32."""
    return array.astype(np.float32).view(_widened_type(array.dtype))


@functools.cache
def _widened_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Find a type's precision by listing its values, so that its library need not be imported."""
    if "float" not in dtype.name or dtype.itemsize > 2:
        return np.dtype(np.float32)
    patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        values = patterns.view(dtype).astype(np.float32).astype(np.float64)
        step_after_two = values[values > 2].min() - 2
        return _marked_float32(1 - int(math.log2(step_after_two)), values[values > 0].min().item())


def round_as_widened(value: float, dtype: np.dtype[Any]) -> float:
    """Round a number, half to even, as the type that was widened to `dtype` would."""
    precision = precision_of(dtype)
    if precision is None or not math.isfinite(value):
        return value
    fraction_bits, least_positive = precision
    step = max(math.ldexp(1, math.frexp(value)[1] - 1 - fraction_bits), least_positive)
    return round(value / step) * step
