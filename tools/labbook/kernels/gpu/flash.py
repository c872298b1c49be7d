"""The flash-attention kernel, and the one that merges its pieces."""

import triton
import triton.language as tl

from labbook.kernels.gpu.blocks import MIXED, PLAIN, block_range
from labbook.kernels.gpu.launching import LOWEST, take_turn


@triton.jit
def exp(x: tl.tensor) -> tl.tensor:
    """Quicker than `tl.exp`, which takes care of results below 1e-38."""
    return tl.exp2(x * 1.4426950408889634)


@triton.jit(do_not_specialize=["queries", "positions", "group", "tile", "step", "whole", "blocks", "splits"])
def attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    mask: tl.tensor,
    listed: tl.tensor,
    out: tl.tensor,
    sums: tl.tensor,
    k_strides: tl.tuple,
    v_strides: tl.tuple,
    queries: tl.tensor,
    positions: tl.tensor,
    group: tl.tensor,
    tile: tl.tensor,
    step: tl.tensor,
    whole: tl.tensor,
    blocks: tl.tensor,
    splits: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,  # D, ROWS and BLOCK are padded to what a tensor core takes
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
    VECTOR: tl.constexpr,
    OVERLAP: tl.constexpr,
) -> None:
    """One piece of the cache, for up to ROWS rows of one tile and KV head.

    Without `sums` there is one piece, and `out` gets the result. With it, `out` gets the weighted
    values, and `sums` the maximum and the sum of weights.
    """
    parts, tiles = tl.cdiv(tile * group, ROWS), tl.cdiv(queries, tile)
    piece, job = tl.program_id(0) % splits, tl.program_id(0) // splits
    part, number = job % parts, (job // parts % tiles).to(tl.int64)
    kv_head = (job // parts // tiles).to(tl.int64)

    # tile: the rows are the tile's queries times the group's heads. All of them share each load.
    row = part * ROWS + tl.arange(0, ROWS)
    query, head = number * tile + row // group, kv_head * group + row % group
    is_real = (row < tile * group) & (query < queries)

    dims, lanes, place = tl.arange(0, WIDTH), tl.arange(0, BLOCK), head * queries + query
    down, along = lanes[:, None].to(tl.int64), dims.to(tl.int64)
    k += kv_head * k_strides[0] + down * k_strides[1] + along * k_strides[2]
    v += kv_head * v_strides[0] + down * v_strides[1] + along * v_strides[2]
    take_turn(OVERLAP)
    rows = tl.load(q + place[:, None] * D + dims, is_real[:, None] & (dims < D), 0)
    scale = D**-0.5
    if rows.dtype == tl.float32:  # tensor cores take float16, so it takes two to keep the digits
        size = tl.maximum(tl.max(tl.abs(rows), 1, keep_dims=True), 1.0)
        coarse = (rows / size).to(tl.float16)
        fine, scale = (rows / size - coarse).to(tl.float16), scale * size

    plain, count = whole // BLOCK * (step == BLOCK) if mask is None else 0, blocks
    if listed is not None:
        listed += number * (blocks + 2)
        plain, count = tl.load(listed + blocks), tl.load(listed + blocks + 1)

    # splits: each piece takes an equal share of the blocks.
    each, more = count // splits, count % splits
    first = piece * each + tl.minimum(piece, more)
    last = first + each + (piece < more)

    top, total = tl.full((ROWS,), LOWEST, tl.float32), tl.zeros((ROWS, BLOCK if VECTOR else 1), tl.float32)
    weighted = tl.zeros((ROWS, WIDTH), tl.float32)
    # Plain blocks need no mask and no bounds. A loop of their own pays only where arithmetic is the limit.
    bounds = first, first if VECTOR else tl.minimum(tl.maximum(plain, first), last), last
    for kind in tl.static_range(MIXED if VECTOR else PLAIN, MIXED + 1):
        for i in range(bounds[kind - PLAIN], bounds[kind]):
            start, stop = block_range(i if listed is None else tl.load(listed + i), step, whole)
            inside, start = lanes < (BLOCK if kind == PLAIN else stop - start), start.to(tl.int64)
            keys = tl.load(k + start * k_strides[1], inside[:, None] & (dims < D), 0)
            values = tl.load(v + start * v_strides[1], inside[:, None] & (dims < D), 0)
            if rows.dtype == tl.float32:
                scores = tl.dot(coarse, keys.T, tl.dot(fine, keys.T)) * scale
            else:
                scores = tl.dot(rows, keys.T) * scale

            # tile: the vector kernel has one row of the mask; the tiled kernel one per query.
            if mask is not None and kind == MIXED:
                if VECTOR:
                    bias = tl.load(mask + number * positions + start + lanes, inside, 0)
                else:
                    own = mask + query[:, None] * positions + start + lanes
                    bias = tl.load(own, is_real[:, None] & inside, 0)
                scores += bias.to(tl.float32)

            # update_every: a maximum, a sum and a rescaling, once per block.
            scores = tl.where(inside, scores, -float("inf"))
            new_top = tl.maximum(top, tl.max(scores, 1))
            weights, rescale = exp(scores - new_top[:, None]), exp(top - new_top)[:, None]
            top, total = new_top, total * rescale + (weights if VECTOR else tl.sum(weights, 1)[:, None])
            weighted = tl.dot(weights.to(tl.float16), values, weighted * rescale)

    place, total = place * splits + piece, tl.sum(total, 1)
    if sums is None:
        weighted /= tl.maximum(total, 1.0)[:, None]  # the largest weight is 1, unless all are hidden
    else:
        tl.store(sums + 2 * place, top, is_real)
        tl.store(sums + 2 * place + 1, total, is_real)
    tl.store(out + place[:, None] * D + dims, weighted, is_real[:, None] & (dims < D))


@triton.jit(do_not_specialize=["splits"])
def merge(
    pieces: tl.tensor,
    sums: tl.tensor,
    out: tl.tensor,
    splits: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    PIECES: tl.constexpr,
    OVERLAP: tl.constexpr,
) -> None:
    """WIDTH numbers of one row of the result."""
    row, dims = tl.program_id(0).to(tl.int64), tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    place, is_real = row * splits + tl.arange(0, PIECES), tl.arange(0, PIECES) < splits
    take_turn(OVERLAP)
    tops, totals = tl.load(sums + 2 * place, is_real, LOWEST), tl.load(sums + 2 * place + 1, is_real, 0)
    weighted = tl.load(pieces + place[:, None] * D + dims, is_real[:, None] & (dims < D), 0)

    # splits: weigh each piece by exp(its maximum - the largest maximum).
    rescale = exp(tops - tl.max(tops))
    result = tl.sum(weighted * rescale[:, None], 0) / tl.maximum(tl.sum(totals * rescale), 1.0)

    tl.store(out + row * D + dims, result, dims < D)
