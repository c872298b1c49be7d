"""Timing on the CPU."""

import math
import platform
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from benchdata import InputError
from labbook.bench.device import Device, Draw
from labbook.kernels.arguments import Array
from labbook.kernels.cpu.reading import read
from labbook.kernels.cpu.vectors import FEATURES
from labbook.machine import processor

SAMPLE_SECONDS = 0.004
SPIN_SECONDS = 0.02  # idle threads of one library keep a core busy for a while, at the cost of the other


class Cpu(Device):
    pool_bytes = 2**29
    tolerance = 1e-4
    packages = ("numba",)

    def __init__(self, has_peer: bool = False) -> None:
        super().__init__()
        self.has_peer = has_peer
        if has_peer:  # loaded after Numba's threads, PyTorch mixes two OpenMPs and is several times slower
            if "torch" not in sys.modules and "numba.np.ufunc.omppool" in sys.modules:
                raise InputError("Time the peers in a fresh process, or import torch before any kernel runs.")
            import torch

            torch.set_num_threads(numba.get_num_threads())
        widest = [name for flag, name in [("avx512f", "AVX-512"), ("avx2", "AVX2")] if flag in FEATURES]
        instructions = widest[0] if widest else platform.machine()
        self.cores = numba.get_num_threads()
        self.settings = {"device": f"{processor()} ({instructions})", "threads": self.cores}

    def repeated(self, array: NDArray[Any], copies: int) -> Array:
        room = np.empty(array.nbytes * copies + 64, np.uint8)
        pool = room[-room.ctypes.data % 64 :][: len(room) - 64].view(array.dtype)  # on a cache line
        pool.reshape(copies, -1)[:] = array
        return pool

    def put(self, array: NDArray[Any]) -> Array:
        return array

    def get(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def stopwatch(self, call: Callable[..., Any], draw: Draw) -> Callable[[], float]:
        def sample(calls: int) -> float:
            if self.has_peer:
                time.sleep(SPIN_SECONDS)
                call(*draw())  # wakes this contender's threads
            drawn = [draw() for _ in range(calls)]
            started = time.perf_counter()
            for inputs in drawn:
                call(*inputs)
            return (time.perf_counter() - started) / calls

        calls = math.ceil(SAMPLE_SECONDS / sample(1))
        return lambda: sample(calls)

    def peak_bytes(self, call: Callable[[], Any]) -> int:
        """Covers NumPy and Numba, but not torch."""
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def readers(self) -> dict[str, Callable[[Array], Array]]:
        """Prefetching slows one processor down and speeds another up."""

        def form(streams: int, ahead: int) -> Callable[[Array], Array]:
            return lambda array: read(array.reshape(-1).view(np.uint16), self.cores, streams, ahead)

        return {"read only": form(1, 0), "read ahead": form(1, 8192), "read ahead, 4 streams": form(4, 2048)}
