"""What the kernels share: an exponential, and scratch space in whole vectors."""

import math

import numpy as np
from numba.extending import register_jitable

from labbook.kernels.cpu.compiling import Floats, Halves, compiled
from labbook.kernels.cpu.vectors import LANES, Vector, fma, maximum, shift_into_exponent

# A running maximum starts here and not at -inf, since -inf minus -inf is nan.
LOWEST = np.finfo(np.float32).min
ROUNDER = 1.5 * 2**23 + 127  # adding it rounds to a whole number, and adds the exponent's bias
TAYLOR = tuple(1 / math.factorial(power) for power in range(6, -1, -1))


@compiled
def exp(x: Vector) -> Vector:
    """exp(x) for x ≤ 0, as 2ⁿ × a polynomial in what is left. It is exactly 0 from -88 down."""
    x = maximum(-88, x)
    rounded = fma(x, 1 / math.log(2), ROUNDER)
    rest = fma(rounded - ROUNDER, -math.log(2), x)
    polynomial = fma(rest, TAYLOR[0], TAYLOR[1])
    for coefficient in TAYLOR[2:]:
        polynomial = fma(polynomial, rest, coefficient)
    return polynomial * shift_into_exponent(rounded)


@register_jitable
def round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@compiled
def scratch(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -np.intp(room.ctypes.data) % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


@compiled
def in_vectors(block: Halves, spare: Halves) -> Halves:
    """The block where it lies, if its rows can be loaded as vectors; else a padded copy in `spare`."""
    if block.shape[1] % LANES == 0 and block.strides[1] == block.itemsize:
        return block
    for row in range(len(block)):
        for column in range(spare.shape[1]):
            spare[row, column] = block[row, column] if column < block.shape[1] else 0
    return spare[: len(block)]
