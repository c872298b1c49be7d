"""Cut the cache into blocks, and find out what the mask does to each."""

from functools import lru_cache

import numpy as np
from numba import float32, intp, prange

from labbook.kernels.cpu.compiling import Floats, Integers, given, kernel

# A block's flags. Those of a tile are the union of its queries' flags.
SEEN = 1  # the mask leaves something visible
MASKED = 2  # the mask is not all zero, so it has to be added


@lru_cache(maxsize=1)  # every layer of a step asks for the same
def block_edges(positions: int, update_every: int, leftovers: int) -> Integers:
    """Where each block starts, and where the last one ends."""
    # leftovers: each is a block of its own, with a whole update for one score.
    whole = positions - leftovers
    return np.concatenate([np.arange(0, whole, update_every), np.arange(whole, positions + 1)])


@kernel(given(float32, 2), given(intp, 1))
def flag_blocks(mask: Floats, edges: Integers) -> Integers:
    """The flags of each query and block."""
    blocks = len(edges) - 1
    flags = np.empty((len(mask), blocks), np.uint8)
    for job in prange(len(mask) * blocks):
        query, block = divmod(np.intp(job), blocks)

        # skip_masked: one look at the mask serves all heads.
        cells = mask[query, edges[block] : edges[block + 1]]
        seen = masked = 0
        for i in range(len(cells)):
            seen += cells[i] != -np.inf
            masked += cells[i] != 0
        flags[query, block] = SEEN * (seen > 0) + MASKED * (masked > 0)

    return flags
