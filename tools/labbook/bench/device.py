"""What an experiment needs from the CPU or a GPU."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchdata.table import Record
from labbook.kernels.arguments import Array

Draw = Callable[[], tuple[Array, ...]]  # gives the inputs of one call
PERIOD = 64 * 16381  # numbers after which a pool repeats; whole cache lines, and no head's length


class Device(ABC):
    pool_bytes: int  # many times its largest cache
    tolerance: float  # of the largest output
    settings: Record  # names the hardware
    cores: int  # threads, or SMs
    packages: tuple[str, ...]

    def __init__(self) -> None:
        self.pools: dict[str, Array] = {}
        self.cursor = 0

    def fresh(self, *shape: int, dtype: str = "float16") -> Array:
        """Random numbers that have to come from memory: the same every time, at the pool's next place."""
        size = math.prod(shape)
        if len(self.pools.get(dtype, ())) < size:
            period = np.random.default_rng(1).standard_normal(PERIOD, np.float32).astype(np.float16)
            copies = math.ceil(max(size, self.pool_bytes / np.dtype(dtype).itemsize) / PERIOD)
            self.pools[dtype] = self.repeated(period.astype(dtype), copies)
        start = self.cursor if self.cursor + size <= len(self.pools[dtype]) else 0
        self.cursor = start + math.ceil(size / PERIOD) * PERIOD
        return self.pools[dtype][start : start + size].reshape(shape)

    @abstractmethod
    def repeated(self, array: NDArray[Any], copies: int) -> Array: ...

    @abstractmethod
    def put(self, array: NDArray[Any]) -> Array: ...

    @abstractmethod
    def get(self, array: Array) -> NDArray[Any]: ...

    @abstractmethod
    def stopwatch(self, call: Callable[..., Any], draw: Draw) -> Callable[[], float]:
        """Warm up, and return a function that takes one sample of the seconds per call."""

    @abstractmethod
    def peak_bytes(self, call: Callable[[], Any]) -> int:
        """The most memory that a call holds at once, with its result."""

    @abstractmethod
    def readers(self) -> dict[str, Callable[[Array], Array]]:
        """Kernels that merely read a contiguous float16 array, by name. The fastest is the limit."""
