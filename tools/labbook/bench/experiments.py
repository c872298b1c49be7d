"""The experiments that flip one switch. Each yields races; its keywords are its sizes."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from labbook.bench.device import Device
from labbook.bench.timing import Trial
from labbook.bench.workloads import Attention, Softmax, causal
from labbook.kernels import Schedule
from labbook.kernels.cache import hide

Races = Iterator[list[Trial]]
Sizes = Sequence[int]


def softmax(
    device: Device,
    rows: Sizes = (1, 32),
    length: Sizes = (256, 1024, 4096, 16384, 65536, 262144),
    workers: Sizes = (1, 2, 8),
) -> Races:
    """#3710: workers against row length."""
    for sizes in product(rows, length):
        work = Softmax(device, *sizes)
        yield [work.trial(workers=count) for count in workers]


def update_interval(
    device: Device, update_every: Sizes = (1, 4, 16, 32, 64, 128, 256), kv: Sizes = (4096,), d: int = 128
) -> Races:
    """#19025: speed and error against the update interval. Rising scores rescale at every update."""
    for positions in kv:
        ramp = np.linspace(-16, 0, positions, dtype=np.float32)[None]
        for scores, bias in [("random", None), ("rising", ramp)]:
            work = Attention(device, 8, 4, d, positions, bias)
            yield [work.trial({"scores": scores}, update_every=step) for step in update_every]


def leftovers(device: Device, short_kv: Sizes = (205, 255, 1023, 4095), d: int = 128) -> Races:
    """#19025, untried: one update for all the leftover positions, or one for each."""
    for positions in short_kv:
        work = Attention(device, 8, 4, d, positions)
        yield [work.trial(delay_leftovers=delay) for delay in (False, True)]


def rows(
    device: Device, tile: Sizes = (1, 2, 4, 8, 16, 64), queries: int = 64, depth: int = 1024, d: int = 128
) -> Races:
    """#19025, untried: several queries of a prompt at once."""
    work = Attention(device, 8, 4, d, depth + queries, causal(queries, depth))
    yield [work.trial(tile=size) for size in tile]


def split_k(
    device: Device, kv: Sizes = (4096, 8192, 16384), d: Sizes = (64, 128), kv_heads: int = 8, group: int = 4
) -> Races:
    """#12627: the posted shapes, whole, in the post's 11 pieces, and by our rule."""
    for size, positions in product(d, kv):
        work = Attention(device, kv_heads, group, size, positions)
        yield [work.trial(splits=splits) for splits in (1, 11, None)]


def pieces(
    device: Device, splits: Sizes = (1, 2, 3, 4, 8, 16, 64), kv_heads: Sizes = (1, 8), kv: Sizes = (16384,)
) -> Races:
    """#12627: time against the number of pieces, with few jobs and with many."""
    for heads, positions in product(kv_heads, kv):
        work = Attention(device, heads, 4, 128, positions)
        yield [work.trial(splits=count) for count in splits]


def vector_kernel(
    device: Device, npl: Sizes = (1, 2, 3, 4, 6, 8, 16), npp: Sizes = (512,), tile: int = 8
) -> Races:
    """#13496: a generation step on a unified cache, by either kernel, with Qwen 2.5 7B's heads."""
    for pp, shared, sequences in product(npp, (False, True), npl):
        schedule = Schedule(pp, 1, sequences, shared)
        (step,) = schedule.calls("generation")
        work = Attention(device, 4, 7, 128, step.stop, hide(schedule.visible(step)))
        labels = {"pp": pp, "B": sequences, "pp_shared": int(shared)}
        variants = [*product((1, tile), (False, True)), (None, True)]
        yield [work.trial(labels, tile=size, skip_masked=skip) for size, skip in variants]
