"""Numba and Triton do not exist for every machine. Only the kernels need them."""

import os
import subprocess
import sys

import pytest

from page_reader import Page


@pytest.fixture
def labbook_without_them(write):
    hiding = write("site/sitecustomize.py", "import sys; sys.modules.update(numba=None, triton=None)")
    environment = os.environ | {"PYTHONPATH": str(hiding.parent)}
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "labbook", *words], env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(("device", "remedy"), [("cpu", "pip install numba"), ("gpu", "WSL on Windows")])
def test_the_kernels_say_what_to_install(labbook_without_them, device, remedy):
    done = labbook_without_them("bench", "softmax", "--device", device)
    assert (done.returncode, remedy in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.slow
def test_a_notebook_shows_our_recorded_runs(labbook_without_them, tmp_path):
    done = labbook_without_them("build", "pr13496", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert Page(tmp_path / "5_pr13496_vector_kernel.html").lacks("CPU: recorded") == []
