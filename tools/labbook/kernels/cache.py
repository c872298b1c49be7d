"""A KV cache for several sequences, which builds the masks that keep them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchdata import InputError
from labbook.kernels.arguments import Array, as_count, check_attention, check_type, device_of
from labbook.kernels.dispatch import attention


@dataclass(frozen=True)
class Lookup:
    """What some of a call's tokens attend to: the cells in use, and their mask."""

    tokens: list[int]
    k: Array
    v: Array
    mask: Array


class KVCache:
    """The keys and values of one layer, for so many `sequences`.

    A unified cache is one stream of `cells`, filled in the order in which tokens arrive. Otherwise
    each sequence has a stream of that length to itself. The cache takes its shape and its device
    from the first keys that it is given.
    """

    def __init__(self, cells: int, sequences: int = 1, *, unified: bool = True) -> None:
        as_count("cells", cells)
        as_count("sequences", sequences)
        self.stream_of = np.zeros(sequences, int) if unified else np.arange(sequences)
        self.used = np.zeros(1 if unified else sequences, int)
        self.belongs = np.zeros((sequences, cells), bool)  # to a sequence, in that sequence's stream
        self.stored: Array = None  # (K or V, streams, kv_heads, cells, d)

    def attend(self, sequences: Sequence[int], q: Array, k: Array, v: Array, **switches: Any) -> Array:
        """Decode one call: store its tokens, and return their attention. `sequences` has one per token."""
        device_of(q=q, k=k, v=v)
        check_attention(q, k, v, None)
        if q.shape[1] != len(sequences):
            raise InputError(f"q has {q.shape[1]} queries for {len(sequences)} tokens in sequences.")
        before = self.used.copy(), self.belongs.copy()
        out = _on_device_of(q, np.empty(q.shape, np.float32))
        try:
            for found in self.append(sequences, k, v):
                out[:, found.tokens] = attention(q[:, found.tokens], found.k, found.v, found.mask, **switches)
        except InputError:  # a refused call leaves the cache as it was
            self.used, self.belongs = before
            raise
        return out

    def append(self, sequences: Sequence[int], k: Array, v: Array) -> list[Lookup]:
        """Store a call's keys and values, (kv_heads, tokens, d). Returns a lookup for each stream."""
        owners = self._checked(sequences, k, v)
        lookups = []
        for stream in np.unique(self.stream_of[owners]):
            tokens = np.flatnonzero(self.stream_of[owners] == stream).tolist()
            start, stop = int(self.used[stream]), int(self.used[stream]) + len(tokens)
            keys, values = self.stored[:, stream, :, :stop]
            keys[:, start:], values[:, start:] = k[:, tokens], v[:, tokens]
            cells = np.arange(start, stop)
            self.used[stream], self.belongs[owners[tokens], cells] = stop, True
            # A token sees its own sequence's cells, up to its own.
            visible = self.belongs[owners[tokens], :stop] & (np.arange(stop) <= cells[:, None])
            lookups.append(Lookup(tokens, keys, values, _on_device_of(k, hide(visible))))
        return lookups

    def share_prompt(self) -> None:
        """Start all sequences with what sequence 0 holds. A unified cache need not copy it."""
        if self.stored is None or self.belongs[1:].any():
            raise InputError("To share a prompt, sequence 0 must hold it and the others be empty.")
        self.belongs[:], self.used[:] = self.belongs[0], self.used[0]
        self.stored[:, 1:] = self.stored[:, :1]

    def _checked(self, sequences: Sequence[int], k: Array, v: Array) -> NDArray[np.intp]:
        device_of(k=k, v=v, **({} if self.stored is None else {"cache": self.stored}))
        count, cells = self.belongs.shape
        if not set(sequences) <= set(range(count)):
            raise InputError(f"sequences must be numbers from 0 to {count - 1}.")
        like = k if self.stored is None else self.stored[0, 0]
        wanted = (len(like), len(sequences), like.shape[-1])
        for name, array in [("k", k), ("v", v)]:
            check_type(name, array, ("float16",))
            if tuple(array.shape) != wanted:
                raise InputError(
                    f"{name} must be (kv_heads, tokens, d) = {wanted}, not {tuple(array.shape)}."
                )
        owners = np.array(sequences, np.intp)
        needed = self.used + np.bincount(self.stream_of[owners], minlength=len(self.used))
        if needed.max() > cells:
            raise InputError(f"The cache is full: this call needs {needed.max()} cells, and it has {cells}.")
        if self.stored is None:
            shape = 2, len(self.used), wanted[0], cells, wanted[2]
            self.stored = _on_device_of(k, np.zeros(shape, np.float16))
        return owners


def hide(visible: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The mask that hides all but these cells."""
    return np.where(visible, np.float32(0), np.float32(-np.inf))


def _on_device_of(model: Array, array: NDArray[Any]) -> Array:
    if isinstance(model, np.ndarray):
        return array
    import torch

    return torch.from_numpy(array).to(model.device)
