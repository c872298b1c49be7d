"""Inputs for softmax and attention, with the means to check and to time a call on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchdata.table import Record
from labbook.bench.device import Device
from labbook.bench.timing import MeasureError, Trial
from labbook.kernels import Schedule, attention, reference, softmax
from labbook.kernels.arguments import Array
from labbook.kernels.cache import hide

CHECKED_QUERIES = 8
Sizes = Sequence[int]


def relative_error(result: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.abs(result - expected).max() / np.abs(expected).max())


def attention_checker(device: Device, q: Array, k: Array, v: Array, mask: Array | None) -> MeasureError:
    """Return a function that gives a result's error against float64, on one KV head and a few queries."""
    group = len(q) // len(k)
    queries = np.unique(np.linspace(0, q.shape[1] - 1, CHECKED_QUERIES, dtype=int)).tolist()
    inputs = [q[-group:, queries], k[-1:], v[-1:]]
    if mask is not None:
        inputs.append(mask[queries])
    expected = reference.attention(*map(device.get, inputs))
    return lambda result: relative_error(device.get(result[-group:, queries]), expected)


def causal_mask(queries: int, depth: int) -> NDArray[np.float32]:
    """Return the mask of a prompt's queries that follow `depth` earlier positions."""
    return hide(np.tri(queries, depth + queries, depth, dtype=bool))


def as_settings(switches: Record) -> Record:
    """Spell switches as a table shows them: flags as 1 and 0, and a choice left to the kernel as `auto`."""
    return {name: "auto" if value is None else int(value) for name, value in switches.items()}


@dataclass
class Attention:
    """Random queries against keys and values that come from memory."""

    device: Device
    kv_heads: int
    group: int
    d: int
    kv: int
    bias: NDArray[Any] | None = None  # the mask
    queries: int = 1  # where no mask says how many there are

    def __post_init__(self) -> None:
        queries = self.queries if self.bias is None else len(self.bias)
        shape = (self.kv_heads * self.group, queries, self.d)
        self.q = self.device.put(np.random.default_rng(0).normal(size=shape).astype(np.float16))
        self.mask = None if self.bias is None else self.device.put(self.bias)

    @property
    def settings(self) -> Record:
        sizes = {"kv_heads": self.kv_heads, "group": self.group, "d": self.d, "kv": self.kv}
        return sizes | {"queries": self.q.shape[1], "data": "memory"}

    @property
    def details(self) -> Record:
        return {"info_kv_bytes": 2 * self.kv_heads * self.kv * self.d * 2}  # K and V, in float16

    def get_inputs(self, dtype: str = "float16") -> tuple[Array, Array]:
        k, v = self.device.uncached_random(2, self.kv_heads, self.kv, self.d, dtype=dtype)
        return k, v

    @cached_property
    def measure_error(self) -> MeasureError:
        return attention_checker(self.device, self.q, *self.get_inputs(), self.mask)

    def attend(self, k: Array, v: Array, **switches: Any) -> Array:
        return attention(self.q, k, v, self.mask, **switches)

    def trial(self, labels: Record | None = None, **switches: Any) -> Trial:
        """Return a trial of our attention with these switches. `labels` are further settings for its row."""
        settings = (labels or {}) | self.settings | as_settings(switches)
        call = partial(self.attend, **switches)
        return Trial(settings, call, self.get_inputs, self.measure_error, self.details)

    def read_trials(self) -> list[Trial]:
        """Return trials that only read K and V. No attention can be faster than the best of them."""

        def get_inputs() -> tuple[Array]:
            return (self.device.uncached_random(2, self.kv_heads, self.kv, self.d),)

        return [
            Trial({"contender": name} | self.settings, kernel, get_inputs, details=self.details)
            for name, kernel in self.device.read_kernels().items()
        ]


def unified_cache_step(device: Device, schedule: Schedule) -> Attention:
    """Return the one generation step of a schedule on a unified cache, with Qwen 2.5 7B's heads."""
    (step,) = schedule.calls("generation")
    return Attention(device, kv_heads=4, group=7, d=128, kv=step.stop, bias=hide(schedule.visible(step)))


@dataclass
class Softmax:
    """Rows of scores. They come from cache, as they do after the product that made them."""

    device: Device
    rows: int
    length: int

    def __post_init__(self) -> None:
        scores = 3 * np.random.default_rng(0).standard_normal((self.rows, self.length), np.float32)
        self.x = self.device.put(scores)
        self.expected = reference.softmax(scores)
        self.settings = {"rows": self.rows, "length": self.length, "data": "cache"}

    def get_inputs(self) -> tuple[Array]:
        return (self.x,)

    def measure_error(self, result: Array) -> float:
        return relative_error(self.device.get(result), self.expected)

    def trial(self, labels: Record | None = None, **switches: Any) -> Trial:
        """Return a trial of our softmax with these switches. `labels` are further settings for its row."""
        settings = (labels or {}) | self.settings | as_settings(switches)
        return Trial(settings, partial(softmax, **switches), self.get_inputs, self.measure_error)
