"""The tiled kernel: many queries, side by side in the lanes. Arithmetic sets its speed."""

import numpy as np
from numba.extending import register_jitable

from labbook.kernels.cpu.arithmetic import LOWEST, exp, in_vectors, round_up, scratch
from labbook.kernels.cpu.blocks import MASKED
from labbook.kernels.cpu.compiling import Floats, Halves, Integers, compiled
from labbook.kernels.cpu.products import QUADS, multiply_add
from labbook.kernels.cpu.vectors import LANES, fma, load, maximum, splat, store


@register_jitable
def strip_rows(rows: int) -> int:
    """How many rows go through `multiply_add` together."""
    return QUADS * LANES if rows > 2 * LANES else 2 * LANES


@compiled
def attend_tile(
    q: Floats, k: Halves, v: Halves, mask: Floats, edges: Integers, flags: Integers, blocks: Integers
) -> tuple[Floats, Floats, Floats]:
    """Each row's maximum, sum of weights and weighted values. q has a row per query and head."""
    width = strip_rows(len(q))
    rows, d, longest = round_up(len(q), width), round_up(q.shape[1], LANES), edges[1]
    strips, group = rows // width, len(q) // len(mask)
    # Transposed, so that a row of q is a lane, and no maximum or sum ever crosses the lanes.
    queries = scratch(strips * d, width).reshape(strips, d, width)
    weighted = scratch(strips * d, width).reshape(strips, d, width)
    for row in range(len(q)):
        for i in range(q.shape[1]):
            queries[row // width, i, row % width] = q[row, i]
    top, total = np.full(rows, LOWEST), np.zeros(rows, np.float32)
    scores = scratch(round_up(longest, 4), width)
    # The spare vector in each row keeps a column from crowding into a few sets of the L1 cache.
    keys, values = scratch(len(scores), d + LANES), scratch(len(scores), d + LANES)
    spare = np.empty((longest, d), np.uint16)

    for block in blocks:
        start, stop = edges[block], edges[block + 1]
        count = stop - start

        # tile: the tiled kernel widens the block once, and all queries of the tile use it.
        widen(keys, in_vectors(k[start:stop], spare))
        widen(values, in_vectors(v[start:stop], spare))
        for strip in range(strips):
            scores.fill(0)
            multiply_add(scores, keys[: round_up(count, 4)], queries[strip], 0)
            if flags[block] & MASKED:
                add_mask(scores, mask[:, start:stop], strip * width, group)
            update(scores[:count], strip * width, top, total, weighted[strip])
            multiply_add(weighted[strip], values.T[:d], scores[:count], 0)

    upright = np.empty((len(q), d), np.float32)
    for row in range(len(q)):
        for i in range(d):
            upright[row, i] = weighted[row // width, i, row % width]
    return top, total, upright


@compiled
def widen(out: Floats, block: Halves) -> None:
    for row in range(len(block)):
        for i in range(0, block.shape[1], LANES):
            store(out, row, i, load(block, row, i))


@compiled
def add_mask(scores: Floats, mask: Floats, first: int, group: int) -> None:
    for lane in range(min(scores.shape[1], len(mask) * group - first)):
        query = (first + lane) // group
        for position in range(mask.shape[1]):
            scores[position, lane] += mask[query, position]


@compiled
def update(scores: Floats, first: int, top: Floats, total: Floats, weighted: Floats) -> None:
    """Turn a strip's scores into weights, and update the running softmax of the rows from `first` on."""
    for lane in range(0, scores.shape[1], LANES):
        old_top = new_top = load(top, first + lane)
        for position in range(len(scores)):
            new_top = maximum(new_top, load(scores, position, lane))
        sums = splat(0)
        for position in range(len(scores)):
            weights = exp(load(scores, position, lane) - new_top)
            store(scores, position, lane, weights)
            sums = sums + weights
        rescale = exp(old_top - new_top)
        for i in range(len(weighted)):
            store(weighted, i, lane, load(weighted, i, lane) * rescale)
        store(top, first + lane, new_top)
        store(total, first + lane, fma(load(total, first + lane), rescale, sums))
