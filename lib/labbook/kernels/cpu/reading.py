"""A kernel that only reads. No attention over the same numbers can be faster."""

import numpy as np
from numba import intp, prange, uint16

from labbook.kernels.cpu.compiling import Floats, Halves, given, kernel
from labbook.kernels.cpu.vectors import LANES, lane_sum, load, splat


@kernel(given(uint16, 1), intp, parallel=True)
def read(numbers: Halves, threads: int) -> Floats:
    """Each thread's sum of its share. The last few numbers, which fill no vectors, are left out.

    One plain stream to a thread is the fastest form that we found: prefetching slows it down.
    """
    length = len(numbers) // (threads * 2 * LANES) * 2 * LANES
    sums = np.empty(threads, np.float32)
    for thread in prange(threads):
        even = odd = splat(0)
        for i in range(np.intp(thread) * length, (np.intp(thread) + 1) * length, 2 * LANES):
            even, odd = even + load(numbers, i), odd + load(numbers, i + LANES)
        sums[thread] = lane_sum(even + odd)
    return sums
