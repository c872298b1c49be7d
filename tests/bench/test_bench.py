import json
import os
import subprocess
import sys
from itertools import pairwise, product

import numpy as np
import pytest

import labbook
from benchdata.reading import load
from benchdata.table import column, select
from labbook import bench
from labbook.bench import ggml
from labbook.bench.cpu import Cpu
from labbook.bench.running import EXPERIMENTS
from labbook.bench.timing import Trial, time_in_turn
from labbook.errors import RunError
from labbook.locations import DATA
from samples import ops

SMALL = {"kv": 70, "length": 50, "npp": 20, "ntg": 3, "npl": 3, "queries": 5, "depth": 40, "d": 64}


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    monkeypatch.setattr(Cpu, "pool_bytes", 2**23)


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name not in ("peers", "ggml")])
def test_an_experiment_yields_checked_and_labelled_measurements(name):
    rows = bench.run(
        name, {k: v for k, v in SMALL.items() if k in bench.defaults(name, "cpu")}, repetitions=2
    )
    assert len(rows) > 1
    assert (rows.value > 0).all()
    is_limit = column(rows, "contender").astype(str).str.match("read|multiply")
    assert (rows.info_error.notna() != is_limit).all()
    assert set(rows.data) <= {"cache", "memory"}
    assert rows.launch.nunique() == 1
    assert rows.info_command[0].startswith(f"labbook bench {name} --device cpu")
    assert labbook.compare(rows, rows).unpaired.empty  # the settings tell all rows apart


@pytest.mark.parametrize(
    ("device", "name"), sorted({*product(["cpu", "gpu"], EXPERIMENTS)} - {("gpu", "ggml")})
)
def test_each_experiment_has_a_recorded_run(device, name):
    rows = labbook.read(DATA / "recorded" / device / f"{name}.csv")
    assert set(rows.experiment) == {name}
    assert rows.info_command.str.contains(f"--device {device}").all()
    assert rows.info_error.max() < 5e-3


def test_batched_follows_the_formulas_of_batched_bench():
    sizes = {"npp": 20, "ntg": 3, "npl": 4, "d": 32, "pps": "0,1", "kvu": "0,1", "tgs": 1, "skip_masked": 1}
    rows = bench.run("batched", sizes, repetitions=1)
    for shared, unified, prompt_tokens, n_kv in [
        (0, 0, 80, 92),
        (0, 1, 80, 92),
        (1, 0, 20, 92),
        (1, 1, 20, 32),
    ]:
        prompt, generation = select(rows, pp_shared=shared, kvu=unified).itertuples()
        assert prompt.info_n_kv == n_kv
        assert prompt.value * prompt.info_t_pp == pytest.approx(prompt_tokens, rel=1e-3)
        assert generation.value * prompt.info_t_tg == pytest.approx(12, rel=1e-3)
        assert prompt.info_s * prompt.info_t == pytest.approx(prompt_tokens + 12, rel=1e-3)


@pytest.mark.parametrize("error", [1e-3, np.nan])
def test_a_wrong_result_is_not_timed(error):
    calls = []
    with pytest.raises(RunError, match="not timed"):
        time_in_turn(
            Cpu(), [Trial({}, lambda: calls.append(1), measure_error=lambda _: error)], repetitions=5
        )
    assert calls == [1]


def test_variants_take_turns():
    order = []
    time_in_turn(Cpu(), [Trial({}, lambda n=n: order.append(n)) for n in "ab"], repetitions=10)
    assert sum(a != b for a, b in pairwise(order)) >= 10


def test_uncached_numbers_are_the_same_at_another_place():
    device = Cpu()
    first, second = device.uncached_random(3, 1000), device.uncached_random(3, 1000)
    assert (first == second).all()
    assert not np.shares_memory(first, second)


def test_the_limit_reads_everything():
    for read in Cpu().read_kernels().values():
        assert read(np.ones(2**20, np.float16)).sum() == pytest.approx(2**20, rel=0.02)


def test_the_limit_does_all_the_arithmetic_that_it_states():
    multiply, flop = Cpu().multiply_kernel()
    assert multiply().sum() == pytest.approx(flop / 2)


def test_the_peers_time_ours_against_the_limit(write):
    """In a fresh process, since PyTorch cannot be timed after a kernel has run without it."""
    sizes = ["-pwork=generation,unified", "-pkv=70", "-pd=64", "-psequences=1"]
    command = [sys.executable, "-m", "labbook", "bench", "peers", *sizes, "--repetitions=1", "--format=csv"]
    rows = load(write("peers.csv", subprocess.check_output(command)))
    assert {"labbook", "read only"} <= set(rows.contender)
    assert 0 < select(rows, work="unified", contender="labbook").info_peak_bytes[0] < np.inf


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_ggml_gets_our_threads_and_is_timed_on_the_same_case(monkeypatch, write):
    script = write(
        "ops", f"#!/bin/sh\necho $TEST_ARG_HARDWARE_CONCURRENCY \"$@\" > $0.words\necho '{ops({4096: 250})}'"
    )
    script.chmod(0o755)
    monkeypatch.setattr(ggml, "build_test_backend_ops", lambda: script)
    ours, theirs = bench.run("ggml", {"kv": 4096, "d": 64}, repetitions=1).itertuples()
    assert ours.contender == "labbook"
    assert theirs.contender == "ggml"
    assert theirs.value == 250
    assert script.with_suffix(".words").read_text().startswith(f"{2 * ours.threads} ")
    assert ours.data == "cache"
    assert theirs.data == "cache"
    assert r"hsk=64,hsv=64,nh=8,nr23=\[4,1\],kv=4096," in script.with_suffix(".words").read_text()


@pytest.mark.parametrize("form", ["csv", "json"])
def test_what_the_command_writes_can_be_read_and_compared(labbook_command, write, form):
    done = labbook_command(
        "bench", "split-k", "-p", "kv=70", "-p", "d=64", "--repetitions", 2, "--format", form
    )
    compared = labbook_command("compare", write("run", done.out), "--by", "splits", "--format", "json")
    rows = json.loads(compared.out)["rows"]
    assert [(row["side"], row["confirmed"]) for row in rows] == [("splits=11", False), ("splits=auto", False)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["splitk"], "is no experiment"),
        (["softmax", "-p", "kv=4"], "is no option"),
        (["softmax", "-p", "length=0"], "length must be whole numbers"),
        (["rows", "-p", "d=64,128"], "d takes one number"),
        (["ggml", "-p", "kv=100"], "test-backend-ops has cases for"),
        (["batched", "-p", "tgs=maybe"], "tgs must be true or false"),
    ],
)
def test_bad_options(labbook_command, arguments, message):
    done = labbook_command("bench", *arguments)
    assert done.status == 2
    assert message in done.err
