"""Models with real shapes and random weights."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import gguf
import numpy as np
import pytest

from labbook.llamacpp.models.stand_ins import size_of, stand_ins
from labbook.llamacpp.models.weights import SCALES, list_tensors, random_bytes

REAL = {  # GiB and billions of weights, as llama-bench prints them for the real models
    "tinyllama-1.1b-f16": (2.05, 1.10),
    "llama-3-8b-q4_k_m": (4.58, 8.03),
    "qwen2.5-coder-7b-q4_k_m": (4.36, 7.62),
    "gemma-3-4b-f16": (7.23, 3.88),
}
FORMATS = sorted({tensor.format for model in stand_ins().values() for tensor in list_tensors(model)})


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", REAL)
def test_size_and_number_of_weights_are_the_real_models(name):
    weights = sum(np.prod(tensor.shape) for tensor in list_tensors(stand_ins()[name]))
    assert (round(size_of(name) / 2**30, 2), round(weights / 1e9, 2)) == REAL[name]


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_random_weights_are_ordinary_numbers(format):
    weights = gguf.dequantize(np.frombuffer(random_bytes(format), np.uint8), format)
    assert 1e-3 < np.abs(weights).max() < 10


@pytest.mark.parametrize("format", SCALES, ids=lambda format: format.name)
def test_blocks_have_scales_of_their_own(format):
    blocks = np.frombuffer(random_bytes(format), np.float16).reshape(
        -1, gguf.GGML_QUANT_SIZES[format][1] // 2
    )
    assert min(len(set(blocks[:, index])) for index in SCALES[format]) > 300


def test_the_list_and_an_unclear_name(labbook_command):
    assert [line.split()[0] for line in labbook_command("stand-in").out.splitlines()] == list(stand_ins())
    for name in ("mistral", "t"):
        done = labbook_command("stand-in", name)
        assert done.status == 2
        assert "Choose from tiny" in done.err


def test_too_little_disk_space_is_said_before_writing(labbook_command, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2**30))
    done = labbook_command("stand-in", "Llama-3")
    assert done.status == 2
    assert "needs 4.58 GiB" in done.err
    assert list(Path().iterdir()) == []


@pytest.mark.llamacpp
def test_llama_cpp_runs_one_and_the_result_says_what_it_was(labbook_command):
    command = f"llama-bench -m {labbook_command('stand-in', 'smollm2').out.strip()} -p 8 -n 0 -r 1 -t 1"
    [row] = json.loads(subprocess.check_output([*command.split(), "-o", "json"]))
    assert row["model_size"] == size_of("smollm2-135m-q8_0")
    done = labbook_command(
        "run", "--before", command, "--after", command, "--launches", 1, "--out", "r", "--no-check"
    )
    assert "stand-in for smollm2-135m-q8_0 with random weights" in done.out


def test_a_path_that_ends_in_a_slash_is_a_folder(labbook_command, tmp_path):
    assert labbook_command("stand-in", "tiny", f"{tmp_path}/new/").status == 0
    assert (tmp_path / "new" / "stand-in-tiny.gguf").is_file()
