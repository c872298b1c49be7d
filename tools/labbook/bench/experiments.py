"""The experiments that flip one switch of our kernels.

Each yields lists of trials to time in turn. `labbook bench` lists its docstring, and its keywords as options.
"""

from itertools import product

import numpy as np

from labbook.bench.device import Device
from labbook.bench.timing import TrialGroups
from labbook.bench.workloads import Attention, Sizes, Softmax, causal_mask, unified_cache_step
from labbook.kernels import Schedule


def softmax(
    device: Device,
    rows: Sizes = (1, 32),
    length: Sizes = (256, 1024, 4096, 16384, 65536, 262144),
    workers: Sizes = (1, 2, 8),
) -> TrialGroups:
    """#3710: workers against row length."""
    for row_count, row_length in product(rows, length):
        workload = Softmax(device, row_count, row_length)
        yield [workload.trial(workers=count) for count in workers]


def update_interval(
    device: Device, update_every: Sizes = (1, 4, 16, 32, 64, 128, 256), kv: Sizes = (4096,), d: int = 128
) -> TrialGroups:
    """#19025: speed and error against the update interval. Rising scores rescale at every update."""
    for positions in kv:
        ramp = np.linspace(-16, 0, positions, dtype=np.float32)[None]
        for scores, bias in [("random", None), ("rising", ramp)]:
            workload = Attention(device, kv_heads=8, group=4, d=d, kv=positions, bias=bias)
            yield [workload.trial({"scores": scores}, update_every=step) for step in update_every]


def leftovers(device: Device, short_kv: Sizes = (205, 255, 1023, 4095), d: int = 128) -> TrialGroups:
    """#19025, untried: one update for all the leftover positions, or one for each."""
    for positions in short_kv:
        workload = Attention(device, kv_heads=8, group=4, d=d, kv=positions)
        yield [workload.trial(delay_leftovers=delay) for delay in (False, True)]


def rows(
    device: Device, tile: Sizes = (1, 2, 4, 8, 16, 64), queries: int = 64, depth: int = 1024, d: int = 128
) -> TrialGroups:
    """#19025, untried: several queries of a prompt at once."""
    workload = Attention(
        device, kv_heads=8, group=4, d=d, kv=depth + queries, bias=causal_mask(queries, depth)
    )
    yield [workload.trial(tile=size) for size in tile]


def split_k(
    device: Device, kv: Sizes = (4096, 8192, 16384), d: Sizes = (64, 128), kv_heads: int = 8, group: int = 4
) -> TrialGroups:
    """#12627: the posted shapes, whole, in the post's 11 pieces, and by our rule."""
    for size, positions in product(d, kv):
        workload = Attention(device, kv_heads, group, size, positions)
        yield [workload.trial(splits=splits) for splits in (1, 11, None)]


def pieces(
    device: Device, splits: Sizes = (1, 2, 3, 4, 8, 16, 64), kv_heads: Sizes = (1, 8), kv: Sizes = (16384,)
) -> TrialGroups:
    """#12627: time against the number of pieces, with few jobs and with many."""
    for heads, positions in product(kv_heads, kv):
        workload = Attention(device, kv_heads=heads, group=4, d=128, kv=positions)
        yield [workload.trial(splits=count) for count in splits]


def vector_kernel(
    device: Device, npl: Sizes = (1, 2, 3, 4, 6, 8, 16), npp: Sizes = (512,), tile: int = 8
) -> TrialGroups:
    """#13496: a generation step on a unified cache, by either kernel, with Qwen 2.5 7B's heads."""
    for pp, shared, sequences in product(npp, (False, True), npl):
        workload = unified_cache_step(device, Schedule(pp, 1, sequences, shared))
        labels = {"pp": pp, "B": sequences, "pp_shared": int(shared)}
        variants = [*product((1, tile), (False, True)), (None, True)]
        yield [workload.trial(labels, tile=size, skip_masked=skip) for size, skip in variants]
