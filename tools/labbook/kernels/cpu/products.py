"""The two matrix products. Each keeps a block of sums in the registers."""

from labbook.kernels.cpu.compiling import Floats, Halves, compiled
from labbook.kernels.cpu.vectors import LANES, Vector, fma, load, prefetch, splat, store, store_totals

Quad = tuple[Vector, Vector, Vector, Vector]
QUADS = LANES // 4  # of sums that fit in the registers; AVX-512 has twice as many as AVX2
CACHE_LINE = 32  # float16s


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
            s0, s1 = load4(out, row, c0), load4(out, row, c1)
            s2, s3 = load4(out, row, c2), load4(out, row, c3)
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


@compiled
def dot_products(scores: Floats, queries: Floats, keys: Halves, ahead: int) -> None:
    """scores = queries @ keys.T, for four positions at a time, while the keys `ahead` are fetched."""
    zeros = splat(0), splat(0), splat(0), splat(0)
    for head in range(0, len(queries), QUADS):
        for position in range(0, len(keys), 4):
            a = b = c = d = zeros
            for i in range(0, queries.shape[1], LANES):
                four = load4(keys, position, i)
                prefetch(keys, position + ahead + head % 4, QUADS * i)
                a, b = fma4(four, load(queries, head, i), a), fma4(four, load(queries, head + 1, i), b)
                if QUADS == 4:
                    prefetch(keys, position + ahead, 4 * i + CACHE_LINE)
                    c = fma4(four, load(queries, head + 2, i), c)
                    d = fma4(four, load(queries, head + 3, i), d)
            store_totals(scores, head, position, *a)
            store_totals(scores, head + 1, position, *b)
            if QUADS == 4:
                store_totals(scores, head + 2, position, *c)
                store_totals(scores, head + 3, position, *d)
