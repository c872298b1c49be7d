"""What a comparison means for a CI job, and how much it could have missed."""

import pandas as pd

from labbook.comparison.result import Comparison
from labbook.comparison.statistics import ENOUGH_LAUNCHES


def gate(comparison: Comparison) -> tuple[bool, str]:
    """Whether it passes, and why. Slower rows fail it, and so do baseline rows without a partner."""
    rows, unpaired = comparison.rows, comparison.unpaired
    slower = rows[rows["verdict"] == "slower"]
    missing = (unpaired["side"] == comparison.baseline).sum()
    reasons = []
    if len(slower):
        worst = 100 * (1 - slower["speedup"].min())
        reasons += [f"{len(slower)} of {len(rows)} rows are slower, by up to {worst:.1f} %."]
        if not slower["confirmed"].any():
            reasons += ["This is provisional: none of them rests on repeated launches in turn."]
    if missing:
        reasons += [f"{missing} measurements of {comparison.baseline} have no partner."]
    if reasons:
        return False, " ".join(["Failed:", *reasons])
    worst = max(100 * (1 - rows["low"].fillna(rows["speedup"]).min()), comparison.threshold)
    caveat = ""
    if rows["low"].isna().any():
        caveat = " The figures state no spread, so noise may hide more."
    elif (rows["info_launches"] < ENOUGH_LAUNCHES).any():
        caveat = " That is a rough range from too few launches, so noise may hide more."
    return (
        True,
        f"Passed: no row is slower. A slowdown of up to {worst:.1f} % could have been missed.{caveat}",
    )


def sensitivity(rows: pd.DataFrame, threshold: float) -> str:
    """How small a change these launches could have detected."""
    margins = (100 * (rows["high"] / rows["speedup"] - 1)).clip(lower=threshold).dropna()
    if margins.empty:
        return "There are too few launches to say how small a change this run could have detected."
    span = " to ".join(dict.fromkeys(f"{margin:.1f} %" for margin in (margins.min(), margins.max())))
    return (
        f"This run could have detected a change from about {span}, depending on the row. "
        "Four times the launches would halve that."
    )
