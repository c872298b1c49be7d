"""Attention on the GPU: choose the switches and the sizes, and launch the kernels."""

from functools import partial

import torch
from triton import cdiv, next_power_of_2

from labbook.kernels.arguments import Switches
from labbook.kernels.gpu.blocks import blocks_to_visit
from labbook.kernels.gpu.flash import attend, merge
from labbook.kernels.gpu.launching import Card, card

VECTOR_BELOW = 20  # queries, as in #13496
TILE_ROWS = 64
MAX_PIECES = 1024  # the merge holds them all in registers
MERGE_WIDTH = 16


def attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None, switches: Switches
) -> torch.Tensor:
    if not q.numel() or not k.numel():
        return torch.zeros(q.shape, dtype=torch.float32, device=q.device)
    (heads, queries, d), (kv_heads, positions, _) = q.shape, k.shape
    group, gpu = heads // kv_heads, card(q.device)
    tile = min(switches.tile or choose_tile(queries, group, mask is not None), queries)
    width, rows = padded(d), min(padded(tile * group, 8 if mask is None else 16), TILE_ROWS)
    block, warps, stages = choose_sizes(rows, width, mask is not None)
    step, stages = fit_blocks(switches.update_every or block, stages, rows, width, gpu)
    whole = positions - switches.leftovers(positions)
    blocks = cdiv(whole, step) + positions - whole
    jobs = kv_heads * cdiv(queries, tile) * cdiv(tile * group, rows)
    splits = min(switches.splits or choose_splits(jobs, blocks, gpu.cores), blocks, MAX_PIECES)

    empty = partial(q.new_empty, dtype=torch.float32)
    out, each = empty(q.shape), (heads, queries, splits)
    pieces, sums = (empty((*each, d)), empty((*each, 2))) if splits > 1 else (out, None)
    mask = mask if mask is None else mask.contiguous()
    with torch.cuda.device(q.device):
        looks = mask is not None and (switches.skip_masked or tile > 1)  # a tile also wants the plain blocks
        listed = blocks_to_visit(mask, tile, step, whole, blocks, switches.skip_masked) if looks else None
        attend[(jobs * splits,)](
            *(q.contiguous(), k, v, mask, listed, pieces, sums, k.stride(), v.stride()),
            *(queries, positions, group, tile, step, whole, blocks, splits),
            *(d, width, rows, padded(step), tile == 1),
            num_warps=warps,
            num_stages=stages,
            **gpu.launch,
        )
        if splits > 1:
            merge[(heads * queries, cdiv(d, MERGE_WIDTH))](
                pieces, sums, out, splits, d, MERGE_WIDTH, padded(splits), num_warps=1, **gpu.launch
            )
    return out


def padded(size: int, least: int = 16) -> int:
    """Tensor cores multiply matrices whose sides are powers of two, from 8 rows and 16 columns up."""
    return max(least, int(next_power_of_2(size)))


def choose_tile(queries: int, group: int, has_mask: bool) -> int:
    """A few masked queries are probably from different sequences, and skip best alone.

    Looking at the mask would tell for certain, but the GPU would have to wait for the answer.
    """
    return 1 if has_mask and queries < VECTOR_BELOW else max(1, TILE_ROWS // group)


def choose_splits(jobs: int, blocks: int, cores: int) -> int:
    """As in #12627: up to two programs for each core, and no more than make the longest piece shorter."""
    longest = cdiv(blocks, max(1, 2 * cores // jobs))
    return int(cdiv(blocks, longest))


def choose_sizes(rows: int, width: int, has_mask: bool) -> tuple[int, int, int]:
    """Positions in a block, warps in a program, and blocks on their way from memory at once."""
    if rows == TILE_ROWS:  # limited by arithmetic, so leave room for a second program on the core
        return 64, 4, 2
    if has_mask or rows > 16:
        return min(64, max(16, 8192 // width)), 4, 3
    return min(64, max(16, 4096 // width)), 2, 4  # small blocks get the first work started sooner


def fit_blocks(update_every: int, stages: int, rows: int, width: int, gpu: Card) -> tuple[int, int]:
    """As long a block, and as many at once, as were asked for and fit in the core's fast memory."""
    room = gpu.shared_bytes - 8 * rows * width  # less the queries
    position_bytes = 4 * width + 4 * rows  # a key, a value and the mask
    step = min(update_every, 256)
    while step > 16 and 2 * padded(step) * position_bytes > room:
        step = padded(step) // 2
    return step, max(1, min(stages, room // (padded(step) * position_bytes)))
