"""The vector kernel: one query, with the head size in the lanes. Memory sets its speed."""

import numpy as np

from labbook.kernels.cpu.arithmetic import LOWEST, exp, in_vectors, round_up, scratch
from labbook.kernels.cpu.blocks import MASKED
from labbook.kernels.cpu.compiling import Floats, Halves, Integers, compiled
from labbook.kernels.cpu.products import dot_products, multiply_add
from labbook.kernels.cpu.vectors import LANES, lane_max, lane_sum, load, maximum, splat, store


@compiled
def attend_query(
    q: Floats, k: Halves, v: Halves, mask: Floats, edges: Integers, flags: Integers, blocks: Integers
) -> tuple[Floats, Floats, Floats]:
    """Each head's maximum, sum of weights and weighted values over these blocks. q has a row per head."""
    heads, d, longest = round_up(len(q), 4), round_up(q.shape[1], LANES), edges[1]
    queries, weighted = scratch(heads, d), scratch(heads, d)
    for head in range(len(q)):
        for i in range(q.shape[1]):
            queries[head, i] = q[head, i]
    top, total = np.full(heads, LOWEST), scratch(heads, LANES)
    scores = scratch(heads, round_up(longest, LANES))
    spare = np.empty((longest, d), np.uint16)

    for block in blocks:
        start, stop = edges[block], edges[block + 1]
        count = stop - start

        # tile: the vector kernel takes one query through the block, with all heads of its group.
        dot_products(scores, queries, in_vectors(k[start:stop], spare), longest)
        for head in range(len(q)):
            if flags[block] & MASKED:
                add(scores[head], mask[0, start:stop])
            update(scores, count, head, top, total, weighted)
        multiply_add(weighted, scores, in_vectors(v[start:stop], spare), longest)

    return top, np.array([lane_sum(load(total, head, 0)) for head in range(heads)]), weighted


@compiled
def add(scores: Floats, mask: Floats) -> None:
    for i in range(len(mask)):
        scores[i] += mask[i]


@compiled
def update(scores: Floats, count: int, head: int, top: Floats, total: Floats, weighted: Floats) -> None:
    """Turn a head's first `count` scores into weights, and bring its running softmax up to date."""
    for i in range(count, round_up(count, LANES)):
        scores[head, i] = -np.inf

    # update_every: the loops stay in the lanes. What crosses them is paid once per block.
    tops = splat(top[head])
    for i in range(0, count, LANES):
        tops = maximum(tops, load(scores, head, i))
    new_top = lane_max(tops)
    rescale = exp(splat(top[head] - new_top))
    totals = load(total, head, 0) * rescale
    for i in range(0, count, LANES):
        weights = exp(load(scores, head, i) - new_top)
        store(scores, head, i, weights)
        totals = totals + weights
    for i in range(0, weighted.shape[1], LANES):
        store(weighted, head, i, load(weighted, head, i) * rescale)

    top[head] = new_top
    store(total, head, 0, totals)
