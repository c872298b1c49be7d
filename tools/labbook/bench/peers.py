"""Time our kernels, with their default switches, against PyTorch and against merely reading the data."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product

from benchdata import InputError
from labbook.bench.device import Device
from labbook.bench.timing import Trial, TrialGroups
from labbook.bench.workloads import Attention, Sizes, Softmax, causal_mask, unified_cache_step
from labbook.kernels import Schedule
from labbook.parameters import as_list

WORKS = ("generation", "long", "prompt", "unified", "softmax")
UNIFIED_DEPTH = 8192  # positions of each sequence in the work `unified`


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
) -> TrialGroups:
    """Ours against PyTorch and the read limit. Works: generation, long, prompt, unified, softmax."""
    works = as_list(work)
    if not works or not set(works) <= set(WORKS):
        raise InputError(f"work must be some of {', '.join(WORKS)}, not {work!r}.")
    if not find_spec("torch"):
        warnings.warn("PyTorch is not installed, so there is no peer: pip install torch", stacklevel=1)

    for name, lengths in [("generation", kv), ("long", [long_kv])]:
        if name in works:
            for head_size, positions in product(d, lengths):
                step = Attention(device, kv_heads, group, head_size, positions)
                yield _label(name, [_our_trial(step), *step.read_trials(), *_torch_trials(step)])
    if "prompt" in works:
        prompt = Attention(device, kv_heads, group, max(d), depth + queries, causal_mask(queries, depth))
        yield _label("prompt", [_our_trial(prompt), *_torch_trials(prompt)])
    if "unified" in works:
        yield _label("unified", _unified_trials(device, sequences))
    if "softmax" in works:
        for row_length in length:
            scores = Softmax(device, 32, row_length)
            yield _label("softmax", [scores.trial({"contender": "labbook"}), *_torch_trials(scores)])


def _label(work: str, trials: list[Trial]) -> list[Trial]:
    return [replace(trial, settings={"work": work} | trial.settings) for trial in trials]


def _unified_trials(device: Device, sequences: int) -> list[Trial]:
    step = unified_cache_step(device, Schedule(UNIFIED_DEPTH - 1, 1, sequences))
    trials = [_our_trial(step), *step.read_trials()]
    # PyTorch gets a cache for each sequence: as many numbers, and no mask.
    separate = Attention(device, step.kv_heads * sequences, step.group, step.d, UNIFIED_DEPTH)
    for trial in _torch_trials(separate, batch=sequences):
        trials.append(replace(trial, settings=trial.settings | step.settings))
    return trials


def _our_trial(workload: Attention) -> Trial:
    """Return the trial of our attention, with the memory that a call takes."""
    call = partial(workload.attend, *workload.get_inputs())
    call()  # compiling takes memory too
    peak = workload.device.peak_bytes(call)
    trial = workload.trial({"contender": "labbook"})
    return replace(trial, details=trial.details | {"info_peak_bytes": peak})


def _torch_trials(workload: Attention | Softmax, batch: int = 1) -> list[Trial]:
    if not find_spec("torch"):
        return []
    from labbook.bench import pytorch

    if isinstance(workload, Softmax):
        return [pytorch.softmax_trial(workload)]
    return list(pytorch.attention_trials(workload, batch))
