"""Launches that ran in pairs: their interval, and the advice on how many would settle a change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import labbook
from benchdata.comparison import statistics
from benchdata.show import exports
from labbook.llamacpp.sensitivity import launches_needed, sensitivity
from samples import INPUTS


def run(before, after, **settings):
    """What `read` gives for a run with one row."""
    start = pd.Timestamp("2026-01-01", tz="UTC")
    launches = [
        {"side": side, "value": value, "launch": n, "info_turn": n}
        | {"info_test_time": str(start + pd.Timedelta(seconds=2 * n + (n + is_after) % 2))}
        | {name: values[is_after] for name, values in settings.items()}
        for is_after, (side, values) in enumerate([("before", before), ("after", after)])
        for n, value in enumerate(values, 1)
    ]
    return pd.DataFrame(launches).assign(tool="llama-bench", phase="generation", unit="t/s", source="run")


def row(*sides, **settings):
    return labbook.compare(run(*sides, **settings)).rows.iloc[0]


@given(st.lists(st.integers(50, 200), min_size=5, max_size=16, unique=True))
def test_the_interval_is_yuens_on_the_log_ratios(after):
    logs, cut = np.log(after) - np.log(100), 0.2 * (len(after) >= 7)
    kept = len(logs) - 2 * int(cut * len(logs))
    spread = stats.mstats.winsorize(logs, (cut, cut)).var() * len(logs) / (kept * (kept - 1))
    expected = stats.t.interval(0.95, kept - 1, stats.trim_mean(logs, cut), np.sqrt(spread))
    found = row([100] * len(after), after)
    assert [found.low, found.high] == pytest.approx(np.exp(expected))
    assert found.speedup == pytest.approx(found.after / found.before)


DRIFT = np.linspace(100, 60, 10)
JITTER = np.array([1.0, 1.002, 0.998, 1.001, 0.999] * 2)


def test_a_drift_and_one_disturbed_launch_do_not_hide_a_small_loss():
    after = DRIFT * 0.95 * JITTER * ([1] * 9 + [0.4])
    found = row(DRIFT, after)
    assert (found.verdict, found.confirmed, round(found.speedup, 2)) == ("slower", True, 0.95)
    assert labbook.compare(run(DRIFT, after).drop(columns="info_turn")).rows["verdict"][0] == "unclear"
    assert "leave out the fifth" in " ".join(repr(labbook.compare(run(DRIFT, after))).split())


def test_few_pairs_are_judged_as_unrelated_launches():
    before, after = [100, 103, 98, 101], [120, 118, 123, 119]
    test = stats.ttest_ind(np.log(after), np.log(before), equal_var=False)
    found = row(before, after)
    assert [found.low, found.high] == pytest.approx(np.exp(test.confidence_interval()))


def test_a_launch_without_the_rest_of_its_round_is_left_out():
    found = row([100] * 5 + [1], 110 * JITTER[:5])
    assert (found.before, found.info_launches) == (pytest.approx(100), 5)


def test_a_run_may_choose_other_models_and_machines():
    assert row(DRIFT, 2 * DRIFT * JITTER, file=["a.gguf", "b.gguf"], cpu=["one", "other"]).confirmed


def test_pairs_survive_saving_also_by_the_first_release(write):
    measurements = labbook.read(INPUTS / "release-1" / "run")
    for saved in (measurements, measurements.drop(columns="info_turn")):
        assert labbook.read(write("saved", exports.csv(saved)))["info_turn"].equals(measurements["info_turn"])


def simulated_verdicts(speedup, noise, pairs, runs=2000):
    random = np.random.default_rng(pairs)
    logs = pd.Series(np.log(speedup) + noise(random, pairs * runs))
    numbers = pd.Series(np.arange(runs).repeat(pairs))
    is_inside, error = statistics.trimmed_mean(logs, numbers)
    found = np.exp(logs[is_inside].groupby(numbers).mean().to_numpy())
    return statistics.verdict(found, *statistics.around(found, statistics.paired_margin(error, pairs, 1)), 2)


def steady(random, size):
    return random.normal(0, 0.1, size)


def spiky(random, size):
    return 0.05 * random.standard_t(2, size)


@pytest.mark.parametrize("noise", [steady, spiky])
@pytest.mark.parametrize("pairs", [5, 7, 10, 20])
def test_false_alarms_are_about_one_in_twenty(noise, pairs):
    assert np.isin(simulated_verdicts(1, noise, pairs), ["faster", "slower"]).mean() < 0.065


@pytest.mark.parametrize("speedup", [0.93, 1.0, 1.05])
def test_the_advised_launches_settle_the_change_and_half_of_them_would_not(speedup):
    logs = pd.Series(steady(np.random.default_rng(0), 100_000))
    error = statistics.trimmed_mean(logs, 0 * logs)[1].item() * 100  # that of ten pairs
    needed = launches_needed({"speedup": speedup, "info_launches": 10, "info_standard_error": error}, 2, 1)
    settled = [
        (simulated_verdicts(speedup, steady, n, 400) != "unclear").mean() for n in (needed, needed // 2)
    ]
    assert settled[0] > 0.75 > settled[1]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (DRIFT * 1.05 * JITTER**40, "launches a side would probably settle 1 of the 1"),
        (DRIFT * 1.02 * JITTER**40, "too near the threshold"),
        (DRIFT[:2], "too few launches"),
    ],
)
def test_the_advice_in_words(after, words):
    assert words in sensitivity(labbook.compare(run(DRIFT[: len(after)], after)).rows, 2)
