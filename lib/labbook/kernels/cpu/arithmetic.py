"""What the kernels share: an exponential, a matrix product, and scratch space in whole vectors."""

import math

import numpy as np
from numba.extending import register_jitable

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
QUADS = LANES // 4  # of sums that fit in the registers; AVX-512 has twice as many as AVX2
CACHE_LINE = 32  # float16s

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

    Four rows by QUADS vectors stay in registers, so that each load feeds several multiplications.
    Meanwhile the rows of b that lie `ahead` are fetched from memory.
    """
    for row in range(0, len(a), 4):
        for c0 in range(0, b.shape[1], QUADS * LANES):
            last = b.shape[1] - LANES  # where the vectors do not come out even, this one is done twice
            c1, c2, c3 = min(c0 + LANES, last), min(c0 + 2 * LANES, last), min(c0 + 3 * LANES, last)
            takes_four = QUADS == 4 and c2 > c1
            s0, s1, s2, s3 = (
                load4(out, row, c0),
                load4(out, row, c1),
                load4(out, row, c2),
                load4(out, row, c3),
            )
            for i in range(len(b)):
                factors = a[row, i], a[row + 1, i], a[row + 2, i], a[row + 3, i]
                s0, s1 = fma4(factors, load(b, i, c0), s0), fma4(factors, load(b, i, c1), s1)
                if takes_four:
                    s2, s3 = fma4(factors, load(b, i, c2), s2), fma4(factors, load(b, i, c3), s3)
                if ahead:
                    for column in range(0, QUADS * LANES, CACHE_LINE):
                        prefetch(b, i + ahead, c0 + column)
            for i in range(4):
                store(out, row + i, c0, s0[i])
                store(out, row + i, c1, s1[i])
                if takes_four:
                    store(out, row + i, c2, s2[i])
                    store(out, row + i, c3, s3[i])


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
