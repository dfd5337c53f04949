"""A compact index of sorted pivots, through which other rows stream to find their positions.

A row's position counts the pivots below its key twice and an equal pivot once. So even positions
are the gaps between pivots, and odd ones are ties.

A node cuts its range of keys into equal spans, and maps each span linearly onto as much room as
its pivots deserve. That map never falls as the key rises, and spreads the pivots about evenly. Its
whole part is a cell, and the first 16 bits of its fraction are a fingerprint. A cell is 32 bytes:
the fingerprints of up to 13 pivots, and then its head, the position at which it starts. One vector
compare therefore places a row, with one access to memory and no branch.

Two things need a second look. An equal fingerprint is settled against the keys themselves. A cell
with too many pivots points to a node of its own, over just their range. Every two levels use up at
least four bits of the key, so any distribution takes linear time.
"""

from typing import NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.keys import Coding, key_of
from fastroc._inputs.rows import Rows
from fastroc._runtime.buffers import Buffers, aligned
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import (
    KEYS_PER_LINE,
    bit_length,
    first_at_least,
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
SPANS_PER_OCTILE = 8
"""Where the pivots are densest. More would crowd the first-level cache, and spread no better."""
MAX_SPANS = 1 << 15
"""Enough for eight spans to each power of two, where floats of both signs cover all exponents."""
MAX_PIVOTS = 2**30 - 1
"""A head has 31 bits for a position."""
STRIDE = 128
"""Rows that go through each step together. Short loops over so many beat one long loop."""

_CACHED_PIVOTS = 1 << 17
"""The cells of more pivots outgrow the second-level cache, and are worth asking for early."""
_CROWDED = 1 << 31
"""Marks a head that is no position, but where the cell's own node starts."""
_EMPTY = 0xFFFF
_WORDS, _HEAD = 8, 7
"""A cell's 32-bit words, and which of them is its head."""
_FIRST, _LAST, _SHIFT, _SPANS = 0, 1, 2, 4
"""A node's words: its first and last span, their width, and then a start and a length for each."""
_EVEN_CELLS = 2
"""Shared equally among a node's spans, so that its two ends never meet in one cell."""


class PivotIndex(NamedTuple):
    """Distinct pivots in order, followed by `LAST_KEY`, with their nodes and cells."""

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


def index_pivots(pivots: Keys) -> PivotIndex:
    """Return the index of distinct keys in order, which are followed by `LAST_KEY`."""
    if len(pivots) > MAX_PIVOTS + 1:
        raise InputError(
            f"One class may have at most {MAX_PIVOTS:,} distinct scores here, not "
            f"{len(pivots) - 1:,}. Summarise the rows in shards with sketch, and merge those."
        )
    # Memory that is never touched costs nothing, so there is room for a second level everywhere.
    room = 2 * len(pivots) + 64
    while True:
        nodes, cells = np.empty(2 * room, np.int64), aligned(_WORDS * (room // 2), np.uint32)
        if build_nodes(pivots, nodes, cells, cells.view(np.uint16)):
            return PivotIndex(pivots, nodes, cells.view(np.uint16))
        room *= 3


@kernel
def _span_of(key: int, first: int, last: int, shift: int) -> Number:
    """Return where a key's span is in its node."""
    return _SPANS + 2 * (min(max(key >> (shift & 63), first), last) - first)


@kernel
def _spread(node: Indices, span: Number, fraction: Number) -> Number:
    """Return a key's cell, above 32 bits of its place in that cell."""
    start, length = node[np.uint64(span)], node[np.uint64(span) + np.uint64(1)]
    return start + np.int64(wide_product(fraction, length)[0])


@kernel
def _map_key(node: Indices, key: int) -> Number:
    shift = node[_SHIFT]
    span = _span_of(key, node[_FIRST], node[_LAST], shift)
    return _spread(node, span, key << (-shift & 63))


@kernel
def _read_cell(cells: Array, mapped: Number) -> Number:
    """Return the position that a cell gives, made odd if it has an equal fingerprint."""
    start, fingerprint = (
        np.uint64(mapped >> 32 << 4),
        np.uint16(mapped >> 16),
    )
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
    cells: Indices32,
    work: Out[Indices],
    positions: Out[Indices32],
) -> int:
    """Write each row's position, and return their sum, or -1 if a score is NaN.

    `positions` needs room for 64 more.
    """
    first, last, shift = nodes[_FIRST], nodes[_LAST], nodes[_SHIFT]
    spans, mapped = work[:STRIDE], work[STRIDE:]
    greatest, total, large = 0, np.uint64(0), len(pivots) > _CACHED_PIVOTS
    for i in range(64):
        positions[len(bits) + i] = 0
    for start in range(0, len(bits), STRIDE):
        own_bits, labels, found = bits[start : start + STRIDE], positive[start:], positions[start:]
        size = len(own_bits)
        for ahead in range(4 * STRIDE, 5 * STRIDE, KEYS_PER_LINE):
            prefetch(own_bits, ahead)
        for i in range(size):
            greatest = max(greatest, own_bits[i] & coding.magnitude)
            key = key_of(own_bits[i], coding)
            span = _span_of(key, first, last, shift)
            spans[i] = _SPANS if (labels[i] != 0) == skipped else span
            mapped[i] = key << (-shift & 63)
        for i in range(size):
            mapped[i] = _spread(nodes, spans[i], mapped[i])
            if large:
                prefetch(cells, mapped[i] >> 32 << 4)
        for i in range(size):
            found[i] = _read_cell(cells, mapped[i])
        for offset in range(0, size, 64):
            waiting = pack_flags(found, offset, _CROWDED)
            while waiting:
                row = np.uint64(offset + lowest_bit(waiting))
                node = nodes[found[row] & (_CROWDED - 2) :]
                found[row] = _read_cell(cells, _map_key(node, key_of(own_bits[row], coding)))
                waiting &= waiting - np.uint64(1)
                if not waiting:
                    waiting = pack_flags(found, offset, _CROWDED)
            waiting = pack_flags(found, offset, 1)
            while waiting:
                row = np.uint64(offset + lowest_bit(waiting))
                waiting &= waiting - np.uint64(1)
                key, below = key_of(own_bits[row], coding), np.int64(found[row]) >> 1
                while pivots[np.uint64(below)] < key:
                    below += 1
                tied = pivots[np.uint64(below)] == key
                found[row] = min(2 * below + tied, 2 * len(pivots) - 2)
        for i in range(size):
            total += found[i]
    return int(np.int64(total)) if greatest <= coding.infinity else -1


@kernel
def build_nodes(
    pivots: Keys, nodes: Out[Indices], cells: Out[Indices32], fingerprints: Out[Array]
) -> bool:
    """Write the root, and then a node for each crowded cell. Tell whether there was room.

    `fingerprints` is the memory of `cells`, in 16-bit words.
    """
    start, stop = 0, len(pivots) - 1
    node_end = cell_end = cell = 0
    while True:
        own = pivots[start:stop]
        cell_count = len(own) // FILL + _EVEN_CELLS + 3
        too_many_nodes = node_end + len(own) + 32 > min(len(nodes), _CROWDED)
        if too_many_nodes or _WORDS * (cell_end + cell_count) > len(cells):
            return False
        node = nodes[node_end:]
        node_end += _plan_node(own, cell_end, node)
        _fill_cells(own, start, node, cell_end, cell_end + cell_count, cells, fingerprints)
        cell_end += cell_count
        while cell < cell_end and cells[np.uint64(_WORDS * cell + _HEAD)] != _CROWDED:
            cell += 1
        if cell == cell_end:
            return True
        start, stop = cells[_WORDS * cell], cells[_WORDS * cell + 1]
        for word in range(_HEAD):
            cells[_WORDS * cell + word] = _EMPTY << 16 | _EMPTY
        cells[_WORDS * cell + _HEAD] = _CROWDED | node_end


@kernel
def _plan_node(pivots: Keys, first_cell: int, node: Out[Indices]) -> int:
    """Cut the pivots' range into spans, and give each its share of cells. Return the words used."""
    count = len(pivots)
    low, high = (pivots[0], pivots[count - 1]) if count else (0, 0)
    narrowest = width = np.uint64(high - low)
    for octile in range(8 if count >= 8 * FILL else 0):
        ends = octile * (count - 1) >> 3, (octile + 1) * (count - 1) >> 3
        narrowest = min(narrowest, np.uint64(pivots[ends[1]] - pivots[ends[0]]))
    most_spans = min(max(count >> 1, 8), MAX_SPANS)
    shift = max(
        bit_length(width // np.uint64(most_spans)),
        bit_length(narrowest // np.uint64(2 * SPANS_PER_OCTILE)),
        1,
    )
    # One more span on each side takes all keys outside the range, to an empty cell of its own.
    first, last = (low >> shift) - 1, (high >> shift) + 1
    node[_FIRST], node[_LAST], node[_SHIFT] = first, last, shift
    end = _SPANS + 2 * (last - first)
    for word in range(np.uint64(end - _SPANS + 2)):
        node[_SPANS + word] = 0
    for i in range(count):
        node[np.uint64(_span_of(pivots[i], first, last, shift))] = i + 1
    node[_SPANS] = first_cell << 32
    even_share = (_EVEN_CELLS << 32) // (last - first - 1)
    place, before = (first_cell + 1) << 32, 0
    for span in range(_SPANS + 2, end, 2):
        through = max(node[span], before)
        length = even_share + (through - before) * ((1 << 32) // FILL)
        node[span], node[span + 1] = place, length
        place, before = place + length, through
    node[end] = ((place >> 32) + 1) << 32
    return end + 2


@kernel
def _fill_cells(
    pivots: Keys,
    before: int,
    node: Indices,
    first_cell: int,
    end_cell: int,
    cells: Out[Indices32],
    fingerprints: Out[Array],
) -> None:
    """Write a node's cells. A crowded one gets the range of its pivots, until it has a node."""
    own = cells[_WORDS * first_cell : _WORDS * end_cell]
    for word in range(len(own)):
        own[word] = 0 if word & _HEAD == _HEAD else _EMPTY << 16 | _EMPTY
    previous, lane = np.uint64(end_cell), 0
    for i in range(len(pivots)):
        mapped = _map_key(node, pivots[i])
        cell = np.uint64(mapped >> 32)
        previous, lane = cell, lane + 1 if cell == previous else 0
        start = cell * np.uint64(_WORDS)
        fingerprints[start + start + np.uint64(min(lane, ROOM - 1))] = mapped >> 16
        cells[start + np.uint64(_HEAD)] = lane + 1
    for start in range(0, len(own), _WORDS):
        held = own[start + _HEAD]
        own[start + _HEAD] = 2 * before
        if held > ROOM:
            own[start], own[start + 1], own[start + _HEAD] = before, before + held, _CROWDED
        before += held
