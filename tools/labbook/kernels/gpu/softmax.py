"""Softmax on the GPU: a program for each row, whose workers are warps of 32 threads."""

import torch
import triton
import triton.language as tl

from labbook.kernels.gpu.launching import LOWEST, card, take_turn

MAX_WARPS = 32
SCORES_PER_WARP = 32 * 32  # what its registers hold


def softmax(x: torch.Tensor, workers: int | None) -> torch.Tensor:
    out = torch.empty(x.shape, dtype=torch.float32, device=x.device)
    if not x.numel():
        return out
    length = x.shape[-1]
    wanted = workers or max(1, triton.next_power_of_2(length) // 256)
    warps = min(1 << (wanted.bit_length() - 1), MAX_WARPS)  # Triton takes only powers of two
    chunk = min(triton.next_power_of_2(length), warps * SCORES_PER_WARP)
    with torch.cuda.device(x.device):
        # workers: so many warps share the program of one row.
        softmax_row[(x.numel() // length,)](
            x.contiguous(), out, length, chunk, length <= chunk, num_warps=warps, **card(x.device).launch
        )

    return out


@triton.jit
def softmax_row(
    x: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    CHUNK: tl.constexpr,
    FITS: tl.constexpr,
    OVERLAP: tl.constexpr,
) -> None:
    take_turn(OVERLAP)
    lanes = tl.arange(0, CHUNK)
    row = tl.program_id(0).to(tl.int64) * length + lanes
    if FITS:
        # workers: `tl.max` and `tl.sum` reduce within each warp, then across the warps.
        scores = tl.load(x + row, lanes < length, -float("inf")).to(tl.float32)
        weights = tl.exp(scores - tl.maximum(tl.max(scores), LOWEST))
        tl.store(out + row, weights * (1 / tl.maximum(tl.sum(weights), 1.0)), lanes < length)

    else:  # one pass for the maximum and the sum, and a second for the weights
        top, total = tl.full((), LOWEST, tl.float32), tl.zeros((), tl.float32)
        for start in range(0, length, CHUNK):
            scores = tl.load(x + row + start, start + lanes < length, -float("inf")).to(tl.float32)
            new_top = tl.maximum(top, tl.max(scores))
            total = total * tl.exp(top - new_top) + tl.sum(tl.exp(scores - new_top))
            top = new_top
        for start in range(0, length, CHUNK):
            scores = tl.load(x + row + start, start + lanes < length).to(tl.float32)
            weights = tl.exp(scores - top) * (1 / tl.maximum(total, 1.0))
            tl.store(out + row + start, weights, start + lanes < length)
