"""Launches that ran in pairs: their interval, and the advice on how many would settle a change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import labbook
from benchdata.comparison import statistics
from labbook import exports
from labbook.llamacpp.launching.sensitivity import detectable_change, launches_needed, sensitivity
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
def test_the_interval_is_students_on_the_log_ratios(after):
    expected = stats.ttest_1samp(np.log(after) - np.log(100), 0).confidence_interval()
    found = row([100] * len(after), after)
    assert [found.low, found.high] == pytest.approx(np.exp(expected))
    assert found.speedup == pytest.approx(found.after / found.before)


DRIFT = np.linspace(100, 60, 10)
JITTER = np.array([1.0, 1.002, 0.998, 1.001, 0.999] * 2)


def test_a_drift_does_not_hide_a_small_loss():
    after = DRIFT * 0.95 * JITTER
    found = row(DRIFT, after)
    assert (found.verdict, found.confirmed, round(found.speedup, 2)) == ("slower", True, 0.95)
    assert labbook.compare(run(DRIFT, after).drop(columns="info_turn")).rows["verdict"][0] == "unclear"


def test_a_change_that_slows_one_launch_in_five_is_not_the_same():
    comparison = labbook.compare(run([100] * 10, 100 * JITTER * ([1, 1, 1, 1, 0.1] * 2)))
    assert list(comparison.rows["verdict"]) == ["unclear"]
    assert not comparison.gate().passes


@given(st.lists(st.integers(85, 108), min_size=5, max_size=12, unique=True))
def test_an_unclear_row_is_not_settled_where_a_plain_one_sided_test_finds_a_loss(after):
    rows = run([100] * len(after), after).assign(info_looks=16)
    comparison = labbook.compare(rows)
    [found] = comparison.rows.itertuples()
    assume(found.verdict == "unclear" and found.speedup > 0.9)
    is_loss = stats.ttest_1samp(np.log(after), np.log(100), alternative="less").pvalue < 0.05
    word = "Not settled" if is_loss and found.speedup < 1 / 1.02 else ("Inconclusive", "Passed")
    assert comparison.gate().why.startswith(word)


def test_a_probable_loss_is_status_2_and_fails_the_strict_gate(write, labbook_command):
    rows = run([100] * 10, [84, 98] * 5).assign(info_looks=100)
    path = write("saved.csv", exports.csv(rows))
    assert list(labbook.compare(path).rows["verdict"]) == ["unclear"]
    statuses = [
        labbook_command("compare", path, gate).status
        for gate in ("--fail-on-regression", "--fail-on-unclear")
    ]
    assert statuses == [2, 1]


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


DEVIATION = 0.1  # of one pair's log ratio


def simulated_verdicts(speedup, pairs, chances=1, deviation=DEVIATION):
    logs = np.random.default_rng(pairs).normal(np.log(speedup), deviation, (2000, pairs))
    found = np.exp(logs.mean(axis=1))
    margin = statistics.paired_margin(stats.sem(logs, axis=1), pairs, chances)
    return statistics.verdict(found, *statistics.around(found, margin), 2)


@pytest.mark.parametrize(
    ("pairs", "chances", "deviation"), [(5, 32, 0.1), (10, 1, 0.1), (100, 8, 0.1), (20, 1, 0.01)]
)
def test_the_stated_change_is_detected_nine_times_in_ten(pairs, chances, deviation):
    percent = detectable_change(deviation / np.sqrt(pairs), pairs, 2, chances)
    verdicts = simulated_verdicts(1 + percent / 100, pairs, chances, deviation)
    assert (verdicts == "faster").mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("speedup", [0.93, 1.0, 1.05])
def test_the_advised_launches_settle_the_change_and_half_of_them_would_not(speedup):
    error = DEVIATION / np.sqrt(10)
    needed = launches_needed({"speedup": speedup, "info_launches": 10, "info_standard_error": error}, 2, 1)
    settled = [(simulated_verdicts(speedup, n) != "unclear").mean() for n in (needed, needed // 2)]
    assert settled[0] > 0.75 > settled[1]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (DRIFT * 1.04 * JITTER**40, "launches a side would probably settle 1 of the 1"),
        (DRIFT * 1.02 * JITTER**40, "too near the threshold"),
        (DRIFT[:2], "too few launches"),
    ],
)
def test_the_advice_in_words(after, words):
    assert words in sensitivity(labbook.compare(run(DRIFT[: len(after)], after)).rows, 2)
