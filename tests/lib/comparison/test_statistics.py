import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchdata.comparison.statistics import Sample, interval, verdict

launches = st.lists(st.integers(50, 200), min_size=3, max_size=12, unique=True)


def sample(means, deviation=np.nan):
    return Sample.of(means, [deviation] * len(means), [0] * len(means))


@given(launches, launches, st.integers(1, 30))
def test_interval_over_launches_is_welchs_on_the_logarithms(before, after, rows):
    speedup = sample(after).centre / sample(before).centre
    test = stats.ttest_ind(np.log(after), np.log(before), equal_var=False)
    expected = np.exp(test.confidence_interval(1 - 0.05 / rows))
    assert np.ravel(interval(speedup, sample(before), sample(after), rows)) == pytest.approx(expected)


def test_rough_range_from_single_launches():
    bounds = interval(1.5, sample([100], 3), sample([150], 6), chances=7)
    assert np.ravel(bounds) == pytest.approx((1.5 * math.exp(-0.1), 1.5 * math.exp(0.1)))


def test_no_range_where_either_spread_is_unknown():
    assert np.isnan(interval(1.5, sample([100], 3), sample([150]), chances=1)).all()


@pytest.mark.parametrize(
    ("speedup", "bounds", "expected"),
    [
        (1.01, None, "same"),
        (1.03, None, "faster"),
        (0.9802, None, "slower"),  # below 1 / 1.02, though above 0.98
        (0.994, (0.992, 0.996), "same"),
        (1.03, (1.005, 1.06), "faster"),
        (1.03, (0.999, 1.06), "unclear"),
        (1.015, (1.005, 1.025), "unclear"),
        (0.5, (0.4, 0.6), "slower"),
    ],
)
def test_verdicts(speedup, bounds, expected):
    assert verdict(speedup, *bounds or (np.nan, np.nan), threshold=2) == expected


@given(st.floats(0.5, 2), st.sampled_from([1.001, 1.013, 1.31]))
def test_swapping_the_sides_mirrors_the_verdict(speedup, width):
    one, other = (str(verdict(s, s / width, s * width, 2.1)) for s in (speedup, 1 / speedup))
    assert other == {"faster": "slower", "slower": "faster"}.get(one, one)
