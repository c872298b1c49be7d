"""Speedups, their intervals and their verdicts: numbers in, numbers out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean, variance

ENOUGH_LAUNCHES = 3
FALSE_ALARM_RATE = 0.05  # for a whole comparison, shared among its rows

Interval = tuple[float, float]


@dataclass(frozen=True)
class Sample:
    """One side of one row: each launch's mean, and its deviation where that is known."""

    means: Sequence[float]
    deviations: Sequence[float | None]

    @property
    def centre(self) -> float:
        return self.means[0] if len(self.means) == 1 else geometric_mean(self.means)

    @property
    def relative_deviation(self) -> float | None:
        """Deviation over mean, within and between launches together; None where nothing shows it."""
        within = [(d / mean) ** 2 for mean, d in zip(self.means, self.deviations, strict=True) if d]
        between = variance(map(math.log, self.means)) if len(self.means) > 1 else 0
        return math.sqrt(fmean(within or [0]) + between) or None


def has_enough_launches(before: Sample, after: Sample) -> bool:
    return min(len(before.means), len(after.means)) >= ENOUGH_LAUNCHES


def interval(speedup: float, before: Sample, after: Sample, rows: int) -> Interval | None:
    """Welch's interval over launches; with too few, a rough range; None without any spread."""
    if has_enough_launches(before, after):
        margin = welch_margin(before.means, after.means, FALSE_ALARM_RATE / rows)
    elif before.relative_deviation and after.relative_deviation:
        margin = 2 * math.hypot(before.relative_deviation, after.relative_deviation)
    else:
        return None
    factor = math.exp(min(margin, 100))  # the cap keeps an absurd spread finite
    return speedup / factor, speedup * factor


def welch_margin(before: Sequence[float], after: Sequence[float], alpha: float) -> float:
    """Half the width of the interval for the difference between the mean logarithms."""
    from scipy.special import stdtrit  # slow to import, and single runs do without it

    errors = [(variance(map(math.log, side)) / len(side), len(side)) for side in (before, after)]
    total = sum(error for error, _ in errors)
    if total == 0:
        return 0.0
    freedom = total**2 / sum(error**2 / (launches - 1) for error, launches in errors)
    return float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(total)


def verdict(speedup: float, bounds: Interval | None, threshold: float) -> str:
    """`same`, `faster`, `slower` or `unclear`, for a threshold in percent."""
    low, high = bounds or (speedup, speedup)
    limit = 1 + threshold / 100
    if 1 / limit <= low and high <= limit:
        return "same"
    if low > 1 and speedup > limit:
        return "faster"
    if high < 1 and speedup < 1 / limit:
        return "slower"
    return "unclear"
