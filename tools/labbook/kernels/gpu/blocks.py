"""Cut the cache into blocks, and list those that each tile of queries sees."""

import torch
import triton
import triton.language as tl

from labbook.kernels.arguments import Array
from labbook.kernels.gpu.launching import card, take_turn

CELLS_PER_PROGRAM = 512
# A block's kind, where it is not hidden. A plain one is of full length, and its mask is all zero.
PLAIN, MIXED = tl.constexpr(1), tl.constexpr(2)


def blocks_to_visit(mask: torch.Tensor, tile: int, step: int, whole: int, blocks: int, skip: bool) -> Array:
    """A row for each tile: its blocks, the plain ones first; then where those and all end."""
    tiles, width = triton.cdiv(len(mask), tile), max(16, triton.next_power_of_2(step))
    kinds = torch.empty((tiles, blocks), dtype=torch.int8, device=mask.device)
    listed = torch.empty((tiles, blocks + 2), dtype=torch.int32, device=mask.device)
    rows = min(triton.next_power_of_2(tile), CELLS_PER_PROGRAM // width)
    many, launch = CELLS_PER_PROGRAM // width // rows, card(mask.device).launch
    flag_blocks[(tiles * triton.cdiv(blocks, many),)](
        mask, kinds, *mask.shape, tile, step, whole, blocks, int(not skip), rows, many, width, **launch
    )
    list_blocks[(tiles,)](kinds, listed, blocks, 1024, num_warps=8, **launch)
    return listed


@triton.jit
def block_range(block: tl.tensor, step: tl.tensor, whole: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Where a block starts and stops. Blocks of `step` positions reach up to `whole`."""
    # leftovers: each is a block of its own, with a whole update for one score.
    leftover = block - tl.cdiv(whole, step)
    start = tl.where(leftover < 0, block * step, whole + leftover)
    stop = tl.where(leftover < 0, tl.minimum(start + step, whole), start + 1)

    return start, stop


@triton.jit(do_not_specialize=["queries", "positions", "tile", "step", "whole", "blocks"])
def flag_blocks(
    mask: tl.tensor,
    kinds: tl.tensor,
    queries: tl.tensor,
    positions: tl.tensor,
    tile: tl.tensor,
    step: tl.tensor,
    whole: tl.tensor,
    blocks: tl.tensor,
    VISIT_ALL: tl.constexpr,
    ROWS: tl.constexpr,
    MANY: tl.constexpr,
    WIDTH: tl.constexpr,
    OVERLAP: tl.constexpr,
) -> None:
    take_turn(OVERLAP)
    programs_per_tile = tl.cdiv(blocks, MANY)
    number = (tl.program_id(0) // programs_per_tile).to(tl.int64)
    block = tl.program_id(0) % programs_per_tile * MANY + tl.arange(0, MANY)
    start, stop = block_range(block, step, whole)
    cells = start[:, None] + tl.arange(0, WIDTH)
    inside, last = cells < tl.minimum(stop, positions)[:, None], tl.minimum((number + 1) * tile, queries) - 1

    # skip_masked: one look at the mask serves all heads.
    shows, adds = tl.full((MANY,), VISIT_ALL, tl.int32), tl.zeros((MANY,), tl.int32)
    for first in range(number * tile, last + 1, ROWS):
        query = tl.minimum(first + tl.arange(0, ROWS), last)[:, None, None]
        bias = tl.load(mask + query * positions + cells, inside, -float("inf"))
        shows |= tl.max(tl.max((bias != -float("inf")).to(tl.int32), 0), 1)
        adds |= tl.max(tl.max((bias != 0).to(tl.int32), 0), 1)
    tl.store(kinds + number * blocks + block, shows * tl.where(adds > 0, MIXED, PLAIN), block < blocks)


@triton.jit(do_not_specialize=["blocks"])
def list_blocks(
    kinds: tl.tensor, listed: tl.tensor, blocks: tl.tensor, MANY: tl.constexpr, OVERLAP: tl.constexpr
) -> None:
    take_turn(OVERLAP)
    number = tl.program_id(0).to(tl.int64)
    kinds, listed = kinds + number * blocks, listed + number * (blocks + 2)

    # skip_masked: a block that no query of the tile sees never gets on the list.
    count = 0
    for kind in tl.static_range(PLAIN, MIXED + 1):
        for first in range(0, blocks, MANY):
            block = first + tl.arange(0, MANY)
            is_taken = (tl.load(kinds + block, block < blocks, 0) == kind).to(tl.int32)
            tl.store(listed + count + tl.cumsum(is_taken) - 1, block, is_taken > 0)
            count += tl.sum(is_taken)
        tl.store(listed + blocks + kind - PLAIN, count)
