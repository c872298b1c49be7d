"""llama.cpp's own CPU flash attention, as test-backend-ops times it: a peer for our kernels."""

from pathlib import Path

from benchdata import InputError
from benchdata.reading import parse
from labbook.errors import RunError
from labbook.llamacpp import distributions
from labbook.llamacpp.building import build
from labbook.llamacpp.children import launcher
from labbook.llamacpp.commands import Command
from labbook.llamacpp.recipes import Recipe
from labbook.llamacpp.sources import find_source
from labbook.llamacpp.toolchain import find_toolchain

DISTRIBUTION = "0.3.17"
KV_HEADS, GROUP, LENGTHS, HEAD_SIZES = 8, 4, (4096, 8192, 16384), (64, 128)  # the cases of #12627


def case(d: int, kv: int) -> str:
    """The pattern that selects one of its cases."""
    if d not in HEAD_SIZES or kv not in LENGTHS:
        raise InputError(f"test-backend-ops has cases for d in {HEAD_SIZES} and kv in {LENGTHS} only.")
    return rf"hsk={d},hsv={d},nh={KV_HEADS},nr23=\[{GROUP},1\],kv={kv},nb=1,"


def program(threads: int) -> Path:
    """A build for this processor. It has no option for the threads, so their number is compiled in."""
    toolchain, repo = find_toolchain([]), distributions.repository_of(DISTRIBUTION)
    edit = {"files": ["tests/test-backend-ops.cpp"], "old": "std::thread::hardware_concurrency()"}
    patch = Recipe("ggml", "cpu", "", edits=[edit | {"new": str(threads)}]).patch(repo)
    return build(find_source(repo, "HEAD", patch), "test-backend-ops", toolchain).program


def seconds(built: Path, pattern: str) -> float:
    """One launch, which repeats the case on the same inputs for a second or more."""
    words = [str(built), "perf", "-b", "CPU", "-o", "FLASH_ATTN_EXT", "-p", pattern]
    with launcher() as starter:
        outcome = starter.launch(Command(words, {}), None)
    if outcome.fault:
        raise RunError(f"test-backend-ops {outcome.fault}:\n{outcome.ending()}")
    return float(parse(outcome.output.decode(), "test-backend-ops")["value"].item()) / 1e6
