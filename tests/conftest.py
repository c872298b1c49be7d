import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from browsing import Browser
from labbook import cli
from samples import CHROMIUM

PROGRAMS = {
    "llamacpp": ("llama.cpp", shutil.which("llama-bench")),
    "browser": ("Chromium and npm", CHROMIUM and shutil.which("npm")),
    "compiler": ("git, CMake and compilers", all(map(shutil.which, ["git", "cmake", "make", "cc", "c++"]))),
    "arm": (
        "a compiler and an emulator for Arm",
        all(map(shutil.which, ["aarch64-linux-gnu-g++", "qemu-aarch64"])),
    ),
}
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # idle threads would spin on the other worker's core
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # likewise, in each process that a test starts
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """A test that needs another program skips without it, unless LABBOOK_REQUIRE names it."""
    for mark, (needed, is_present) in PROGRAMS.items():
        if item.get_closest_marker(mark) and not is_present:
            stop = pytest.fail if mark in os.environ.get("LABBOOK_REQUIRE", "") else pytest.skip
            stop(f"needs {needed} on PATH")


@pytest.fixture
def browser():
    return Browser()


@pytest.fixture(scope="session")
def paste_handler(tmp_path_factory):
    """The script with which GitHub's comment box turns a pasted table into Markdown."""
    folder = tmp_path_factory.mktemp("npm")
    install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--silent"]
    subprocess.run([*install, "@github/paste-markdown@1.5.4"], check=True)
    return (folder / "node_modules/@github/paste-markdown/dist/bundle.js").read_text(encoding="utf-8")


@pytest.fixture
def write(tmp_path):
    """Write a file under a fresh folder, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def use_bench_script(tmp_path, monkeypatch, write):
    """Go to a fresh folder, and write a shell script there as bench.sh."""
    if os.name != "posix":
        pytest.skip("the benchmark is a shell script")
    monkeypatch.chdir(tmp_path)
    return lambda script: write("bench.sh", script)


@pytest.fixture
def labbook_command(monkeypatch, capsys):
    """Run the command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["labbook", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
