"""Live timings: on a busy machine, and beside other notebooks."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchdata.problems import problems_in
from labbook import InputError, bench
from labbook.bench import cpu
from labbook.notebook import measure, time_calls

SIZES = {"length": [300], "workers": [1, 2]}


@pytest.fixture(autouse=True)
def own_lock(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def lengths_on_cpu(runs):
    return set(runs.query("machine == 'CPU'")["length"])


def test_a_thread_that_waits_for_a_core_is_noticed(monkeypatch):
    monkeypatch.setattr(cpu, "read", lambda *_: time.sleep(0.002))
    assert cpu.Cpu().is_held_up()
    assert "busy" in problems_in(bench.run("softmax", SIZES, repetitions=2))[0].message


@pytest.mark.parametrize(("busy_rounds", "is_live"), [(0, True), (9, True), (1000, False)])
def test_a_disturbed_timing_is_repeated_and_then_replaced(monkeypatch, capsys, busy_rounds, is_live):
    rounds = iter(range(1000))
    monkeypatch.setattr(cpu.Cpu, "is_held_up", lambda _: next(rounds) < busy_rounds)
    assert (lengths_on_cpu(measure("softmax", **SIZES)) == {300}) == is_live
    notes = capsys.readouterr().out
    assert ("CPU: as this notebook ran" in notes) == is_live
    assert ("too busy" in notes and "CPU: recorded" in notes) != is_live


def test_timings_take_turns(monkeypatch):
    monkeypatch.setattr(cpu.Cpu, "is_held_up", lambda _: False)
    timed, busy = bench.run("softmax", SIZES, repetitions=2), threading.Lock()

    def run_alone(*_, **__):
        assert busy.acquire(blocking=False)
        time.sleep(0.2)
        busy.release()
        return timed

    monkeypatch.setattr(bench, "run", run_alone)
    with ThreadPoolExecutor() as pool:
        assert list(map(lengths_on_cpu, pool.map(measure, ["softmax"] * 3))) == [{300}] * 3


def test_a_notebooks_own_calls_are_timed_and_never_get_the_record_of_others():
    calls = {("mine", "large"): lambda: bytes(2**22), ("mine", "small"): lambda: None}
    figures = time_calls(calls, True, recorded="lesson.csv")
    assert list(figures.index) == list(calls)
    assert list(figures["peak MiB"].round()) == [4, 0]
    with pytest.raises(InputError, match="other calls"):
        time_calls(calls, False, recorded="lesson.csv")
    with pytest.raises(InputError, match="tuples"):
        time_calls({"ab": print}, True, recorded="lesson.csv")
