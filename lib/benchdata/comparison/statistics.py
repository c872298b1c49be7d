"""Speedups, their intervals and their verdicts: numbers in, numbers out, one for each row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

ENOUGH_LAUNCHES = 3  # a side, for an interval and a confirmed verdict
ENOUGH_TO_PAIR = 5  # with fewer pairs, the lost degrees of freedom cost more than pairing gains
FALSE_ALARM_RATE = 0.05  # for a whole comparison, shared equally among its chances: each row at each look
ONE_SIDED = 0.5  # the chances at which an interval's end is a plain one-sided bound, with no correction
VERDICTS = ["faster", "slower", "same", "unclear"]

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """One side of each row, summed up over its launches."""

    launches: Numbers
    centre: Numbers  # the geometric mean
    between: Numbers  # the variance of the launches' logarithms
    within: Numbers  # the mean of (deviation / mean)², over the launches that state a deviation

    @classmethod
    def of(cls, means: ArrayLike, deviations: ArrayLike, rows: ArrayLike) -> Self:
        """Sum up launches, given each one's mean, its deviation or nan, and the number of its row."""
        row, mean = np.asarray(rows, np.intp), np.asarray(means, float)
        launches = np.bincount(row).astype(float)
        logs = np.log(mean)
        mean_log = np.bincount(row, logs) / launches
        between = np.bincount(row, (logs - mean_log[row]) ** 2) / np.maximum(launches - 1, 1)
        between = np.where(between < 1e-24, 0, between)  # equal launches leave only rounding errors
        relative = np.nan_to_num(np.asarray(deviations, float) / mean).clip(0, 1e6)
        within = np.bincount(row, relative**2) / np.maximum(np.bincount(row, relative > 0), 1)
        # A single launch keeps its value to the last digit, which exp(log(value)) would not.
        centre = np.where(launches == 1, np.bincount(row, mean), np.exp(mean_log))
        return cls(launches, centre, between, within)

    @property
    def deviation(self) -> Numbers:
        """The standard deviation between launches; of a single launch, that between its repetitions."""
        variance = np.where(self.launches > 1, self.between, self.within)
        return np.where(variance > 0, self.centre * np.sqrt(variance), np.nan)


def has_enough_launches(before: Sample, after: Sample) -> NDArray[np.bool_]:
    """Tell which rows have enough launches on both sides for an interval."""
    return np.asarray(np.minimum(before.launches, after.launches) >= ENOUGH_LAUNCHES)


def interval(speedup: Numbers, before: Sample, after: Sample, chances: ArrayLike) -> tuple[Numbers, Numbers]:
    """Return each speedup's low and high end, in a comparison with so many chances of a false alarm.

    That is Welch's interval over the launches; with too few, a rough range; and nan without a spread.
    """
    before_variance = before.within + before.between
    after_variance = after.within + after.between
    has_spread = (before_variance > 0) & (after_variance > 0)
    margin = np.where(has_spread, 2 * np.sqrt(before_variance + after_variance), np.nan)
    has_enough = has_enough_launches(before, after)
    if has_enough.any():
        margin = np.where(
            has_enough, welch_margin(before, after, np.divide(FALSE_ALARM_RATE, chances)), margin
        )
    return around(speedup, margin)


def around(speedup: Numbers, margin: Numbers) -> tuple[Numbers, Numbers]:
    """Return the interval around the speedup whose logarithm has this margin."""
    factor = np.exp(np.minimum(margin, 100))  # the cap keeps an absurd spread finite
    return speedup / factor, speedup * factor


def welch_margin(before: Sample, after: Sample, alpha: ArrayLike) -> Numbers:
    """Return half the width of the interval for the difference between the mean logarithms."""
    a, b = before.between / before.launches, after.between / after.launches
    with np.errstate(all="ignore"):
        freedom = (a + b) ** 2 / (a**2 / (before.launches - 1) + b**2 / (after.launches - 1))
    return np.where(a + b > 0, _t_quantile(freedom, alpha) * np.sqrt(a + b), 0)


def paired_margin(error: ArrayLike, pairs: ArrayLike, chances: ArrayLike) -> Numbers:
    """Return half the width of Student's interval for the mean of the pairs' log ratios.

    No pair is trimmed: that would hide a change that slows only some launches.
    """
    quantile = _t_quantile(np.subtract(pairs, 1), np.divide(FALSE_ALARM_RATE, chances))
    return np.asarray(np.multiply(quantile, error))


def _t_quantile(freedom: Numbers, alpha: ArrayLike) -> Numbers:
    from scipy.special import stdtrit  # slow to import, and single runs do without it

    return np.asarray(stdtrit(freedom, 1 - np.divide(alpha, 2)))


def verdict(speedup: ArrayLike, low: ArrayLike, high: ArrayLike, threshold: float) -> NDArray[np.str_]:
    """Call each speedup `same`, `faster`, `slower` or `unclear`, for a threshold in percent."""
    speedup, limit = np.asarray(speedup), 1 + threshold / 100
    low, high = np.fmin(low, speedup), np.fmax(high, speedup)  # without an interval, the speedup itself
    is_same = (1 / limit <= low) & (high <= limit)
    is_faster = (low > 1) & (speedup > limit)
    is_slower = (high < 1) & (speedup < 1 / limit)
    return np.select([is_same, is_faster, is_slower], ["same", "faster", "slower"], "unclear")
