"""How small a change a run could have detected, and how many launches would settle the rest."""

import numpy as np
import pandas as pd

from benchdata.comparison import statistics
from benchdata.table import column

MAX_LAUNCHES = 1000
Z_90 = 1.28  # standard errors: an estimate falls further to one side one time in ten


def sensitivity(rows: pd.DataFrame, threshold: float) -> str:
    """Say the smallest change that a run could detect, and how many launches would settle its unclear rows.

    Args:
        rows: The compared rows of the run.
        threshold: The percentage below which a change counts as the same.
    """
    paired = rows[column(rows, "info_standard_error").notna()]
    if paired.empty:
        return "There are too few launches to say how small a change this run could have detected."
    margins = (100 * (paired["high"] / paired["speedup"] - 1)).clip(lower=threshold)
    smallest, largest = f"{margins.min():.1f} %", f"{margins.max():.1f} %"
    span = smallest if smallest == largest else f"{smallest} to {largest}"
    sentences = [f"This run could have detected a change from about {span}, depending on the row."]

    unclear = paired[paired["verdict"] == "unclear"]
    needed = [launches_needed(row, threshold, len(rows)) for _, row in unclear.iterrows()]
    reachable = [launches for launches in needed if launches is not None]
    if reachable:
        sentences.append(
            f"If the speedups and the spread are as measured, a new run of {max(reachable)} launches "
            f"a side would probably settle {len(reachable)} of the {len(needed)} unclear rows."
        )
    if unreachable := needed.count(None):
        sentences.append(
            f"{unreachable} of the {len(needed)} unclear rows are too noisy, or too near the threshold, "
            f"for {MAX_LAUNCHES} launches to settle."
        )
    return " ".join(sentences)


def launches_needed(row: pd.Series, threshold: float, row_count: int) -> int | None:
    """Return the fewest launches a side that would probably give a row its verdict.

    Return None if `MAX_LAUNCHES` would not. `row_count` is the number of rows that are judged together.
    """
    fewest = max(row["info_launches"] + 1, statistics.ENOUGH_TO_PAIR)
    launches = np.arange(fewest, MAX_LAUNCHES + 1)
    error = row["info_standard_error"] * np.sqrt(row["info_launches"] / launches)
    margin = statistics.paired_margin(error, launches, row_count)

    # A new run will measure another speedup. The verdict must hold at both ends of its likely range.
    lowest, highest = statistics.around(row["speedup"], Z_90 * error)
    verdict_if_low = statistics.verdict(lowest, *statistics.around(lowest, margin), threshold)
    verdict_if_high = statistics.verdict(highest, *statistics.around(highest, margin), threshold)
    enough = launches[(verdict_if_low == verdict_if_high) & (verdict_if_low != "unclear")]
    return int(enough[0]) if len(enough) else None
