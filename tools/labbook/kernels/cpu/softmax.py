"""Softmax on the CPU, with several workers to a row."""

import numba
import numpy as np
from numba import float32, intp, prange

from labbook.kernels.arguments import Array
from labbook.kernels.cpu.arithmetic import LOWEST, exp
from labbook.kernels.cpu.compiling import Floats, compiled, given, kernel
from labbook.kernels.cpu.vectors import LANES, lane_max, lane_sum, load, maximum, splat, store

WORTH_A_THREAD = 16384  # scores; fewer are done before a second thread has woken


def softmax(x: Array, workers: int | None) -> Floats:
    if not x.size:
        return np.zeros(x.shape, np.float32)
    rows = np.ascontiguousarray(x, np.float32).reshape(-1, x.shape[-1])
    threads = numba.get_num_threads()
    if workers is None:
        threads = min(threads, max(1, x.size // WORTH_A_THREAD))
        workers = max(1, threads // len(rows))
    workers = min(workers, x.shape[-1])
    out = np.empty(x.shape, np.float32)
    softmax_rows(out.reshape(rows.shape), rows, workers, min(threads, len(rows) * workers))
    return out


@compiled
def exponentiate(out: Floats, x: Floats) -> tuple[float, float]:
    """out = exp(x - its maximum). Returns that maximum and the sum."""
    whole = len(x) - len(x) % LANES
    tops, total = splat(LOWEST), 0.0
    for i in range(0, whole, LANES):
        tops = maximum(tops, load(x, i))
    top = lane_max(tops)
    for i in range(whole, len(x)):
        top = max(top, x[i])
    for start in range(0, whole, 4096):  # a float32 sum of many more would lose digits
        totals = splat(0)
        for i in range(start, min(start + 4096, whole), LANES):
            weights = exp(load(x, i) - top)
            store(out, i, weights)
            totals = totals + weights
        total += lane_sum(totals)
    for i in range(whole, len(x)):
        out[i] = np.exp(x[i] - top)
        total += out[i]
    return top, total


@compiled
def normalise(out: Floats, own_top: float, tops: Floats, totals: Floats) -> None:
    """Scale one worker's exponentials, given every worker's maximum and sum."""
    top, total = tops.max(), 0.0
    for worker in range(len(tops)):
        total += totals[worker] * np.exp(tops[worker] - top)
    factor = np.float32(np.exp(own_top - top) / max(total, 1.0))  # a sum of 0 is a hidden row
    for i in range(len(out)):
        out[i] *= factor


@compiled
def share(row: Floats, worker: int, workers: int) -> Floats:
    return row[worker * len(row) // workers : (worker + 1) * len(row) // workers]


@compiled
def whole_rows(out: Floats, x: Floats, tops: Floats, totals: Floats, first: int, stop: int) -> None:
    for row in range(first, stop):
        tops[row, 0], totals[row, 0] = exponentiate(out[row], x[row])
        normalise(out[row], tops[row, 0], tops[row], totals[row])


@kernel(float32[:, ::1], given(float32, 2), intp, intp)
def softmax_rows(out: Floats, x: Floats, workers: int, threads: int) -> None:
    rows = len(x)
    tops, totals = np.empty((rows, workers), np.float32), np.empty((rows, workers), np.float32)
    if workers == 1 and threads == 1:
        whole_rows(out, x, tops, totals, 0, rows)
    elif workers == 1:
        for thread in prange(threads):
            first = np.intp(thread) * rows
            whole_rows(out, x, tops, totals, first // threads, (first + rows) // threads)
    else:
        # workers: each reduces its share of the row; all wait; then each combines the results.
        for job in prange(rows * workers):
            row, worker = divmod(np.intp(job), workers)
            mine = share(out[row], worker, workers), share(x[row], worker, workers)
            tops[row, worker], totals[row, worker] = exponentiate(*mine)
        for job in prange(rows * workers):
            row, worker = divmod(np.intp(job), workers)
            normalise(share(out[row], worker, workers), tops[row, worker], tops[row], totals[row])
