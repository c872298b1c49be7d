"""A kernel that only reads. In its fastest form, it is the limit for attention over the same numbers."""

import numpy as np
from numba import intp, prange, uint16

from labbook.kernels.cpu.compiling import Floats, Halves, compiled, given, kernel
from labbook.kernels.cpu.vectors import LANES, lane_sum, load, prefetch, splat


@compiled
def add_up(streams: Halves, ahead: int) -> float:
    even = odd = splat(0)
    for i in range(0, streams.shape[1], 2 * LANES):
        for stream in range(len(streams)):
            if ahead:
                prefetch(streams, stream, i + ahead)
            even, odd = even + load(streams, stream, i), odd + load(streams, stream, i + LANES)
    return float(lane_sum(even + odd))


@kernel(given(uint16, 1), intp, intp, intp)
def read(numbers: Halves, threads: int, streams: int, ahead: int) -> Floats:
    """Each thread's sum of its share, which it reads in so many streams, prefetching so far `ahead`.

    The last few numbers, which fill no vectors, are left out.
    """
    length = len(numbers) // (threads * streams * 2 * LANES) * 2 * LANES
    shares = numbers[: threads * streams * length].reshape(threads, streams, length)
    sums = np.empty(threads, np.float32)
    for thread in prange(threads):
        sums[thread] = add_up(shares[thread], ahead)
    return sums
