"""How small a change a run would detect, and how many launches would settle the rest."""

import numpy as np
import pandas as pd

from benchdata.comparison import statistics
from benchdata.table import LOOKS, column

MAX_LAUNCHES = 1000
MISSES = 0.1  # how often a change of the stated size may go undetected
Z_90 = 1.28  # standard errors: an estimate falls further to one side one time in ten


def sensitivity(rows: pd.DataFrame, threshold: float) -> str:
    """Say the smallest change that a run would detect, and how many launches would settle its unclear rows.

    Args:
        rows: The compared rows of the run.
        threshold: The percentage below which a change counts as the same.
    """
    paired = rows[column(rows, "info_standard_error").notna()]
    if paired.empty:
        return "There are too few launches to say how small a change this run could have detected."
    sides = rows["side"].nunique() + 1
    all_rows = len(rows) * sides / 2 if "against" in rows else len(rows)  # in a race, any two sides meet
    chances = all_rows * column(rows, LOOKS).fillna(1).max()
    changes = detectable_change(paired["info_standard_error"], paired["info_launches"], threshold, chances)
    smallest, largest = f"{changes.min():.1f} %", f"{changes.max():.1f} %"
    span = smallest if smallest == largest else f"{smallest} to {largest}, depending on the row,"
    sentences = [f"At this spread, a true change of {span} would be detected about 9 times in 10."]

    unclear = paired[paired["verdict"] == "unclear"]
    needed = [launches_needed(row, threshold, chances) for _, row in unclear.iterrows()]
    reachable = [launches for launches in needed if launches is not None]
    if reachable:
        sentences.append(
            f"If the speedups and the spread are as measured, {max(reachable)} launches "
            f"a side would probably settle {len(reachable)} of the {len(needed)} unclear rows."
        )
    if unreachable := needed.count(None):
        sentences.append(
            f"{unreachable} of the {len(needed)} unclear rows are too noisy, or too near the threshold, "
            f"for {MAX_LAUNCHES} launches to settle."
        )
    return " ".join(sentences)


def detectable_change(error: pd.Series, pairs: pd.Series, threshold: float, chances: float) -> pd.Series:
    """Return the true change, in percent, that so many pairs with this standard error would rarely miss."""
    from scipy.special import nctdtrinc  # slow to import

    needed_t = statistics.paired_margin(1, pairs, chances)
    beyond_noise = error * nctdtrinc(pairs - 1, MISSES, needed_t)
    beyond_threshold = np.log1p(threshold / 100) + Z_90 * error
    return 100 * np.expm1(np.maximum(beyond_noise, beyond_threshold))


def launches_needed(row: pd.Series, threshold: float, chances: float) -> int | None:
    """Return the fewest launches a side that would probably give a row its verdict.

    Return None if `MAX_LAUNCHES` would not. `chances` is the number of rows times that of looks.
    """
    launches = np.arange(row["info_launches"] + 1, MAX_LAUNCHES + 1)
    error = row["info_standard_error"] * np.sqrt(row["info_launches"] / launches)
    margin = statistics.paired_margin(error, launches, chances)

    # A new run will measure another speedup. The verdict must hold at both ends of its likely range.
    lowest, highest = statistics.around(row["speedup"], Z_90 * error)
    verdict_if_low = statistics.verdict(lowest, *statistics.around(lowest, margin), threshold)
    verdict_if_high = statistics.verdict(highest, *statistics.around(highest, margin), threshold)
    enough = launches[(verdict_if_low == verdict_if_high) & (verdict_if_low != "unclear")]
    return int(enough[0]) if len(enough) else None
