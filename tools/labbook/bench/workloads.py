"""Inputs for softmax and attention, with the means to check and to time a call on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchdata.table import Record
from labbook.bench.device import Device
from labbook.bench.timing import Trial
from labbook.kernels import attention, reference, softmax
from labbook.kernels.arguments import Array
from labbook.kernels.cache import hide

CHECKED_QUERIES = 8


def relative_error(result: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.abs(result - expected).max() / np.abs(expected).max())


def attention_error(device: Device, q: Array, k: Array, v: Array, mask: Array | None) -> Any:
    """A function that gives a result's error against float64, on the last KV head and a few queries."""
    group = len(q) // len(k)
    some = np.unique(np.linspace(0, q.shape[1] - 1, CHECKED_QUERIES, dtype=int)).tolist()
    inputs = q[-group:, some], k[-1:], v[-1:], *([] if mask is None else [mask[some]])
    expected = reference.attention(*map(device.get, inputs))
    return lambda result: relative_error(device.get(result[-group:, some]), expected)


def causal(queries: int, depth: int) -> NDArray[np.float32]:
    return hide(np.tri(queries, depth + queries, depth, dtype=bool))


def as_settings(switches: Record) -> Record:
    """Switches as a table shows them: flags as 1 and 0, and a choice left to the kernel as `auto`."""
    return {name: "auto" if value is None else int(value) for name, value in switches.items()}


@dataclass
class Attention:
    """Random queries against keys and values that come from memory."""

    device: Device
    kv_heads: int
    group: int
    d: int
    kv: int
    bias: NDArray[Any] | None = None  # the mask, which also says how many queries there are

    def __post_init__(self) -> None:
        shape = self.kv_heads * self.group, 1 if self.bias is None else len(self.bias), self.d
        self.q = self.device.put(np.random.default_rng(0).normal(size=shape).astype(np.float16))
        self.mask = None if self.bias is None else self.device.put(self.bias)

    @property
    def settings(self) -> Record:
        sizes = {"kv_heads": self.kv_heads, "group": self.group, "d": self.d, "kv": self.kv}
        return sizes | {"queries": self.q.shape[1], "data": "memory"}

    @property
    def details(self) -> Record:
        return {"info_kv_bytes": 2 * self.kv_heads * self.kv * self.d * 2}

    def draw(self, dtype: str = "float16") -> tuple[Array, Array]:
        k, v = self.device.fresh(2, self.kv_heads, self.kv, self.d, dtype=dtype)
        return k, v

    @cached_property
    def error(self) -> Any:
        return attention_error(self.device, self.q, *self.draw(), self.mask)

    def trial(self, labels: Record | None = None, **switches: Any) -> Trial:
        def call(k: Array, v: Array) -> Array:
            return attention(self.q, k, v, self.mask, **switches)

        settings = (labels or {}) | self.settings | as_settings(switches)
        return Trial(settings, call, self.draw, self.error, self.details)


@dataclass
class Softmax:
    """Rows of scores. They come from cache, as they do after the product that made them."""

    device: Device
    rows: int
    length: int

    def __post_init__(self) -> None:
        scores = 3 * np.random.default_rng(0).standard_normal((self.rows, self.length), np.float32)
        self.x, self.expected = self.device.put(scores), reference.softmax(scores)
        self.settings = {"rows": self.rows, "length": self.length, "data": "cache"}

    def draw(self) -> tuple[Array]:
        return (self.x,)

    def error(self, result: Array) -> float:
        return relative_error(self.device.get(result), self.expected)

    def trial(self, labels: Record | None = None, **switches: Any) -> Trial:
        settings = (labels or {}) | self.settings | as_settings(switches)
        return Trial(settings, lambda x: softmax(x, **switches), self.draw, self.error)
