"""A compact index of sorted pivots, through which other rows stream to find their positions.

A row's position counts the pivots below its key twice and an equal pivot once. So among
distinct pivots, even positions are the gaps and odd ones are ties.

A node cuts its range of keys into equal spans, and maps each span linearly onto as much room as
its pivots deserve. That map never falls as the key rises, and spreads the pivots about evenly. Its
whole part is a cell, and the first 16 bits of its fraction are a fingerprint. A cell is 32 bytes:
the fingerprints of up to 13 pivots, and then its head, the position at which it starts. One vector
compare therefore places a row, with one access to memory and no branch.

Two things need a second look. An equal fingerprint is settled against the keys themselves. A cell
with too many pivots points to a node of its own, over just their range. Every two levels use up at
least four bits of the key, so any distribution takes linear time.
"""

import sys
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY, Coding, key_of
from fastroc._algorithms.rows import Rows
from fastroc._errors import InputError
from fastroc._runtime.buffers import Buffers, aligned
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import (
    KEYS_PER_LINE,
    bit_length,
    first_at_least,
    load_high_fields,
    load_pair,
    lowest_bit,
    pack_flags,
    prefetch,
    wide_product,
)
from fastroc._types import Array, Bits, Indices, Indices32, Keys, Mask, Number, Out

ROOM = 13
"""Fingerprints in a cell. An empty one always follows, which ends a search, and then the head."""
FILL = 6
"""Pivots to a cell, on average. Then about one cell in 300 is too full by chance."""
SPANS_PER_OCTILE = 4
"""Where the pivots are densest. More would crowd the first-level cache, and spread no better."""
MAX_SPANS = 1 << 15
"""Enough for eight spans to each power of two, where floats of both signs cover all exponents."""
MAX_EVEN_CELLS = 1 << 14
"""A root whose spans all get equal room wastes cells, but maps a key without a look-up. That pays
while the cells stay in the second-level cache."""
ROWS_PER_EVEN_CELL = 4
"""It also takes so many rows to pay for clearing each cell."""
MAX_REPEATS = 4
"""How often one key may be a pivot. Repeats share a cell, and no node could tell them apart."""
MAX_PIVOTS = 2**30 - 1
"""A head has 31 bits for a position."""
STRIDE = 128
"""Rows that go through each step together. Short loops over so many beat one long loop."""

_CACHED_PIVOTS = 1 << 15
"""The cells of more pivots get pushed out of the cache, and are worth asking for early."""
_CROWDED = 1 << 31
"""Marks a head that is no position, but where the cell's own node starts."""
_EMPTY = 0xFFFF
_WORDS, _HEAD = 8, 7
"""A cell's 32-bit words, and which of them is its head."""
_ONE = np.uint64(1)
_FIRST, _LAST, _SHIFT, _EVEN, _SPANS = range(5)
"""A node's words: its first and last span, the bits of a span's width, the bits of a span's length
if all have the same, and then the start and the length of each among the cells."""
_SHARED_CELLS = 2
"""Shared equally among a node's spans, so that its two ends never meet in one cell."""


class PivotIndex(NamedTuple):
    """Pivots in order, followed by `LAST_KEY`, with their nodes and cells."""

    pivots: Keys
    nodes: Indices
    cells: Indices32

    @property
    def position_count(self) -> int:
        """The number of gaps and pivots."""
        return 2 * len(self.pivots) - 1

    def locate(
        self, rows: Rows, block: slice, skipped: bool, buffers: Buffers
    ) -> tuple[Indices32, int]:
        """Return the position of each row of a block, or 0 for the `skipped` label, and the sum."""
        column, score_type = rows.scores
        bits, positive = score_type.bits(column.values[block]), rows.positive[block]
        positions = buffers.take("indices", len(bits) + 64, np.uint32)
        work = np.empty(2 * STRIDE, np.int64)
        total = locate_rows(bits, score_type.coding, positive, skipped, *self, work, positions)
        if total < 0:
            column.refuse_nan()
        return positions[: len(bits)], total


def index_pivots(pivots: Keys, row_count: int = sys.maxsize) -> PivotIndex:
    """Return the index of keys in order, which `seldom_repeat` and are followed by `LAST_KEY`.

    `row_count` says about how many rows will be located.
    """
    if len(pivots) > MAX_PIVOTS + 1:
        raise InputError(
            f"One class may have at most {MAX_PIVOTS:,} distinct scores here, not "
            f"{len(pivots) - 1:,}. Summarise the rows in shards with sketch, and merge those."
        )
    # Memory that is never touched costs nothing, so there is room for a second level everywhere.
    room, work = 2 * len(pivots) + 64, np.empty(STRIDE, np.int64)
    while True:
        nodes, cells = (
            np.empty(2 * room, np.int64),
            aligned(_WORDS * (room + 2 * min(room, MAX_EVEN_CELLS)), np.uint32),
        )
        if build_nodes(pivots, row_count, nodes, cells, cells.view(np.uint16), work):
            return PivotIndex(pivots, nodes, cells.view(np.uint16))
        room *= 3


@kernel
def seldom_repeat(keys: Keys) -> bool:
    """Tell whether sorted keys can be indexed as they are, with none over `MAX_REPEATS` times."""
    ahead, too_often = keys[MAX_REPEATS:], False
    for i in range(len(ahead)):
        too_often |= ahead[i] == keys[i]
    return not too_often


@kernel
def _spread(nodes: Indices, span: Number, key: int, shift: int) -> Number:
    """Return a key's cell, above 32 bits of its place in that cell. `span` is the key's word."""
    return nodes[span] + np.int64(wide_product(key << (-shift & 63), nodes[span + _ONE])[0])


@kernel
def _read_cell(cells: Array, cell: Number, fingerprint: Number) -> Number:
    """Return the position that a cell gives, made odd if it has an equal fingerprint."""
    start = np.uint64(cell) * np.uint64(2 * _WORDS)
    below = first_at_least(cells, start, fingerprint)
    head = load_pair(cells, start + np.uint64(2 * _HEAD))
    return np.uint32(head + below + below + np.uint64(cells[start + below] <= fingerprint))


@kernel
def locate_rows(
    bits: Bits,
    coding: Coding,
    positive: Mask,
    skipped: bool,
    pivots: Keys,
    nodes: Indices,
    cells: Array,
    work: Out[Indices],
    positions: Out[Indices32],
) -> Number:
    """Write each row's position, and return their sum, or -1 if a score is NaN.

    `work` needs room for two strides, and `positions` for 64 more than the rows.
    """
    first, last, shift, even = nodes[_FIRST], nodes[_LAST], nodes[_SHIFT] & 63, nodes[_EVEN] & 63
    keys, mapped = work[:STRIDE], work[STRIDE : 2 * STRIDE]
    greatest = total = 0
    for start in range(0, len(bits), STRIDE):
        own_bits, labels, found = bits[start : start + STRIDE], positive[start:], positions[start:]
        size, padded = len(own_bits), (len(own_bits) + 63) & ~63
        for i in range(size):
            greatest = max(greatest, own_bits[i] & coding.magnitude)
            key, kept = key_of(own_bits[i], coding), (labels[i] != 0) != skipped
            span = min(max(key >> shift, first), last) - first
            keys[i], mapped[i] = key if kept else 0, span + span if kept else 0
        if even:
            for i in range(size):
                fraction = np.uint64(keys[i] << (-shift & 63)) >> np.uint64(-even & 63)
                mapped[i] = mapped[i] << (even - 1 & 63) | np.int64(fraction)
        else:
            for i in range(size):
                mapped[i] = _spread(nodes, np.uint64(mapped[i] + _SPANS), keys[i], shift)
                if len(pivots) > _CACHED_PIVOTS:
                    prefetch(cells, mapped[i] >> 32 << 4)
        for i in range(size, padded):
            mapped[np.uint64(i)] = 0
        # Asking for later rows here, a line at a time, hides the wait for them.
        for line in range(0, padded, KEYS_PER_LINE):
            prefetch(own_bits, line + 4 * STRIDE)
            for i in range(KEYS_PER_LINE):
                cell, fingerprint = load_high_fields(mapped, line + i)
                found[np.uint64(line + i)] = _read_cell(cells, cell, fingerprint)
        _look_again(keys, size, pivots, nodes, cells, found)
        for i in range(size):
            total += found[i]
    return total if greatest <= coding.infinity else -1


@kernel
def _look_again(
    keys: Keys, size: int, pivots: Keys, nodes: Indices, cells: Array, found: Out[Indices32]
) -> None:
    """Take rows in crowded cells down to their own nodes, and then settle equal fingerprints."""
    for start in range(0, size, 64):
        waiting = pack_flags(found, start, _CROWDED)
        while waiting:
            row = np.uint64(start + lowest_bit(waiting))
            key, node = keys[row], found[row] & (_CROWDED - 2)
            first, last = nodes[np.uint64(node + _FIRST)], nodes[np.uint64(node + _LAST)]
            shift = nodes[np.uint64(node + _SHIFT)] & 63
            span = node + _SPANS + 2 * (min(max(key >> shift, first), last) - first)
            mapped = _spread(nodes, np.uint64(span), key, shift)
            found[row] = _read_cell(cells, np.uint32(mapped >> 32), np.uint16(mapped >> 16))
            waiting &= waiting - _ONE
            if not waiting:
                waiting = pack_flags(found, start, _CROWDED)
        waiting = pack_flags(found, start, 1)
        while waiting:
            row = np.uint64(start + lowest_bit(waiting))
            key, below = keys[row], np.uint64(found[row]) >> _ONE
            waiting &= waiting - _ONE
            if pivots[below] != key or key == LAST_KEY or pivots[below + _ONE] == key:
                while pivots[below] < key:
                    below += _ONE
                through = below
                while through < np.uint64(len(pivots) - 1) and pivots[through] == key:
                    through += _ONE
                found[row] = below + through


@kernel
def build_nodes(
    pivots: Keys,
    row_count: int,
    nodes: Out[Indices],
    cells: Out[Indices32],
    fingerprints: Out[Array],
    work: Out[Indices],
) -> bool:
    """Write the root, and then a node for each crowded cell. Tell whether there was room.

    `fingerprints` is the memory of `cells`, in 16-bit words. `work` needs room for a stride.
    """
    zero: Number = np.int64(0)  # A plain 0 is a type of its own, and would compile all twice.
    start = node_end = cell_end = cell = zero
    stop: Number = len(pivots) - 1
    even_cells = min(
        min(row_count // ROWS_PER_EVEN_CELL, MAX_EVEN_CELLS), len(cells) // _WORDS >> 1
    )
    while node_end + stop - start + 32 <= min(len(nodes), _CROWDED):
        own, node = pivots[start:stop], nodes[node_end:]
        words, next_cell = _plan_node(own, cell_end, even_cells, node)
        if _WORDS * next_cell > len(cells):
            break
        _fill_cells(own, start, node, cell_end, next_cell, cells, fingerprints, work)
        node_end, cell_end, even_cells = node_end + words, next_cell, zero
        while cell < cell_end and cells[np.uint64(_WORDS * cell + _HEAD)] != _CROWDED:
            cell += 1
        if cell == cell_end:
            return True
        crowded = cells[_WORDS * cell :]
        start, stop = np.int64(crowded[0]), np.int64(crowded[1])
        crowded[0] = _EMPTY << 16 | _EMPTY  # Every search ends at the first fingerprint.
        crowded[_HEAD] = _CROWDED | node_end
    return False


@kernel
def _plan_node(
    pivots: Keys, first_cell: int, even_cells: int, node: Out[Indices]
) -> tuple[int, int]:
    """Cut the pivots' range into spans, and give each its cells. Return the words and cells used.

    The spans all get the same number if the fullest one allows that within `even_cells`.
    """
    count = len(pivots)
    low, high = (pivots[0], pivots[count - 1]) if count else (0, 0)
    shift = bit_length(np.uint64(high - low) // np.uint64(min(max(count >> 1, 8), MAX_SPANS)))
    finest = 64 if count >= 8 * FILL else 0
    for octile in range(finest >> 3):
        width = pivots[(octile + 1) * (count - 1) >> 3] - pivots[octile * (count - 1) >> 3]
        finest = min(finest, bit_length(np.uint64(width) // np.uint64(2 * SPANS_PER_OCTILE)))
    shift = max(max(shift, finest), 1) & 63
    # One more span on each side takes all keys outside the range, to empty cells.
    first, last = (low >> shift) - 1, (high >> shift) + 1
    spans = node[_SPANS : _SPANS + 2 * (last - first + 1)]
    for word in range(len(spans)):
        spans[word] = 0
    for i in range(count):
        spans[np.uint64(2 * ((pivots[i] >> shift) - first))] = i + 1
    before = fullest = 0
    for word in range(0, len(spans), 2):
        held = spans[word] = max(spans[word] - before, 0)
        before, fullest = before + held, max(fullest, held)
    even = 32 + bit_length(fullest // FILL)
    if last - first + 1 > even_cells >> (even - 32):
        even = 0
    share = (_SHARED_CELLS << 32) // (last - first - 1)
    place = first_cell << 32
    for word in range(0, len(spans), 2):
        length = 1 << even if even else share + spans[word] * ((1 << 32) // FILL)
        spans[word], spans[word + 1] = place, length
        if not even and (word == 0 or word + 2 == len(spans)):
            place = (place + (1 << 32) - 1) >> 32 << 32
            spans[word], spans[word + 1], length = place, 0, 1 << 32
        place += length
    node[_FIRST], node[_LAST], node[_SHIFT], node[_EVEN] = first, last, shift, even
    return _SPANS + len(spans), place >> 32


@kernel
def _fill_cells(
    pivots: Keys,
    before: int,
    node: Indices,
    first_cell: int,
    end_cell: int,
    cells: Out[Indices32],
    fingerprints: Out[Array],
    mapped: Out[Indices],
) -> None:
    """Write a node's cells. A crowded one gets the range of its pivots, until it has a node."""
    own, shift = cells[_WORDS * first_cell : _WORDS * end_cell], node[_SHIFT] & 63
    for word in range(len(own)):
        own[word] = 0 if word & _HEAD == _HEAD else _EMPTY << 16 | _EMPTY
    previous, lane, origin = -1, 0, _SPANS - 2 * node[_FIRST]
    for start in range(0, len(pivots), STRIDE):
        keys = pivots[start : start + STRIDE]
        for i in range(len(keys)):  # Apart, or each load would wait for the last store's address.
            mapped[i] = _spread(node, np.uint64(origin + 2 * (keys[i] >> shift)), keys[i], shift)
        for i in range(len(keys)):
            cell = mapped[i] >> 32
            lane = (lane + 1) & -int(cell == previous)
            previous = cell
            fingerprints[np.uint64(2 * _WORDS * cell + min(lane, ROOM - 1))] = mapped[i] >> 16
            cells[np.uint64(_WORDS * cell + _HEAD)] = lane + 1
    for start in range(0, len(own), _WORDS):
        held = own[np.uint64(start + _HEAD)]
        own[np.uint64(start + _HEAD)] = 2 * before
        if held > ROOM:
            own[start], own[start + 1], own[start + _HEAD] = before, before + held, _CROWDED
        before += held
