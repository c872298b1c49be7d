"""How the CPU kernels are compiled and kept on disk."""

import hashlib
import os
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeAlias

import numba
from numba import types
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]  # float32
Halves: TypeAlias = NDArray[Any]  # float16, as uint16: Numba has no float16 arrays
Integers: TypeAlias = NDArray[Any]

SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
DIGEST = hashlib.sha256(SOURCES).hexdigest()[:8]
FIRST_PROCESS = os.getpid()
ONE_AT_A_TIME = threading.Lock()  # Numba's fallback thread pool aborts if two callers enter it

# For what a kernel calls. It is compiled into the kernel, and cached with it.
compiled: Callable[..., Any] = numba.njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


def kernel(*arguments: Any) -> Callable[..., Callable[..., Any]]:
    """For what Python calls. It is compiled at its first call, for these types and no others."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @cache
        def compile_once(threaded: bool) -> Any:
            # On disk, Numba tells neither options apart nor edits to other files. A new name covers both.
            function.__qualname__ = f"{function.__name__}_{DIGEST}_{threaded}"
            jit = numba.njit(arguments, parallel=threaded, nogil=True, cache=True, error_model="numpy")
            return jit(function)

        @wraps(function)
        def call(*values: Any) -> Any:
            if os.getpid() != FIRST_PROCESS:  # threads do not survive a fork, and OpenMP's cannot restart
                return compile_once(False)(*values)
            with ONE_AT_A_TIME:
                return compile_once(True)(*values)

        return call

    return decorate


def given(kind: Any, axes: int, layout: str = "C") -> Any:
    """The type of an array that is only read. Layout `A` takes any strides, without a copy."""
    return types.Array(kind, axes, layout, readonly=True)
