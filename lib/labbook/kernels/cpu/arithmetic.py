"""What the kernels share: an exponential, a matrix product, and scratch space in whole vectors."""

import math

import numpy as np

from labbook.kernels.cpu.compiling import Floats, Halves, compiled
from labbook.kernels.cpu.vectors import (
    LANES,
    Vector,
    fma,
    load,
    maximum,
    prefetch,
    shift_into_exponent,
    store,
)

Quad = tuple[Vector, Vector, Vector, Vector]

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


@compiled
def load4(array: Floats | Halves, row: int, column: int) -> Quad:
    """A vector from each of four rows. Past the last row, that one is repeated."""
    last = len(array) - 1
    return (
        load(array, row, column),
        load(array, min(row + 1, last), column),
        load(array, min(row + 2, last), column),
        load(array, min(row + 3, last), column),
    )


@compiled
def fma4(a: Quad, b: Vector, sums: Quad) -> Quad:
    return fma(a[0], b, sums[0]), fma(a[1], b, sums[1]), fma(a[2], b, sums[2]), fma(a[3], b, sums[3])


@compiled
def multiply_add(out: Floats, a: Floats, b: Floats | Halves, ahead: int) -> None:
    """out += a @ b, where a has a multiple of 4 rows and b a whole number of vectors in each.

    Four rows by two vectors stay in registers, so six loads feed eight multiplications. Meanwhile
    the rows of b that lie `ahead` are fetched from memory.
    """
    for row in range(0, len(a), 4):
        for left in range(0, b.shape[1], 2 * LANES):
            right = min(left + LANES, b.shape[1] - LANES)  # an odd last vector is done twice
            lefts, rights = load4(out, row, left), load4(out, row, right)
            for i in range(len(b)):
                if ahead:
                    prefetch(b, i + ahead, left)
                factors = a[row, i], a[row + 1, i], a[row + 2, i], a[row + 3, i]
                lefts = fma4(factors, load(b, i, left), lefts)
                rights = fma4(factors, load(b, i, right), rights)
            for i in range(4):
                store(out, row + i, left, lefts[i])
                store(out, row + i, right, rights[i])


@compiled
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
        for column in range(block.shape[1]):
            spare[row, column] = block[row, column]
    return spare[: len(block)]
