"""Cut the cache into blocks, and list those that each tile of queries sees."""

import torch
import triton
import triton.language as tl

from labbook.kernels.gpu.launching import card, take_turn

CELLS_PER_PROGRAM = 2048


def visible_blocks(mask: torch.Tensor, tile: int, step: int, whole: int, blocks: int) -> torch.Tensor:
    """A row for each tile: the numbers of the blocks that it sees, and in the last column their count."""
    tiles, width = triton.cdiv(len(mask), tile), triton.next_power_of_2(step)
    seen = torch.empty((tiles, blocks), dtype=torch.int8, device=mask.device)
    listed = torch.empty((tiles, blocks + 1), dtype=torch.int32, device=mask.device)
    many, launch = CELLS_PER_PROGRAM // width, card(mask.device).launch
    flag_blocks[(tiles * triton.cdiv(blocks, many),)](
        mask, seen, *mask.shape, tile, step, whole, blocks, many, width, **launch
    )
    list_blocks[(tiles,)](seen, listed, blocks, 1024, num_warps=8, **launch)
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
    seen: tl.tensor,
    queries: tl.tensor,
    positions: tl.tensor,
    tile: tl.tensor,
    step: tl.tensor,
    whole: tl.tensor,
    blocks: tl.tensor,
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
    inside = cells < tl.minimum(stop, positions)[:, None]

    # skip_masked: one look at the mask serves all heads.
    shows = tl.zeros((MANY, WIDTH), tl.int1)
    for query in range(number * tile, tl.minimum((number + 1) * tile, queries)):
        shows |= tl.load(mask + query * positions + cells, inside, -float("inf")) != -float("inf")
    tl.store(seen + number * blocks + block, tl.max(shows.to(tl.int32), 1), block < blocks)


@triton.jit(do_not_specialize=["blocks"])
def list_blocks(
    seen: tl.tensor, listed: tl.tensor, blocks: tl.tensor, MANY: tl.constexpr, OVERLAP: tl.constexpr
) -> None:
    take_turn(OVERLAP)
    number = tl.program_id(0).to(tl.int64)
    seen, listed = seen + number * blocks, listed + number * (blocks + 1)

    # skip_masked: a block that no query of the tile sees never gets on the list.
    count = 0
    for first in range(0, blocks, MANY):
        block = first + tl.arange(0, MANY)
        is_seen = tl.load(seen + block, block < blocks, 0).to(tl.int32)
        tl.store(listed + count + tl.cumsum(is_seen) - 1, block, is_seen > 0)
        count += tl.sum(is_seen)

    tl.store(listed + blocks, count)
