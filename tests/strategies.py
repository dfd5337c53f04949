"""Hypothesis strategies for small sets of scored rows."""

import functools
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

DIRECTIONS = st.sampled_from(["higher", "lower"])
_TYPES = ["f8", "f8", "f4", "f2", "i8", "u8", "i4", "u4", "i2", "u1", "i1", "?"]


class Scored(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    weights: np.ndarray | None


def column(choices, size, dtype=None):
    """Draw a choice for each row. One draw of bytes is many times quicker than one for each row."""
    choices = np.array(choices, dtype)
    picks = st.binary(min_size=size, max_size=size)
    return picks.map(lambda drawn: choices[np.frombuffer(drawn, np.uint8) % len(choices)])


@functools.cache
def _any_score(dtype):
    return from_dtype(dtype, allow_nan=False)


@st.composite
def scores_for(draw, size):
    dtype = np.dtype(draw(st.sampled_from(_TYPES)))
    if few := draw(st.sampled_from([None, range(6), range(101)])):
        return draw(column(few, size, dtype))
    return np.array(draw(st.lists(_any_score(dtype), min_size=size, max_size=size)), dtype)


@st.composite
def scored(draw, *, weighted=None, max_rows=70, least=1):
    """Draw rows that have at least `least` of each class, with weight."""
    size = draw(st.integers(2 * least, max_rows))
    labels = draw(column([0, 0, 1], size, bool)) ^ draw(st.booleans())
    labels[: 2 * least] = [True, False] * least
    weights = None
    if draw(st.booleans()) if weighted is None else weighted:
        weights = draw(column([0, 0.1, 0.5, 1, 1, 3, 7.3], size, float))
        weights[:2] += 1
    return Scored(labels, draw(scores_for(size)), weights)
