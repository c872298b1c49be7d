"""The CPU's vectors, on this processor and on the plainest one."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from labbook.kernels import attention
from labbook.kernels.cpu import products
from labbook.kernels.cpu.attention import choose_splits, choose_tile
from labbook.kernels.cpu.blocks import SEEN
from labbook.kernels.cpu.compiling import given
from labbook.kernels.cpu.vectors import LANES

EVERY_FLOAT16 = """
import numba, numpy as np
from labbook.kernels.cpu.arithmetic import exp
from labbook.kernels.cpu.vectors import LANES, load, store

@numba.njit
def widen(bits):
    wide, exps = np.empty((2, len(bits)), np.float32)
    for i in range(0, len(bits), LANES):
        store(wide, i, load(bits, i))
        store(exps, i, exp(load(bits, i)))
    return wide, exps

bits = np.arange(2**16, dtype=np.uint16)
wide, exps = widen(bits)
np.testing.assert_array_equal(wide, bits.view(np.float16).astype(np.float32))
np.testing.assert_allclose(exps[wide <= 0], np.exp(wide[wide <= 0].astype(float)), rtol=1e-5, atol=1e-37)
assert not exps[wide < -88].any()
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this CPU", "generic"])
def test_every_float16_widens_exactly_and_has_its_exponential(processor):
    done = subprocess.run(
        [sys.executable, "-c", EVERY_FLOAT16], env=os.environ | processor, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("loop", [products.multiply_add, products.dot_products])
def test_the_inner_loops_multiply_whole_vectors_only(loop):
    floats = numba.float32[:, ::1]
    built = numba.njit((floats, floats, given(numba.uint16, 2, "A"), numba.intp))(loop.py_func)
    code = built.inspect_llvm(built.signatures[0])
    assert code.count(f"@llvm.fmuladd.v{LANES}f32(") >= 8
    assert not re.search(r"fmul (\w+ )*(float|double) ", code)


@pytest.mark.parametrize(
    ("jobs", "threads", "splits"), [(8, 2, 1), (1, 2, 2), (8, 12, 3), (8, 16, 2), (999, 16, 1)]
)
def test_the_cache_is_split_only_to_keep_threads_busy(jobs, threads, splits):
    assert choose_splits(jobs, threads) == splits


def test_queries_travel_together_only_if_they_see_the_same_blocks():
    assert choose_tile(np.full((8, 8), SEEN), group=8, d=128) == 8
    assert choose_tile(np.eye(8, dtype=int) * SEEN, group=8, d=128) == 1


def test_calls_from_several_threads():
    arrays = np.random.default_rng(0).normal(size=(3, 2, 50, 32)).astype(np.float16)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: attention(*arrays), range(16)))
    assert all((result == results[0]).all() for result in results)


FORKED = """
import multiprocessing, numpy as np
from labbook.kernels import attention, softmax

def both(x):
    return attention(x, x, x, np.triu(np.full((50, 50), -np.inf), 1)) + softmax(x, workers=2)

x = np.random.default_rng(0).normal(size=(2, 50, 32)).astype(np.float16)
expected = both(x)
with multiprocessing.get_context("fork").Pool(1) as pool:
    np.testing.assert_allclose(pool.apply_async(both, [x]).get(300), expected, atol=1e-6)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_calls_in_a_process_forked_after_the_first():
    done = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_importing_the_kernels_loads_no_compiler():
    code = "import sys, labbook.kernels, labbook.bench; sys.exit(bool({'numba', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
