"""A compact index of sorted pivots, through which other rows stream to find their positions.

A node cuts its range of keys into equal spans, and stretches each span over one cell for each of
its pivots. So every key has a spot among the cells, which never falls as the key rises. The spot's
whole part is a cell, and the first 7 bits of its fraction are a fingerprint. Here is the key 230,
among ten pivots::

    pivots          |  10   70  | 130 150 170 190 200 225 245 |    320     |
    spans  | below  |  10..129  |          130..249           |  250..369  | above
    cells  |   0    |   1   2   |  3   4   5   6   7   8   9  |     10     |  11
                                                       |
        spot of 230 = 3 + 7 * (230 - 130) / 120 = 8.83 |  cell 8, fingerprint 106 of 128
                                                       |
                     | head: 14 | fingerprints: 69 (that of 225), none, none, none |

The head is the position at which the cell starts: seven pivots lie in earlier cells. One
fingerprint is below 106 and none is equal, so the position is 14 + 2. That takes one access to the
cells and no branch. Real spans are a power of two wide, so that a shift finds them.

Two things need a second look. An equal fingerprint, or a cell with over four pivots, is settled
against the pivots themselves: about one row in a hundred, besides the ties. A crowded cell points
to a node of its own, over just its pivots' range. Each level uses up at least four bits of the key,
so any distribution takes linear time.

Most of the root's range can be a void without pivots, such as the tiny floats between negative and
positive logits. It is cut out, so that the spans are spent where the pivots are.
"""

from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY, UNCHANGED, Coding, key_of
from fastroc._algorithms.rows import SPARE_ROWS, Rows, list_bits
from fastroc._errors import InputError, changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import (
    KEYS_PER_LINE,
    bit_count,
    bit_length,
    pack_flags,
    prefetch,
)
from fastroc._types import Bits, Indices, Indices32, Keys, Mask, Number, Out

FINGERPRINTS = 4
"""In a cell. With one pivot to a cell on average, one cell in 270 has more by chance."""
MAX_SCANNED = 8
"""A cell with more pivots is crowded: a node of its own is quicker than a scan through them."""
SPANS_PER_OCTILE = 4
"""Where the pivots are densest. More would crowd the first-level cache, and spread no better."""
MAX_SPANS = 1 << 15
"""Enough for eight spans to each power of two, where floats of both signs cover all exponents."""
MAX_SPARE_CELLS = 1 << 16
"""A root of one span wastes cells where the pivots are sparse, but saves a look-up for each row.
That pays while the cells stay in the second-level cache."""
ROWS_PER_SPARE_CELL = 4
"""It also takes so many rows to pay for writing each cell."""
MAX_REPEATS = 4
"""How often one key may be a pivot. Repeats share a cell, and no node could tell them apart."""
MAX_PIVOTS = 2**30 - 1
"""A head has 31 bits for a position."""
STRIDE = 256
"""Rows that go through each step together. Short loops over so many beat one long loop."""
WORKSPACE_WORDS = 6 * STRIDE
"""The memory that `workspace_in` divides."""

_CROWDED = 1 << 31
"""Marks a head that is no position, but where the cell's own node starts."""
_UNSURE = 1
"""Marks a position that may be too low. It is right as it stands for a tie with one pivot."""
_MANY_TIES = 24
"""With more of 64 rows unsure, comparing all rows with their pivot is quicker than listing them."""
_CACHED_PIVOTS = 1 << 15
"""More pivots get pushed out of the cache, and are worth asking for early."""
_LOW, _HIGH, _SHIFT, _VOID_LOW, _VOID_HIGH, _SPANS = range(6)
"""A node's words: the ends of its range, the bits of a span's width, the ends of its void, and then
the spans. Each has its first cell in the high 32 bits, and its number of cells in the low 32."""
_LOW_HALF = (1 << 32) - 1
_EACH_BYTE, _TOP_BITS, _LOW_BITS = 0x01010101, 0x80808080, 0x7F7F7F7F
_ONE = np.uint64(1)


class PivotIndex(NamedTuple):
    """Pivots in order, followed by `LAST_KEY`, with their nodes and cells.

    A cell has its head in the high 32 bits. Each other byte is 128 less a fingerprint, or else 0.
    """

    pivots: Keys
    nodes: Indices
    cells: Indices
    distinct: bool
    """False if a pivot may repeat."""

    def locate(self, rows: Rows, block: slice, skipped: bool, buffers: Buffers) -> Indices32:
        """Return the position of each row of a block, or 0 for one with the `skipped` label."""
        positions = self._locate(Stream.of(rows, block, skipped), buffers)
        if positions is None:
            rows.scores.column.refuse_nan()
            raise changed_error()
        return positions

    def locate_keys(self, keys: Keys, buffers: Buffers) -> Any:
        """Return the position of each key."""
        return self._locate(Stream(keys, UNCHANGED, np.zeros(len(keys), np.uint8), True), buffers)

    def _locate(self, stream: "Stream", buffers: Buffers) -> Indices32 | None:
        positions = buffers.take("indices", len(stream.bits) + 64, np.uint32)
        all_numbers = locate_rows(stream, self, Memory.from_buffers(buffers), positions)
        return positions[: len(stream.bits)] if all_numbers else None


class Stream(NamedTuple):
    """Rows that pass an index. Those with the `skipped` label are the pivots' own class."""

    bits: Bits
    coding: Coding
    positive: Mask
    skipped: bool

    @classmethod
    def of(cls, rows: Rows, block: slice, skipped: bool) -> "Stream":
        """Return a block of the rows."""
        return cls(rows.scores.bits(block), rows.scores.type.coding, rows.positive[block], skipped)


class Memory(NamedTuple):
    """One array that a kernel may divide as it likes, seen as words of 64 bits and of 32."""

    words: Out[Indices]
    halves: Out[Indices32]

    @classmethod
    def from_buffers(cls, buffers: Buffers) -> "Memory":
        """Return enough for a workspace."""
        words = buffers.take("workspace", WORKSPACE_WORDS, np.int64)
        return cls(words, words.view(np.uint32))


class _Extent(NamedTuple):
    """The keys that a node tells apart: `low` to `high`, but for a void, which may be empty."""

    low: int
    high: int
    void_low: int
    void_high: int


class Workspace(NamedTuple):
    """What a stride of rows holds between the steps of `locate_offsets`."""

    offsets: Indices
    """Each key's distance from the low end of the root's range."""
    fetched: Indices
    """Each row's span, and later its cell."""
    fetched_halves: Indices32
    """The same memory: the fingerprints of each cell, and then its head."""
    wanted: Indices32
    """What to fetch next."""
    fractions: Indices32
    """How far into that each key is."""
    waiting: Indices32
    """The rows that need a second look."""
    answers: Indices32
    """What the next node says of those."""
    positions: Indices32
    """For a caller that does not keep them."""


def index_pivots(pivots: Keys, row_count: int, *, distinct: bool) -> PivotIndex:
    """Return the index of keys in order, which `seldom_repeat` and are followed by `LAST_KEY`.

    `row_count` says about how many rows will be located.
    """
    # Memory that is never touched costs nothing, so there is room for further levels everywhere.
    room = 3 * len(pivots) + min(row_count, MAX_SPARE_CELLS) + 64
    while len(pivots) <= MAX_PIVOTS + 1 and room < 3 * _CROWDED:
        nodes, cells = np.empty((2, min(room, _CROWDED)), np.int64)
        if build_nodes(pivots, row_count, nodes, cells, np.empty(STRIDE, np.int64)):
            return PivotIndex(pivots, nodes, cells, distinct)
        room *= 3
    raise InputError(
        f"One class has {len(pivots) - 1:,} distinct scores, and an index holds at most "
        f"{MAX_PIVOTS:,}. Summarise the rows in shards with sketch, and merge those."
    )


@kernel
def seldom_repeat(keys: Keys) -> bool:
    """Tell whether sorted keys can be indexed as they are, with none over `MAX_REPEATS` times."""
    ahead, too_often = keys[MAX_REPEATS:], False
    for i in range(len(ahead)):
        too_often |= ahead[i] == keys[i]
    return not too_often


@kernel
def holds_workspace(memory: Memory) -> bool:
    """Tell whether there is room. Past this test, the compiler knows where each array starts."""
    return len(memory.words) >= WORKSPACE_WORDS and len(memory.halves) >= 2 * WORKSPACE_WORDS


@kernel
def workspace_in(memory: Memory) -> Workspace:
    """Divide the first `WORKSPACE_WORDS` of some memory, so that no vector straddles two lines."""
    start = -(np.int64(memory.words.ctypes.data) >> 3) & (KEYS_PER_LINE - 1)
    words, halves = memory.words[start:], memory.halves[2 * start :]
    return Workspace(
        words[4 * STRIDE : 5 * STRIDE + 2 * KEYS_PER_LINE],
        words[:STRIDE],
        halves[: 2 * STRIDE],
        halves[2 * STRIDE : 3 * STRIDE],
        halves[3 * STRIDE : 4 * STRIDE],
        halves[6 * STRIDE : 7 * STRIDE + SPARE_ROWS],
        halves[4 * STRIDE : 5 * STRIDE],
        halves[5 * STRIDE : 6 * STRIDE],
    )


@kernel
def locate_rows(
    stream: Stream, index: PivotIndex, memory: Memory, positions: Out[Indices32]
) -> bool:
    """Write each row's position, and tell whether all scores were numbers.

    `positions` needs room for 64 more than the rows.
    """
    if not holds_workspace(memory):
        return False
    work = workspace_in(memory)
    for start in range(0, len(stream.bits), STRIDE):
        bits, labels = stream.bits[start : start + STRIDE], stream.positive[start:]
        if not write_offsets(bits, stream.coding, index, work.fetched):
            return False
        for line in range(0, STRIDE, 64):
            prefetch(labels, line + 4 * STRIDE)
        # Skipped rows would each tie with a pivot. In place, this compiles to slow masked stores.
        for i in range(len(bits)):
            work.offsets[i] = work.fetched[i] & -int((labels[i] != 0) != stream.skipped)
        found = positions[start:]
        locate_offsets(len(bits), index, work, bits, found)
        if index.pivots[0] == index.nodes[_LOW]:  # No key is lower, so even the offset 0 tied.
            for i in range(len(bits)):
                found[i] *= (labels[i] != 0) != stream.skipped
    return True


@kernel
def write_offsets(bits: Bits, coding: Coding, index: PivotIndex, offsets: Out[Indices]) -> bool:
    """Write each key's offset in the root's range, and tell whether all scores were numbers.

    A key beyond the range becomes its end, which has the same position.
    """
    extent, headroom = _extent_of(index.nodes), 0
    for i in range(len(bits)):
        headroom |= coding.infinity - (bits[i] & coding.magnitude)
        offsets[i] = _offset_of(key_of(bits[i], coding), extent)
    return headroom >= 0


@kernel
def search_offset(offset: int, index: PivotIndex) -> Number:
    """Return the position of a single offset, by bisection."""
    pivots, key = index.pivots[:-1], _key_at(offset, _extent_of(index.nodes))
    return np.searchsorted(pivots, key) + np.searchsorted(pivots, key, "right")


@kernel
def locate_offsets(
    count: int, index: PivotIndex, work: Workspace, bits: Bits, found: Out[Indices32]
) -> None:
    """Write the positions of the first `count` offsets in the workspace, which came from `bits`.

    `found` needs room for the next multiple of 64. Look-ups and arithmetic have loops of their own,
    since only the arithmetic can use vectors.
    """
    shift, spans = index.nodes[_SHIFT], index.nodes[_SPANS:]
    work.offsets[count:][: 2 * KEYS_PER_LINE] = 0
    padded = (count + 2 * KEYS_PER_LINE - 1) & -(2 * KEYS_PER_LINE)  # No loop has a remainder.
    if _span_of(_offset_of(LAST_KEY, _extent_of(index.nodes)), shift):
        for i in range(padded):
            work.fetched[i] = spans[_span_of(work.offsets[i], shift)]
        for i in range(padded):
            _note_spot(i, _spot_of(_into_span(work.offsets[i], shift), work.fetched[i]), work)
    else:
        only_span = spans[0]
        for i in range(padded):
            _note_spot(i, _spot_of(_into_span(work.offsets[i], shift), only_span), work)
    for line in range(0, padded, KEYS_PER_LINE):
        prefetch(bits, line + 2 * STRIDE)  # Asking for later rows here hides the wait for them.
        for lane in range(KEYS_PER_LINE):
            row = np.uint64(line + lane)
            work.fetched[row] = index.cells[work.wanted[row]]
    marks = _read_cells(padded, work, found)
    while marks & _CROWDED:
        marks = _descend(count, index, work, found)
    _settle_unsure(count, index, work, found)


@kernel
def _extent_of(node: Indices) -> _Extent:
    return _Extent(node[_LOW], node[_HIGH], node[_VOID_LOW], node[_VOID_HIGH])


@kernel
def _offset_of(key: int, extent: _Extent) -> int:
    """Return how many keys of an extent lie below a key."""
    low, high, void_low, void_high = extent
    if void_low == void_high:
        return min(max(key, low), high) - low
    return min(max(key, low), void_low) - low + min(max(key, void_high), high) - void_high


@kernel
def _key_at(offset: int, extent: _Extent) -> int:
    """Return the least key with an offset. All keys with that offset have the same position."""
    key = extent.low + offset
    return key + (extent.void_high - extent.void_low if key > extent.void_low else 0)


@kernel
def _span_of(offset: int, shift: int) -> Number:
    """Return the span of a key, from its offset in the node's range."""
    return np.uint64(offset) >> np.uint64(shift & 63)


@kernel
def _into_span(offset: int, shift: int) -> Number:
    """Return how far into its span a key is, as a fraction of 32 bits."""
    return np.uint64(offset << (-shift & 63)) >> np.uint64(32)


@kernel
def _spot_of(fraction: Number, span: int) -> Number:
    """Return a key's cell in the high 32 bits, and how far into that cell it is in the low 32."""
    return (span & ~_LOW_HALF) + np.int64(fraction) * (span & _LOW_HALF)


@kernel
def _note_spot(row: int, spot: int, work: Workspace) -> None:
    work.wanted[np.uint64(row)], work.fractions[np.uint64(row)] = spot >> 32, spot


@kernel
def _read_cells(count: int, work: Workspace, found: Out[Indices32]) -> Number:
    """Write the position that each row's fetched cell gives. Return the marks that any has.

    Adding the row's fingerprint to a cell's byte gives 128 for an equal fingerprint, and more for
    a lower one. No sum carries, so one addition makes all four. Each step is cut back to 32 bits,
    which lets the compiler put eight rows in a register.
    """
    marks = np.uint32(0)
    for i in range(count):
        stored, head = work.fetched_halves[2 * i], work.fetched_halves[2 * i + 1]
        sums = np.uint32(stored + (work.fractions[i] >> 25) * _EACH_BYTE)
        reached = np.uint32(sums & _TOP_BITS)
        passed = np.uint32(reached & ((sums & _LOW_BITS) + _LOW_BITS))
        below = np.uint32((passed >> 7) * _EACH_BYTE) >> 24
        position = found[i] = np.uint32((head + 2 * below) | _UNSURE * (reached != passed))
        marks = np.uint32(marks | position)
    return marks


@kernel
def _list_marked(count: int, found: Indices32, mark: int, rows: Out[Indices32]) -> int:
    """Write the rows whose position has a mark, and return how many there are."""
    listed = 0
    for start in range(0, count, 64):
        within = ~np.uint64(0) >> np.uint64(max(start + 64 - count, 0))
        listed = list_bits(pack_flags(found, start, mark) & within, start, rows, listed)
    return listed


@kernel
def _descend(count: int, index: PivotIndex, work: Workspace, found: Out[Indices32]) -> Number:
    """Take the rows in crowded cells down to the next node. Return the marks that they get."""
    nodes, root = index.nodes, _extent_of(index.nodes)
    waiting = _list_marked(count, found, _CROWDED, work.waiting)
    for i in range(waiting):
        row = work.waiting[i]
        key, node = _key_at(work.offsets[row], root), found[row] & (_CROWDED - 1)
        low, high = nodes[np.uint64(node + _LOW)], nodes[np.uint64(node + _HIGH)]
        offset, shift = min(max(key, low), high) - low, nodes[np.uint64(node + _SHIFT)]
        work.wanted[i] = np.uint64(node + _SPANS) + _span_of(offset, shift)
        work.fractions[i] = _into_span(offset, shift)
    for i in range(waiting):
        work.fetched[i] = nodes[work.wanted[i]]
    for i in range(waiting):
        _note_spot(i, _spot_of(work.fractions[i], work.fetched[i]), work)
    for i in range(waiting):
        work.fetched[i] = index.cells[work.wanted[i]]
    marks = _read_cells(waiting, work, work.answers)
    for i in range(waiting):
        found[work.waiting[i]] = work.answers[i]
    return marks


@kernel
def _settle_unsure(count: int, index: PivotIndex, work: Workspace, found: Out[Indices32]) -> None:
    root, unsure = _extent_of(index.nodes), found
    if index.distinct and bit_count(pack_flags(found, 0, _UNSURE)) > _MANY_TIES:
        for i in range(count):
            work.fetched[i] = index.pivots[found[i] >> 1]
        for i in range(count):
            work.answers[i] = found[i] * (work.fetched[i] != _key_at(work.offsets[i], root))
        unsure = work.answers
    waiting = _list_marked(count, unsure, _UNSURE, work.waiting)
    if len(index.pivots) > _CACHED_PIVOTS:
        for i in range(waiting):
            prefetch(index.pivots, found[work.waiting[i]] >> 1)
    for i in range(waiting):
        row = work.waiting[i]
        found[row] = _settle(_key_at(work.offsets[row], root), found[row], index.pivots)


@kernel
def _settle(key: int, unsure: Number, pivots: Keys) -> Number:
    """Return a key's position, from the pivots at and after its unsure one."""
    below = np.uint64(unsure) >> _ONE
    if pivots[below] == key and pivots[below + _ONE] != key:
        return np.uint64(unsure)
    while pivots[below] < key:
        below += _ONE
    through = below
    while through < np.uint64(len(pivots) - 1) and pivots[through] == key:
        through += _ONE
    return below + through


@kernel
def build_nodes(
    pivots: Keys, row_count: int, nodes: Out[Indices], cells: Out[Indices], spots: Out[Indices]
) -> bool:
    """Write the root, and then a node for each crowded cell. Tell whether there was room.

    `spots` needs room for a stride.
    """
    zero: Number = np.int64(0)  # A plain 0 is a type of its own, and would compile all twice.
    start = node_end = cell_end = cell = crowded = zero
    stop: Number = len(pivots) - 1
    spare = min(row_count // ROWS_PER_SPARE_CELL, MAX_SPARE_CELLS)
    while max(stop - start, spare) + 32 <= min(len(nodes) - node_end, len(cells) - cell_end):
        held, node = pivots[start:stop], nodes[node_end:]
        node_words, cell_count = _plan_node(held, cell_end, spare, node)
        node_cells = cells[cell_end : cell_end + cell_count]
        node_cells[:] = 0
        _write_fingerprints(held, start, node, cells, spots)
        crowded += _write_heads(node_cells, start)
        node_end, cell_end, spare = node_end + node_words, cell_end + cell_count, zero
        if not crowded:
            return True
        while cells[np.uint64(cell)] >= 0:
            cell += 1
        start, stop = cells[cell] >> 32 & (_CROWDED - 1), cells[cell] & _LOW_HALF
        cells[cell] = (_CROWDED | node_end) << 32
        cell, crowded = cell + 1, crowded - 1
    return False


@kernel
def _plan_node(pivots: Keys, first_cell: int, spare: int, node: Out[Indices]) -> tuple[int, int]:
    """Cut the pivots' range into spans, and give each its cells. Return the words and cells used.

    The spans become one if `spare` cells are enough to give all of them the fullest one's share.
    """
    count = len(pivots)
    low, high = (pivots[0], pivots[count - 1]) if count else (0, 0)
    void_low, void_high = _void_among(pivots) if spare and count else (low, low)
    width = high - low - (void_high - void_low)
    most_spans = min(max(max(count >> 1, spare >> 3), 8), MAX_SPANS)
    shift = max(bit_length(np.uint64(width) // np.uint64(most_spans)), _dense_shift(pivots))
    # One more span on each side takes all keys outside the range, to empty cells.
    low = max(low, ~LAST_KEY + (1 << shift)) - (1 << shift)
    high = min(high, LAST_KEY - (1 << shift)) + (1 << shift)
    extent = _Extent(low, high, void_low, void_high)
    spans = node[_SPANS : _SPANS + np.int64(_span_of(_offset_of(high, extent), shift)) + 1]
    spans[:] = 0
    for i in range(count):
        spans[_span_of(_offset_of(pivots[i], extent), shift)] = i + 1
    before, fullest = -1, 0  # As if the first span had one more pivot, for its empty cell.
    for span in range(len(spans)):
        through = max(spans[span], before)
        spans[span] = (first_cell + before + 1) << 32 | through - before
        before, fullest = through, max(fullest, through - before)
    node[_LOW], node[_HIGH], node[_VOID_LOW], node[_VOID_HIGH] = extent
    node[_SHIFT], whole_shift = shift, bit_length(_offset_of(high, extent))
    if fullest * len(spans) > spare or whole_shift > 63:
        return _SPANS + len(spans), count + 2
    node[_SHIFT], spans[0] = whole_shift, first_cell << 32 | fullest << (whole_shift - shift)
    return _SPANS + 1, fullest * len(spans)


@kernel
def _void_among(pivots: Keys) -> tuple[int, int]:
    """Return the inside of a gap that is most of the pivots' range, or else an empty range."""
    low, high = pivots[0], pivots[len(pivots) - 1]
    after = max(np.searchsorted(pivots, (low >> 1) + (high >> 1), "right"), 1)
    below, above = pivots[after - 1], pivots[min(after, len(pivots) - 1)]
    rest = np.uint64(below - low) + np.uint64(high - above)
    if np.uint64(above - below) >> _ONE <= rest:
        return low, low
    margin = np.int64(rest >> np.uint64(4)) + 1  # Keeps the void's rows off the pivots' cells.
    return below + margin, above - margin


@kernel
def _dense_shift(pivots: Keys) -> int:
    """Return the bits of a span's width that suit the eighth of the pivots that lies closest."""
    shift, last = 61, len(pivots) - 1
    for octile in range(8 if len(pivots) else 0):
        width = pivots[(octile + 1) * last >> 3] - pivots[octile * last >> 3]
        shift = min(shift, bit_length(np.uint64(width) // np.uint64(2 * SPANS_PER_OCTILE)))
    return max(shift, 1)


@kernel
def _write_fingerprints(
    pivots: Keys, before: int, node: Indices, cells: Out[Indices], spots: Out[Indices]
) -> None:
    """Give each cell with pivots its last four fingerprints, and the pivots up to its end."""
    extent, shift, spans = _extent_of(node), node[_SHIFT], node[_SPANS:]
    previous, stored = -1, 0
    for start in range(0, len(pivots), STRIDE):
        keys = pivots[start : start + STRIDE]
        for i in range(len(keys)):
            spots[i] = spans[_span_of(_offset_of(keys[i], extent), shift)]
        for i in range(len(keys)):
            spots[i] = _spot_of(_into_span(_offset_of(keys[i], extent), shift), spots[i])
        for i in range(len(keys)):
            cell, fingerprint = spots[i] >> 32, spots[i] >> 25 & 127
            stored = ((stored << 8) & -int(cell == previous) | 128 - fingerprint) & _LOW_HALF
            cells[np.uint64(cell)], previous = (before + start + i + 1) << 32 | stored, cell


@kernel
def _write_heads(cells: Out[Indices], before: int) -> int:
    """Finish a node's cells, and return how many are crowded.

    Those get the range of their pivots, until they have a node.
    """
    crowded = 0
    for i in range(len(cells)):
        through = max(cells[i] >> 32, before)
        cells[i] = 2 * before << 32 | cells[i] & _LOW_HALF
        if through - before > FINGERPRINTS:
            cells[i] |= _UNSURE << 32
            if through - before > MAX_SCANNED:
                cells[i], crowded = (_CROWDED | before) << 32 | through, crowded + 1
        before = through
    return crowded
