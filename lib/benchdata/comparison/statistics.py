"""Speedups, their intervals and their verdicts: numbers in, numbers out, one for each row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

ENOUGH_LAUNCHES = 3
# With fewer pairs than these, the lost degrees of freedom cost more than pairing or trimming gains.
ENOUGH_TO_PAIR, ENOUGH_TO_TRIM = 5, 7
FALSE_ALARM_RATE = 0.05  # for a whole comparison, shared among its rows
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
        """From each launch's mean, its deviation or nan, and the number of its row."""
        row, mean = np.asarray(rows, np.intp), np.asarray(means, float)
        launches, logs = np.bincount(row).astype(float), np.log(mean)
        centre = np.bincount(row, logs) / launches
        between = np.bincount(row, (logs - centre[row]) ** 2) / np.maximum(launches - 1, 1)
        relative = np.nan_to_num(np.asarray(deviations, float) / mean).clip(0, 1e6)
        within = np.bincount(row, relative**2) / np.maximum(np.bincount(row, relative > 0), 1)
        exact = np.where(launches == 1, np.bincount(row, mean), np.exp(centre))
        return cls(launches, exact, np.where(between < 1e-24, 0, between), within)

    @property
    def deviation(self) -> Numbers:
        """The standard deviation between launches; of a single launch, that between its repetitions."""
        variance = np.where(self.launches > 1, self.between, self.within)
        return np.where(variance > 0, self.centre * np.sqrt(variance), np.nan)


def has_enough_launches(before: Sample, after: Sample) -> NDArray[np.bool_]:
    return np.asarray(np.minimum(before.launches, after.launches) >= ENOUGH_LAUNCHES)


def interval(speedup: Numbers, before: Sample, after: Sample, rows: int) -> tuple[Numbers, Numbers]:
    """Welch's interval over launches; with too few, a rough range; nan without any spread."""
    spreads = [side.within + side.between for side in (before, after)]
    margin = np.where((spreads[0] > 0) & (spreads[1] > 0), 2 * np.sqrt(spreads[0] + spreads[1]), np.nan)
    if (enough := has_enough_launches(before, after)).any():
        margin = np.where(enough, welch_margin(before, after, FALSE_ALARM_RATE / rows), margin)
    return around(speedup, margin)


def around(speedup: Numbers, margin: Numbers) -> tuple[Numbers, Numbers]:
    """The interval whose logarithm has this margin."""
    factor = np.exp(np.minimum(margin, 100))  # the cap keeps an absurd spread finite
    return speedup / factor, speedup * factor


def welch_margin(before: Sample, after: Sample, alpha: float) -> Numbers:
    """Half the width of the interval for the difference between the mean logarithms."""
    a, b = before.between / before.launches, after.between / after.launches
    with np.errstate(all="ignore"):
        freedom = (a + b) ** 2 / (a**2 / (before.launches - 1) + b**2 / (after.launches - 1))
    return np.where(a + b > 0, _student(freedom, alpha) * np.sqrt(a + b), 0)


def kept_pairs(pairs: ArrayLike) -> Numbers:
    """How many are left without the fifth with the highest ratios and the fifth with the lowest."""
    pairs = np.asarray(pairs, float)
    return np.where(pairs >= ENOUGH_TO_TRIM, pairs - 2 * (pairs // 5), pairs)


def trimmed_mean(logs: pd.Series, rows: pd.Series) -> tuple[pd.Series, pd.Series]:
    """From each pair's log ratio and row: whether it is kept, and each row's standard error (Yuen's)."""
    pairs = logs.groupby(rows).transform("size")
    cut = (pairs - kept_pairs(pairs)) / 2
    is_kept = logs.groupby(rows).rank(method="first").between(cut + 1, pairs - cut)
    middle = logs.where(is_kept).groupby(rows)
    winsorised, kept = (
        logs.clip(middle.transform("min"), middle.transform("max")).groupby(rows),
        middle.count(),
    )
    return is_kept, np.sqrt(winsorised.var() * (winsorised.size() - 1) / (kept * (kept - 1)))


def paired_margin(error: ArrayLike, pairs: ArrayLike, rows: int) -> Numbers:
    """Half the width of the interval for the trimmed mean, in a comparison of so many rows."""
    return np.multiply(_student(kept_pairs(pairs) - 1, FALSE_ALARM_RATE / rows), error)


def _student(freedom: Numbers, alpha: float) -> Numbers:
    from scipy.special import stdtrit  # slow to import, and single runs do without it

    return np.asarray(stdtrit(freedom, 1 - alpha / 2))


def verdict(speedup: ArrayLike, low: ArrayLike, high: ArrayLike, threshold: float) -> NDArray[np.str_]:
    """`same`, `faster`, `slower` or `unclear`, for a threshold in percent."""
    speedup, limit = np.asarray(speedup), 1 + threshold / 100
    low, high = np.fmin(low, speedup), np.fmax(high, speedup)  # without an interval, the speedup itself
    cases = [
        (1 / limit <= low) & (high <= limit),
        (low > 1) & (speedup > limit),
        (high < 1) & (speedup < 1 / limit),
    ]
    return np.select(cases, ["same", "faster", "slower"], "unclear")
