"""Numbering keys of which most differ, by a radix sort from their lowest digit up.

NumPy's sort takes one thread, and its speed varies tenfold between processors.
"""

import numpy as np

from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Indices, Indices32, Keys, Mask, Out

MAX_DIGIT_BITS = 11
"""With more places to write to at once, they no longer stay in the cache."""
FEW_TO_SORT = 2048
"""Up to here, NumPy's sort takes less time than the calls of the kernels."""


def number_by_sorting(keys: Keys) -> tuple[Keys, Indices32]:
    """Return the distinct keys in order and each row's code. This takes over the keys' memory."""
    team, blocks = Team(len(keys), Pace.COUNTING_ROWS), blocks_of(len(keys), SCAN_ROWS)
    keys, rows = _sorted(keys, team, blocks)
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    before = np.cumsum([0, *(np.count_nonzero(is_new[block]) for block in blocks)])
    codes = np.empty(len(keys), np.uint32)
    team.map(
        lambda i, _: write_codes(
            is_new[blocks[i]].view(np.uint8), rows[blocks[i]], before[i], codes
        ),
        range(len(blocks)),
    )
    return keys if before[-1] == len(keys) else keys.compress(is_new), codes


def _sorted(keys: Keys, team: Team, blocks: list[slice]) -> tuple[Keys, Indices32]:
    """Return the keys in order, and the row that each came from."""
    if len(keys) <= FEW_TO_SORT:
        order = np.argsort(keys)
        return keys[order], order.astype(np.uint32)
    rows = np.arange(len(keys), dtype=np.uint32)
    if (keys[1:] >= keys[:-1]).all():  # As the times of a log are.
        return keys, rows
    low = int(keys.min())
    varying = int(np.bitwise_or.reduce(keys) ^ np.bitwise_and.reduce(keys))
    first_bit, end_bit = (varying & -varying).bit_length() - 1, (int(keys.max()) - low).bit_length()
    passes = -((first_bit - end_bit) // MAX_DIGIT_BITS)
    digit_bits = -((first_bit - end_bit) // passes)
    spare_keys, spare_rows = np.empty_like(keys), np.empty_like(rows)

    def sort_by_digit(shift: int) -> None:
        counts = np.zeros((len(blocks), 1 << digit_bits), np.int64)
        tasks = range(len(blocks))
        team.map(lambda i, _: count_digits(keys[blocks[i]], low, shift, counts[i]), tasks)
        places = (np.cumsum(counts.T).reshape(counts.T.shape).T - counts).copy()
        team.map(
            lambda i, _: move_by_digit(
                keys[blocks[i]], rows[blocks[i]], low, shift, places[i], spare_keys, spare_rows
            ),
            tasks,
        )

    for shift in range(first_bit, end_bit, digit_bits):
        sort_by_digit(shift)
        keys, rows, spare_keys, spare_rows = spare_keys, spare_rows, keys, rows
    return keys, rows


@kernel
def digit_of(key: int, low: int, shift: int, radix: int) -> np.uint64:
    """Return a digit of a key's distance from `low`. The radix is a power of two."""
    return (np.uint64(key - low) >> np.uint64(shift)) & np.uint64(radix - 1)


@kernel
def count_digits(keys: Keys, low: int, shift: int, counts: Out[Indices]) -> None:
    """Count the keys that have each digit."""
    for i in range(len(keys)):
        counts[digit_of(keys[i], low, shift, len(counts))] += 1


@kernel
def move_by_digit(
    keys: Keys,
    rows: Indices32,
    low: int,
    shift: int,
    places: Out[Indices],
    moved_keys: Out[Keys],
    moved_rows: Out[Indices32],
) -> None:
    """Move each key and its row to the next place for its digit."""
    for i in range(len(keys)):
        key = keys[i]
        digit = digit_of(key, low, shift, len(places))
        place = np.uint64(places[digit])
        places[digit] += 1
        moved_keys[place], moved_rows[place] = key, rows[i]


@kernel
def write_codes(is_new: Mask, rows: Indices32, before: int, codes: Out[Indices32]) -> None:
    """Give sorted rows their codes. So many distinct keys come `before` them."""
    code = before - 1
    for i in range(len(rows)):
        code += is_new[i]
        codes[rows[i]] = code
