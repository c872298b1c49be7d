"""What an experiment needs from the CPU or a GPU."""

import math
import tracemalloc
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchdata.table import Record
from labbook.kernels.arguments import Array

GetInputs = Callable[[], tuple[Array, ...]]  # gives the inputs of one call
Stopwatch = Callable[[], float]  # takes one sample of the seconds per call
PERIOD = 64 * 16381  # numbers after which a pool repeats; whole cache lines, and no head's length


def traced_peak(call: Callable[[], Any]) -> int:
    """Return the most bytes that a call holds at once in NumPy or Numba. torch's are not seen."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class Device(ABC):
    """A CPU or a GPU: it holds arrays, and times calls."""

    pool_bytes: int  # many times its largest cache
    tolerance: float  # of the largest output
    settings: Record  # names the hardware
    cores: int  # threads, or SMs
    packages: tuple[str, ...]  # whose versions the measurements state
    # A library's attention that stores its scores, where there is one that uses the whole device.
    plain_attention: Callable[[Array, Array, Array], Array] | None = None

    def __init__(self) -> None:
        self.pools: dict[str, Array] = {}
        self.cursor = 0

    def uncached_random(self, *shape: int, dtype: str = "float16") -> Array:
        """Return random numbers that are in no cache: the same every time, from a large pool's next part."""
        size = math.prod(shape)
        if len(self.pools.get(dtype, ())) < size:
            period = np.random.default_rng(1).standard_normal(PERIOD, np.float32).astype(np.float16)
            pool_size = max(size, self.pool_bytes / np.dtype(dtype).itemsize)
            self.pools[dtype] = self.tile(period.astype(dtype), math.ceil(pool_size / PERIOD))
        pool = self.pools[dtype]
        start = self.cursor if self.cursor + size <= len(pool) else 0
        self.cursor = start + math.ceil(size / PERIOD) * PERIOD
        return pool[start : start + size].reshape(shape)

    def is_held_up(self) -> bool:
        """Tell whether other programs keep this device from our work just now. Only a CPU can tell."""
        return False

    @abstractmethod
    def tile(self, array: NDArray[Any], copies: int) -> Array:
        """Return an array on this device with so many copies of a flat array, one after another."""

    @abstractmethod
    def put(self, array: NDArray[Any]) -> Array:
        """Move a NumPy array to this device."""

    @abstractmethod
    def get(self, array: Array) -> NDArray[Any]:
        """Return an array of this device as a NumPy array."""

    @abstractmethod
    def stopwatch(self, call: Callable[..., Any], get_inputs: GetInputs) -> Stopwatch:
        """Warm up, and return a function that takes one sample of the seconds per call."""

    @abstractmethod
    def peak_bytes(self, call: Callable[[], Any]) -> int:
        """Return the most memory that a call holds at once, with its result."""

    @abstractmethod
    def read_kernels(self) -> dict[str, Callable[[Array], Array]]:
        """Return kernels that merely read a contiguous float16 array, by name. The fastest is the limit."""

    @abstractmethod
    def multiply_kernel(self) -> tuple[Callable[[], Array], int]:
        """Return a call that multiplies and adds as fast as this device can, and its number of operations."""
