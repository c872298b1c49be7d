"""A run that goes on until it is settled."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import labbook
from benchdata.comparison import statistics
from labbook import exports
from labbook.llamacpp.launching.stopping import LOOKS
from samples import INPUTS

BENCH = """
echo >> $1.count
count=$(wc -l < $1.count)
echo "| test | t/s |"
echo "| tg8 | $(($2 + $3 * (count % 2))).$((count % 3)) |"
"""


@pytest.fixture
def run(labbook_command, use_bench_script):
    """Run against a baseline of 100 t/s. Every second launch of the change is faster by `swing`."""
    use_bench_script(BENCH)

    def run(rate, swing, *more):
        sides = ["--before", "sh bench.sh old 100 0", "--after", f"sh bench.sh new {rate} {swing}"]
        return labbook_command("run", *sides, "--out", "r", *more)

    return run


def record():
    return json.loads(Path("r/run.json").read_text())


@pytest.mark.parametrize(("rate", "verdict"), [(150, "faster"), (100, "same"), (90, "slower")])
def test_a_clear_result_takes_five_pairs(run, rate, verdict):
    [row] = json.loads(run(rate, 0, "--format", "json").out)["rows"]
    assert (row["verdict"], row["confirmed"], len(record()["launches"])) == (verdict, True, 10)
    assert "Nothing is launched" in run(rate, 0, "--budget", 100).err


def test_a_larger_budget_goes_on_from_where_the_run_was(run):
    stopped = run(85, 16, "--budget", 0)
    assert "with --budget 1 or more goes on" in stopped.err
    first_launches = record()["launches"]
    assert len(first_launches) == 20
    assert run(85, 16, "--budget", 0).out == stopped.out
    assert "Leave out --launches" in run(85, 16, "--launches", 10).err

    assert run(85, 16, "--fail-on-regression").status == 1
    assert record()["launches"][:20] == first_launches
    assert len(record()["order"]) in LOOKS[2:]
    assert list(labbook.compare("r").rows["verdict"]) == ["slower"]


def test_the_budget_counts_the_time_already_spent(run, write):
    run(85, 16, "--budget", 0)
    write("r/run.json", json.dumps(record() | {"seconds": 240}))
    assert "15 rounds would exceed its budget. The same command with --budget 6 " in run(85, 16).err


def test_a_fixed_number_is_kept_with_or_without_its_option(run):
    run(85, 16, "--launches", 6)
    assert "Nothing is launched" in run(85, 16).err
    assert len(record()["launches"]) == 12


def test_the_looks_widen_the_range_also_in_a_saved_file(run, write):
    run(150, 2)
    measurements = labbook.read("r")
    saved = write("saved.csv", exports.csv(measurements))
    own, from_file, fixed = (
        labbook.compare(source).rows["low"].item()
        for source in ("r", saved, measurements.drop(columns="info_looks"))
    )
    assert own == pytest.approx(from_file)
    assert own < fixed


def normal(random, shape):
    return random.normal(0, 0.1, shape)


def recorded(random, shape):
    """Stretches of our own runs of a build against itself, from `benchmarks/false_alarms.py`."""
    ratios = np.log(pd.read_csv(INPUTS / "noise.csv")).to_numpy().ravel(order="F")
    ratios -= ratios.mean()
    starts = random.integers(len(ratios), size=(*shape[:-1], 1))
    return ratios[(starts + np.arange(shape[-1])) % len(ratios)]


def share_of_alarms(noise, rows, looks, runs):
    """How often a range misses the truth in any row at any look. No threshold hides a miss."""
    logs = noise(np.random.default_rng(rows), (runs, rows, looks[-1]))
    has_alarm = np.zeros(runs, bool)
    for pairs in looks:
        error = logs[..., :pairs].std(axis=-1, ddof=1) / np.sqrt(pairs)
        margin = statistics.paired_margin(error, pairs, rows * len(looks))
        has_alarm |= (np.abs(logs[..., :pairs].mean(axis=-1)) > margin).any(axis=-1)
    return has_alarm.mean()


@pytest.mark.parametrize("noise", [normal, recorded])
@pytest.mark.parametrize("rows", [1, 8, 50])
def test_false_alarms_over_all_rows_and_looks(noise, rows):
    assert share_of_alarms(noise, rows, LOOKS, runs=10_000 // (rows + 4)) <= 0.05


@pytest.mark.parametrize("noise", [normal, recorded])
@pytest.mark.parametrize("rows", [1, 8, 50])
@pytest.mark.parametrize("pairs", [5, 10, 20])
def test_false_alarms_of_a_fixed_number(noise, rows, pairs):
    assert share_of_alarms(noise, rows, [pairs], runs=10_000) < 0.057  # 5 %, and the error of so many runs


def share_of_alarms_in_races(noise, sides, looks, runs, tests=2):
    """How often the range between any two sides misses the truth, in any test at any look."""
    logs = noise(np.random.default_rng(sides), (runs, tests, sides, looks[-1]))
    first, second = np.triu_indices(sides, 1)
    ratios = logs[:, :, first] - logs[:, :, second]
    has_alarm = np.zeros(runs, bool)
    for rounds in looks:
        error = ratios[..., :rounds].std(axis=-1, ddof=1) / np.sqrt(rounds)
        margin = statistics.paired_margin(error, rounds, tests * len(first) * len(looks))
        has_alarm |= (np.abs(ratios[..., :rounds].mean(axis=-1)) > margin).any(axis=(1, 2))
    return has_alarm.mean()


@pytest.mark.parametrize("noise", [normal, recorded])
@pytest.mark.parametrize("sides", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("looks", [[5], [10], LOOKS[:8]], ids=["5", "10", "looks"])
def test_false_alarms_of_a_race(noise, sides, looks):
    assert (
        share_of_alarms_in_races(noise, sides, looks, runs=4_000) < 0.06
    )  # 5 %, and the error of so many runs
