"""Attention on the CPU: choose the switches, deal out the jobs, merge the pieces."""

import math

import numba
import numpy as np
from numba import float32, intp, prange, uint8, uint16

from labbook.kernels.arguments import Array, Switches
from labbook.kernels.cpu.arithmetic import round_up
from labbook.kernels.cpu.blocks import SEEN, block_edges, flag_blocks
from labbook.kernels.cpu.compiling import Floats, Halves, Integers, compiled, given, kernel
from labbook.kernels.cpu.tiled_kernel import attend_tile, strip_rows
from labbook.kernels.cpu.vector_kernel import attend_query

BLOCK = 128  # positions; enough to make the update cheap, and few enough for the nearest caches
TILE_NUMBERS = 2**16  # of q; enough to make widening a block cheap, and few enough for the L2 cache
LARGEST_TILE = 128  # queries; a larger one skips too little of a causal mask


def attention(q: Array, k: Array, v: Array, mask: Array | None, switches: Switches) -> Floats:
    (heads, queries, d), (kv_heads, positions, _) = q.shape, k.shape
    if not queries or not positions:
        return np.zeros(q.shape, np.float32)
    group, threads = heads // kv_heads, numba.get_num_threads()
    edges = block_edges(
        positions, min(switches.update_every or BLOCK, positions), switches.leftovers(positions)
    )
    if mask is None:
        mask, flags = np.empty((queries, 0), np.float32), np.full((queries, len(edges) - 1), SEEN, np.uint8)
    else:
        mask = np.ascontiguousarray(mask, np.float32)
        flags = flag_blocks(mask, edges)
    if not switches.skip_masked:
        flags |= SEEN

    tile = min(switches.tile or choose_tile(flags, group, d), queries)
    flags = flags_of_tiles(flags, tile)
    splits = min(switches.splits or choose_splits(kv_heads * len(flags), threads), len(edges) - 1)

    pieces, out = np.empty((heads, queries, splits, d + 2), np.float32), np.empty(q.shape, np.float32)
    arrays = np.ascontiguousarray(q, np.float32), k.view(np.uint16), v.view(np.uint16), mask
    attend(*arrays, edges, flags, tile, threads, pieces, out)
    return out


def flags_of_tiles(flags: Integers, tile: int) -> Integers:
    return flags if tile == 1 else np.bitwise_or.reduceat(flags, np.arange(0, len(flags), tile))


def choose_tile(flags: Integers, group: int, d: int) -> int:
    """The kernel with less to do. A tile pays for every block that any of its queries sees."""
    if len(flags) == 1:
        return 1
    tile = min(len(flags), LARGEST_TILE, max(2, TILE_NUMBERS // (group * d)))
    # Costs are in rows of the tiled kernel, which widens a block for about as much as 8 rows cost.
    strip = strip_rows(tile * group)
    vector = np.count_nonzero(flags & SEEN) * 1.5 * round_up(group, 4)
    tiled = np.count_nonzero(flags_of_tiles(flags, tile) & SEEN) * (8 + round_up(tile * group, strip))
    return tile if tiled < vector else 1


def choose_splits(jobs: int, threads: int) -> int:
    """The fewest pieces that give every thread the same work. Many jobs come out even enough."""
    return 1 if jobs >= 8 * threads else threads // math.gcd(jobs, threads)


@compiled
def run_job(
    job: int,
    q: Floats,
    k: Halves,
    v: Halves,
    mask: Floats,
    edges: Integers,
    flags: Integers,
    tile: int,
    pieces: Floats,
) -> None:
    """One tile of queries, one KV head, one piece of the cache."""
    (_, queries, d), group, splits = q.shape, len(q) // len(k), pieces.shape[2]
    piece, number, kv_head = job % splits, job // splits % len(flags), job // splits // len(flags)
    first, stop = number * tile, min((number + 1) * tile, queries)

    # skip_masked: a block that no query of the tile sees never gets on the list.
    listed = np.empty(flags.shape[1], np.intp)
    count = 0
    for block in range(flags.shape[1]):
        listed[count] = block
        count += flags[number, block] & SEEN

    # splits: each piece takes an equal share of the blocks.
    blocks = listed[piece * count // splits : (piece + 1) * count // splits]

    # Heads that share a KV head become neighbouring rows, so that they share its loads.
    rows, scale = np.empty(((stop - first) * group, d), np.float32), np.float32(d**-0.5)
    for row in range(len(rows)):
        for i in range(d):
            rows[row, i] = q[kv_head * group + row % group, first + row // group, i] * scale
    inputs = rows, k[kv_head], v[kv_head], mask[first:stop], edges, flags[number], blocks
    top, total, weighted = attend_query(*inputs) if tile == 1 else attend_tile(*inputs)
    for row in range(len(rows)):
        summary = pieces[kv_head * group + row % group, first + row // group, piece]
        for i in range(d):
            summary[i] = weighted[row, i]
        summary[d], summary[d + 1] = top[row], total[row]


@compiled
def merge(out: Floats, pieces: Floats) -> None:
    """One row of the result, from each piece's weighted values, maximum and sum of weights."""
    d = len(out)
    out.fill(0)

    # splits: weigh each piece by exp(its maximum - the largest maximum).
    tops, totals = pieces[:, d], pieces[:, d + 1]
    top, total = tops.max(), 0.0
    for piece in range(len(pieces)):
        total += totals[piece] * np.exp(tops[piece] - top)
    for piece in range(len(pieces)):
        share = np.float32(np.exp(tops[piece] - top) / max(total, 1))  # a sum of 0 is a hidden row
        for i in range(d):
            out[i] += share * pieces[piece, i]


@kernel(
    *(given(float32, 3), given(uint16, 3, "A"), given(uint16, 3, "A"), given(float32, 2)),
    *(given(intp, 1), given(uint8, 2), intp, intp, float32[:, :, :, ::1], float32[:, :, ::1]),
)
def attend(
    q: Floats,
    k: Halves,
    v: Halves,
    mask: Floats,
    edges: Integers,
    flags: Integers,
    tile: int,
    threads: int,
    pieces: Floats,
    out: Floats,
) -> None:
    heads, queries, splits, _ = pieces.shape
    for thread in prange(threads):
        for job in range(np.intp(thread), len(k) * len(flags) * splits, threads):
            run_job(job, q, k, v, mask, edges, flags, tile, pieces)
    for head in prange(heads):
        for query in range(queries):
            merge(out[head, query], pieces[head, query])
