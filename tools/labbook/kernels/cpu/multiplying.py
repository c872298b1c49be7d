"""A kernel that only multiplies and adds, in registers. It is the limit for attention's arithmetic."""

import numpy as np
from numba import float32, intp, prange

from labbook.kernels.cpu.compiling import Floats, compiled, kernel
from labbook.kernels.cpu.vectors import LANES, fma, lane_sum, splat

CHAINS = 10  # independent ones, so that no step waits for the one before it
FLOP_PER_STEP = 2 * CHAINS * LANES


@compiled
def run_chains(steps: int, factor: float) -> float:
    a, b, c, d, e = splat(-1), splat(-2), splat(-3), splat(-4), splat(-5)
    f, g, h, i, j = splat(1), splat(2), splat(3), splat(4), splat(5)
    x = splat(factor)
    for _ in range(steps):
        a, b, c, d, e = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x), fma(e, x, x)
        f, g, h, i, j = fma(f, x, x), fma(g, x, x), fma(h, x, x), fma(i, x, x), fma(j, x, x)
    return float(lane_sum(a + b + c + d + e + f + g + h + i + j))


@kernel(intp, intp, float32)
def multiply(threads: int, steps: int, factor: float) -> Floats:
    """Each thread's sum after so many steps. With a `factor` of 1, that counts its multiplications."""
    sums = np.empty(threads, np.float32)
    for thread in prange(threads):
        sums[thread] = run_chains(steps, factor)
    return sums
