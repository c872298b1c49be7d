"""Our kernels, with their default switches, against llama.cpp, PyTorch and merely reading."""

import math
import timeit
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np

from benchdata import InputError
from labbook.bench.device import Device
from labbook.bench.experiments import Races, Sizes
from labbook.bench.timing import Trial
from labbook.bench.workloads import Attention, Softmax, causal
from labbook.kernels import Schedule
from labbook.kernels.cache import hide
from labbook.llamacpp import distributions, ggml
from labbook.parameters import as_list

WORKS = ("generation", "long", "prompt", "unified", "softmax")


def against_ggml(device: Device, kv: Sizes = ggml.LENGTHS, d: Sizes = ggml.HEAD_SIZES) -> Races:
    """Ours against llama.cpp's CPU flash attention, which this downloads and builds. CPU only."""
    if "threads" not in device.settings:
        raise InputError("ggml is timed on the CPU only. Leave out --device.")
    cases = {sizes: ggml.case(*sizes) for sizes in product(d, kv)}
    program, source = ggml.program(device.cores), {"info_peer": distributions.in_words(ggml.DISTRIBUTION)}
    for (size, positions), case in cases.items():
        # As test-backend-ops does: a mask of biases that hides nothing, and the same K and V for a second.
        bias = np.random.default_rng(0).uniform(-1, 1, (1, positions)).astype(np.float16)
        trial = Attention(device, ggml.KV_HEADS, ggml.GROUP, size, positions, bias).trial()
        call, settings = partial(trial.call, *trial.draw()), trial.settings | {"data": "cache"}
        own, launch = partial(repeated, call), partial(ggml.seconds, program, case)
        yield [
            replace(trial, settings=settings | {"contender": "labbook"}, stopwatch=own),
            Trial(settings | {"contender": "ggml"}, details=source, stopwatch=launch),
        ]


def repeated(call: Callable[[], object]) -> float:
    calls = math.ceil(1 / timeit.timeit(call, number=1))
    return timeit.timeit(call, number=calls) / calls


def peers(
    device: Device,
    work: Sequence[str] = ("generation", "prompt"),
    kv: Sizes = (4096, 8192, 16384),
    d: Sizes = (64, 128),
    kv_heads: int = 8,
    group: int = 4,
    long_kv: int = 131072,
    queries: int = 512,
    depth: int = 4096,
    sequences: int = 8,
    length: Sizes = (1024, 2048, 4096, 8192, 16384, 32768),
) -> Races:
    """Ours against PyTorch and the read limit. Works: generation, long, prompt, unified, softmax."""
    works = as_list(work)
    if not works or not set(works) <= set(WORKS):
        raise InputError(f"work must be some of {', '.join(WORKS)}, not {work!r}.")
    if not find_spec("torch"):
        warnings.warn("PyTorch is not installed, so there is no peer: pip install torch", stacklevel=1)
    for name, lengths in [("generation", kv), ("long", [long_kv])]:
        for size, positions in product(d, lengths) if name in works else ():
            shape = Attention(device, kv_heads, group, size, positions)
            yield named(name, ours(shape), *limits(shape), *theirs(shape))
    if "prompt" in works:
        shape = Attention(device, kv_heads, group, max(d), depth + queries, causal(queries, depth))
        yield named("prompt", ours(shape), *theirs(shape))
    if "unified" in works:
        schedule = Schedule(8191, 1, sequences)
        (step,) = schedule.calls("generation")
        shape = Attention(device, 4, 7, 128, step.stop, hide(schedule.visible(step)))
        # The peer has a cache for each sequence: as many numbers, and no mask.
        apart = theirs(Attention(device, 4 * sequences, 7, 128, 8192), sequences)
        apart = (replace(trial, settings=trial.settings | shape.settings) for trial in apart)
        yield named("unified", ours(shape), *limits(shape), *apart)
    for size in length if "softmax" in works else ():
        scores = Softmax(device, 32, size)
        yield named("softmax", scores.trial({"contender": "labbook"}), *theirs(scores))


def named(work: str, *trials: Trial) -> list[Trial]:
    return [replace(trial, settings={"work": work} | trial.settings) for trial in trials]


def ours(shape: Attention) -> Trial:
    trial = shape.trial({"contender": "labbook"})
    inputs = trial.draw()
    trial.call(*inputs)  # compiling takes memory too
    peak = shape.device.peak_bytes(lambda: trial.call(*inputs))
    return replace(trial, details=trial.details | {"info_peak_bytes": peak})


def limits(shape: Attention) -> Iterator[Trial]:
    draw = partial(shape.device.fresh, 2, shape.kv_heads, shape.kv, shape.d)
    for name, read in shape.device.readers().items():
        yield Trial({"contender": name} | shape.settings, read, lambda: (draw(),), details=shape.details)


def theirs(work: Attention | Softmax, batch: int = 1) -> Iterator[Trial]:
    if find_spec("torch"):
        from labbook.bench import pytorch

        yield from [pytorch.softmax(work)] if isinstance(work, Softmax) else pytorch.attention(work, batch)
