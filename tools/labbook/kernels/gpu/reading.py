"""A kernel that only reads. No attention over the same numbers can be faster."""

import torch
import triton
import triton.language as tl

from labbook.kernels.gpu.launching import card, take_turn

CHUNK = 8192


def read(numbers: torch.Tensor) -> torch.Tensor:
    """The sum of each chunk."""
    sums = torch.empty(triton.cdiv(len(numbers), CHUNK), dtype=torch.float32, device=numbers.device)
    add_up[(len(sums),)](numbers, sums, len(numbers), CHUNK, **card(numbers.device).launch)
    return sums


@triton.jit
def add_up(
    numbers: tl.tensor, sums: tl.tensor, count: tl.tensor, CHUNK: tl.constexpr, OVERLAP: tl.constexpr
) -> None:
    take_turn(OVERLAP)
    places = tl.program_id(0).to(tl.int64) * CHUNK + tl.arange(0, CHUNK)
    tl.store(sums + tl.program_id(0), tl.sum(tl.load(numbers + places, places < count, 0).to(tl.float32)))
