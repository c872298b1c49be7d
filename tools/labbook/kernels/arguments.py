"""Check the kernels' arguments, so that compiled code never reads outside an array."""

from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from benchdata import InputError

Array: TypeAlias = Any  # a NumPy array, or a CUDA tensor

FLOATS = ("float16", "float32", "float64")
HEXAGON_VECTOR = 32  # floats; #19025 calls what lies past the last whole one the leftovers


@dataclass(frozen=True)
class Switches:
    """How attention does its work. None leaves the choice to the device's rule."""

    update_every: int | None
    splits: int | None
    skip_masked: bool
    tile: int | None
    delay_leftovers: bool

    def __post_init__(self) -> None:
        for name in ("update_every", "splits", "tile"):
            object.__setattr__(self, name, as_count(name, getattr(self, name)))
        for name in ("skip_masked", "delay_leftovers"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")

    def leftovers(self, positions: int) -> int:
        """How many positions at the end get an update each."""
        return 0 if self.delay_leftovers else positions % HEXAGON_VECTOR


def as_count(name: str, given: object) -> int | None:
    if given is None:
        return None
    if not isinstance(given, Integral) or isinstance(given, bool) or int(given) < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {given!r}.")
    return int(given)


def device_of(**arrays: Array) -> str:
    """`cpu` for NumPy arrays, `gpu` for tensors on one CUDA device."""
    places = {}
    for name, array in arrays.items():
        if isinstance(array, np.ndarray):
            places[name] = "cpu"
        elif getattr(array, "is_cuda", False):
            places[name] = str(array.device)
        elif array is not None or name != "mask":
            raise InputError(f"{name} must be a NumPy array or a CUDA tensor, not {type(array).__name__}.")
    if len(set(places.values())) > 1:
        found = ", ".join(f"{name} on {place}" for name, place in places.items())
        raise InputError(f"The arrays must be on one device; found {found}.")
    return "cpu" if "cpu" in places.values() else "gpu"


def check_type(name: str, array: Array, allowed: tuple[str, ...] = FLOATS) -> None:
    if _name(array.dtype) not in allowed:
        raise InputError(f"{name} must be {' or '.join(allowed)}, not {_name(array.dtype)}.")


@cache  # NumPy takes microseconds to spell one
def _name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def check_attention(q: Array, k: Array, v: Array, mask: Array | None) -> None:
    """The shapes must fit together."""
    if q.ndim != 3 or not q.shape[0] or not q.shape[2]:
        raise InputError(f"q must have the shape (heads, queries, d), not {tuple(q.shape)}.")
    heads, queries, d = q.shape
    if k.ndim != 3 or k.shape[2] != d:
        raise InputError(f"k must have the shape (kv_heads, positions, {d}), not {tuple(k.shape)}.")
    if v.shape != k.shape:
        raise InputError(f"v must have the shape of k, {tuple(k.shape)}, not {tuple(v.shape)}.")
    if not k.shape[0] or heads % k.shape[0]:
        raise InputError(f"The {heads} heads of q must be a multiple of the {k.shape[0]} KV heads of k.")
    if mask is not None and tuple(mask.shape) != (queries, k.shape[1]):
        wanted = f"(queries, positions) = {queries, k.shape[1]}"
        raise InputError(f"mask must have the shape {wanted}, not {tuple(mask.shape)}.")
