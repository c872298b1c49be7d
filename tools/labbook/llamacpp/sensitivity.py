"""How small a change a run could have detected, and how many launches would settle the rest."""

import numpy as np
import pandas as pd

from benchdata.comparison import statistics
from benchdata.table import column

MOST_LAUNCHES = 1000
BAD_LUCK = 1.28  # standard errors: an estimate falls further to one side one time in ten


def sensitivity(rows: pd.DataFrame, threshold: float) -> str:
    """Both in words, for the rows of a run."""
    paired = rows[column(rows, "info_standard_error").notna()]
    if paired.empty:
        return "There are too few launches to say how small a change this run could have detected."
    margins = (100 * (paired["high"] / paired["speedup"] - 1)).clip(lower=threshold)
    span = " to ".join(dict.fromkeys(f"{margin:.1f} %" for margin in (margins.min(), margins.max())))
    words = [f"This run could have detected a change from about {span}, depending on the row."]
    unclear = paired[paired["verdict"] == "unclear"]
    needs = [launches_needed(row, threshold, len(rows)) for _, row in unclear.iterrows()]
    if within_reach := list(filter(None, needs)):
        words.append(
            f"If the speedups and the spread are as measured, a new run of {max(within_reach)} launches "
            f"a side would probably settle {len(within_reach)} of the {len(needs)} unclear rows."
        )
    if beyond := needs.count(None):
        words.append(
            f"{beyond} of the {len(needs)} unclear rows are too noisy, or too near the threshold, "
            f"for {MOST_LAUNCHES} launches to settle."
        )
    return " ".join(words)


def launches_needed(row: pd.Series, threshold: float, rows: int) -> int | None:
    """The fewest launches a side that give a row its verdict, even with some bad luck."""
    launches = np.arange(max(row["info_launches"] + 1, statistics.ENOUGH_TO_PAIR), MOST_LAUNCHES + 1)
    error = row["info_standard_error"] * np.sqrt(row["info_launches"] / launches)
    margin = statistics.paired_margin(error, launches, rows)
    lucky, unlucky = (
        statistics.verdict(speedup, *statistics.around(speedup, margin), threshold)
        for speedup in statistics.around(row["speedup"], BAD_LUCK * error)
    )
    return next(map(int, launches[(lucky == unlucky) & (lucky != "unclear")]), None)
