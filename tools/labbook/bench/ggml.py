"""Time our attention against llama.cpp's own CPU flash attention, as its test-backend-ops measures it."""

import math
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchdata import InputError
from benchdata.reading import parse
from labbook.bench.device import Device
from labbook.bench.timing import Trial, TrialGroups
from labbook.bench.workloads import Attention, Sizes
from labbook.errors import RunError
from labbook.llamacpp.building.builds import build
from labbook.llamacpp.building.sources import find_source
from labbook.llamacpp.building.toolchain import find_toolchain
from labbook.llamacpp.commands import Command
from labbook.llamacpp.processes import open_launcher
from labbook.llamacpp.replays import distributions

DISTRIBUTION = "0.3.38"  # of llama-cpp-python
# The cases that #12627 added to test-backend-ops.
KV_HEADS = 8
GROUP = 4
LENGTHS = (4096, 8192, 16384)
HEAD_SIZES = (64, 128)


def against_ggml(device: Device, kv: Sizes = LENGTHS, d: Sizes = HEAD_SIZES) -> TrialGroups:
    """Ours against llama.cpp's CPU flash attention, which this downloads and builds. CPU only."""
    if "threads" not in device.settings:
        raise InputError("ggml is timed on the CPU only. Leave out --device.")
    if not set(d) <= set(HEAD_SIZES) or not set(kv) <= set(LENGTHS):
        raise InputError(f"test-backend-ops has cases for d in {HEAD_SIZES} and kv in {LENGTHS} only.")
    program = build_test_backend_ops()
    for head_size, positions in product(d, kv):
        # As test-backend-ops does: a mask of biases that hides nothing, and the same K and V for a second.
        bias = np.random.default_rng(0).uniform(-1, 1, (1, positions)).astype(np.float16)
        workload = Attention(device, KV_HEADS, GROUP, head_size, positions, bias)
        settings = workload.settings | {"data": "cache"}
        ours = replace(
            workload.trial(),
            settings=settings | {"contender": "labbook"},
            stopwatch=partial(_time_for_a_second, partial(workload.attend, *workload.get_inputs())),
        )
        theirs = Trial(
            settings | {"contender": "ggml"},
            details={"info_peer": distributions.describe(DISTRIBUTION)},
            stopwatch=partial(_time_one_launch, program, device.cores, head_size, positions),
        )
        yield [ours, theirs]


def build_test_backend_ops() -> Path:
    """Build the unchanged test-backend-ops for this processor."""
    toolchain = find_toolchain([])  # a missing compiler shows before the download
    source = find_source(distributions.fetch(DISTRIBUTION), "HEAD")
    return build(source, "test-backend-ops", toolchain).program


def _time_one_launch(program: Path, threads: int, d: int, kv: int) -> float:
    """Return the seconds per call of one case, which the program repeats for a second or more."""
    case = rf"hsk={d},hsv={d},nh={KV_HEADS},nr23=\[{GROUP},1\],kv={kv},nb=1,"
    words = [str(program), "perf", "-b", "CPU", "-o", "FLASH_ATTN_EXT", "-p", case]
    variables = {"TEST_ARG_HARDWARE_CONCURRENCY": str(2 * threads)}  # the program takes half of these
    with open_launcher() as launcher:
        outcome = launcher.launch(Command(words, variables))
    if outcome.failure:
        raise RunError(f"test-backend-ops {outcome.failure}:\n{outcome.last_lines()}")
    microseconds = parse(outcome.stdout.decode(), "test-backend-ops")["value"].item()
    return float(microseconds) / 1e6


def _time_for_a_second(call: Callable[[], object]) -> float:
    """Repeat a call for about a second, and return the seconds per call."""
    calls = math.ceil(1 / timeit.timeit(call, number=1))
    return timeit.timeit(call, number=calls) / calls
