"""Numbers in words, so that a sentence follows its data."""

from collections.abc import Iterable
from statistics import geometric_mean

import pandas as pd


def mean_speedup(rows: pd.DataFrame) -> float:
    return geometric_mean(rows["speedup"])


def percent(ratio: float) -> str:
    """1.014 is `+1.4 %`."""
    points = round(100 * (ratio - 1), 1)
    return (f"{points:+.1f}" if points else "0.0").replace("-", "−") + " %"


def change(speedup: float) -> str:
    """`4.9 times as fast`, `12.0 % faster`, `unchanged` or `5.6 % slower`."""
    if speedup >= 2:
        return f"{speedup:.1f} times as fast"
    size = f"{100 * abs(speedup - 1):.1f}"
    return "unchanged" if size == "0.0" else f"{size} % {'faster' if speedup > 1 else 'slower'}"


def span(ratios: pd.Series) -> str:
    """The extremes: `−0.4 % to +2.6 %`, or as factors where the largest is 2 or more."""
    ends = [f"{r:.2f}×" if ratios.max() >= 2 else percent(r) for r in (ratios.min(), ratios.max())]
    return " to ".join(dict.fromkeys(ends))


def listing(items: Iterable[object]) -> str:
    """`a, b and c`."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
