"""Splitting a block of rows into runs, one for each bucket or group."""

from fastroc._kernels.cells import nearest_cell
from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import KEYS_PER_LINE, prefetch
from fastroc._types import Grid, Keys, Out, Slots, Tags


@kernel
def assign_buckets(
    keys: Keys, grid: Grid, first_bucket: Slots, splitters: Keys, depth: int, buckets: Out[Slots]
) -> None:
    """Write each key's bucket: the number of splitters below it.

    The key's cell gives the first candidate, and `depth` halvings settle the rest. `splitters` is
    padded for them. Each step is a loop of its own, which vectorises or at least never branches.
    """
    for i in range(len(keys)):
        buckets[i] = nearest_cell(keys[i], grid)
    for i in range(len(keys)):
        buckets[i] = first_bucket[buckets[i]]
    for level in range(depth):
        step = 1 << (depth - 1 - level)
        ahead = splitters[step - 1 :]
        for i in range(len(keys)):
            buckets[i] += step * (ahead[buckets[i]] < keys[i])


@kernel
def scatter(
    keys: Keys,
    tags: Tags | None,
    slots: Slots,
    bounds: Out[Slots],
    placed_keys: Out[Keys],
    placed_tags: Out[Tags | None],
) -> None:
    """Place the keys in order of slot, stably. Slot ``s`` ends up at ``bounds[s]:bounds[s + 1]``.

    `bounds` arrives as zeros.
    """
    cursors = bounds[1:]
    for i in range(len(keys)):
        cursors[slots[i]] += 1
    before = 0
    for slot in range(len(cursors)):
        count = cursors[slot]
        cursors[slot] = before
        before += count
    for i in range(len(keys)):
        slot = slots[i]
        place = cursors[slot]
        cursors[slot] = place + 1
        placed_keys[place] = keys[i]
        prefetch(placed_keys, place + KEYS_PER_LINE)  # Too many runs for the processor to follow.
        if tags is not None and placed_tags is not None:
            placed_tags[place] = tags[i]
            prefetch(placed_tags, place + KEYS_PER_LINE)
