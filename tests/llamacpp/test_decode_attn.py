"""Our kernel for llama.cpp against a plain loop, under the sanitisers. The cases are in C++."""

import os
import subprocess
from pathlib import Path

import pytest

from labbook.llamacpp.replays import hardware
from labbook.locations import DATA

CASES = Path(__file__).with_name("decode_attn_cases.cpp")
FLAGS = ["-std=gnu++20", "-O1", "-pthread", "-Wall", "-Wextra", "-Werror", "-fno-sanitize-recover=all"]
TOLERANCE = 2e-4  # of a typical value; floats lose a quarter of that where the scores are largest


def build(folder, compiler, *flags):
    program = folder / "cases"
    kernel = DATA / "replays" / "decode-attn"
    subprocess.run([compiler, *FLAGS, *flags, "-I", kernel, CASES, "-o", program], check=True)
    return program


def failing_seeds(words, cases, **variables):
    errors = subprocess.check_output([*words, str(cases)], env=os.environ | variables).split()
    assert len(errors) == cases
    return [seed for seed, error in enumerate(errors) if not float(error) < TOLERANCE]


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    if hardware.find_missing(["avx2-or-neon"]):
        pytest.skip("the kernel has no code for this processor")
    return build(tmp_path_factory.mktemp("native"), "c++", "-march=native", "-fsanitize=address,undefined")


@pytest.mark.compiler
def test_on_this_processor(native):
    assert failing_seeds([native], 250) == []


@pytest.mark.compiler
@pytest.mark.parametrize("rung", range(6))
def test_a_lower_rung(native, rung):
    assert failing_seeds([native], 25, GGML_DECODE_RUNGS=str(rung)) == []


@pytest.mark.arm
def test_neon_in_an_emulator(tmp_path):
    checks = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]  # which needs no library
    loose_maths = ["-ffast-math", "-fno-finite-math-only"]  # as in llama.cpp's presets for Arm
    program = build(tmp_path, "aarch64-linux-gnu-g++", "-static", *checks, *loose_maths)
    assert failing_seeds(["qemu-aarch64", program], 50) == []
