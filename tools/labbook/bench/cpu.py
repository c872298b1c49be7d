"""Timing on the CPU."""

import math
import platform
import sys
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from benchdata import InputError
from labbook.bench.device import Device, GetInputs, Stopwatch, traced_peak
from labbook.kernels.arguments import Array
from labbook.kernels.cpu.multiplying import FLOP_PER_STEP, multiply
from labbook.kernels.cpu.reading import read
from labbook.kernels.cpu.vectors import FEATURES
from labbook.machine import processor

SAMPLE_SECONDS = 0.004
STALL_SECONDS = 0.001  # an empty call takes microseconds, unless a thread has to wait for a core
CACHE_LINE_BYTES = 64
MULTIPLY_STEPS = 2**20  # about two milliseconds
SPIN_SECONDS = 0.02  # idle threads of one library keep a core busy for a while, at the cost of the other


class Cpu(Device):
    pool_bytes = 2**29
    tolerance = 1e-4
    packages = ("numba",)

    def __init__(self, times_torch: bool = False) -> None:
        super().__init__()
        self.times_torch = times_torch
        if times_torch:
            # Loaded after Numba's threads, PyTorch mixes two OpenMPs and is several times slower.
            if "torch" not in sys.modules and "numba.np.ufunc.omppool" in sys.modules:
                raise InputError("Time the peers in a fresh process, or import torch before any kernel runs.")
            import torch

            torch.set_num_threads(numba.get_num_threads())
        self.cores = numba.get_num_threads()
        self.settings = {"device": f"{processor()} ({_instruction_set()})", "threads": self.cores}

    def is_held_up(self) -> bool:
        """Call an empty kernel on all threads for as long as a sample takes, and see whether it stalls."""
        nothing = np.empty(0, np.uint16)
        read(nothing, self.cores, 1, 0)  # the first call compiles it
        moments = [time.perf_counter()]
        while moments[-1] - moments[0] < SAMPLE_SECONDS:
            read(nothing, self.cores, 1, 0)
            moments.append(time.perf_counter())
        return bool(np.diff(moments).max() > STALL_SECONDS)

    def tile(self, array: NDArray[Any], copies: int) -> Array:
        size = array.nbytes * copies
        memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
        start = -memory.ctypes.data % CACHE_LINE_BYTES  # the pool begins on a cache line
        pool = memory[start : start + size].view(array.dtype)
        pool.reshape(copies, -1)[:] = array
        return pool

    def put(self, array: NDArray[Any]) -> Array:
        return array

    def get(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def stopwatch(self, call: Callable[..., Any], get_inputs: GetInputs) -> Stopwatch:
        def sample(calls: int) -> float:
            if self.times_torch:
                time.sleep(SPIN_SECONDS)
                call(*get_inputs())  # wakes this contender's threads
            all_inputs = [get_inputs() for _ in range(calls)]
            started = time.perf_counter()
            for inputs in all_inputs:
                call(*inputs)
            return (time.perf_counter() - started) / calls

        calls = math.ceil(SAMPLE_SECONDS / sample(1))
        return lambda: sample(calls)

    def peak_bytes(self, call: Callable[[], Any]) -> int:
        return traced_peak(call)

    def read_kernels(self) -> dict[str, Callable[[Array], Array]]:
        def kernel(streams: int, ahead: int) -> Callable[[Array], Array]:
            return lambda array: read(array.reshape(-1).view(np.uint16), self.cores, streams, ahead)

        # Prefetching slows one processor down and speeds another up, so try both.
        return {
            "read only": kernel(streams=1, ahead=0),
            "read ahead": kernel(streams=1, ahead=8192),
            "read ahead, 4 streams": kernel(streams=4, ahead=2048),
        }

    def multiply_kernel(self) -> tuple[Callable[[], Array], int]:
        return lambda: multiply(self.cores, MULTIPLY_STEPS, 1), self.cores * MULTIPLY_STEPS * FLOP_PER_STEP


def _instruction_set() -> str:
    if "avx512f" in FEATURES:
        return "AVX-512"
    if "avx2" in FEATURES:
        return "AVX2"
    return platform.machine()
