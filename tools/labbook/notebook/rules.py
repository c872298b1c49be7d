"""The usual rules for a claim. Each takes one set-up's compared rows, and their comparison."""

from collections.abc import Callable
from statistics import geometric_mean

import pandas as pd

from benchdata.comparison import Comparison
from benchdata.comparison.gate import Outcome, check_for_loss

Finding = tuple[bool | None, str]  # whether the claim holds (None: cannot tell), and why
LARGE_GAIN = 1.1


def gain(rows: pd.DataFrame, comparison: Comparison) -> Finding:
    verdicts, mean = set(rows["verdict"]), geometric_mean(rows["speedup"])
    limit = 1 + comparison.threshold / 100
    if verdicts == {"unclear"}:
        return None, "The spread of every row is too wide."
    if mean < 1 / limit:
        return False, "The mean is a loss beyond the threshold."
    if {"faster", "slower"} <= verdicts:
        return None, "Some rows are faster, and some slower."
    if mean > limit and "faster" in verdicts:
        return True, "The mean is a gain beyond the threshold, and no row is slower."
    if verdicts == {"same"} and rows["confirmed"].all():
        return False, "Repeated launches put every row within the threshold."
    return None, "The mean is within the threshold, or no row is clearly faster."


def large_gain(rows: pd.DataFrame, comparison: Comparison) -> Finding:
    least = f"{100 * (LARGE_GAIN - 1):.0f} %, which we take as the least for a large gain"
    if geometric_mean(rows["speedup"]) < LARGE_GAIN and set(rows["verdict"]) != {"unclear"}:
        return False, f"The mean falls short of a gain of {least}."
    holds, reason = gain(rows, comparison)
    return holds, f"The mean gain is above {least}." if holds else reason


def significant_gain(rows: pd.DataFrame, comparison: Comparison) -> Finding:
    holds, reason = gain(rows, comparison)
    if holds and not rows["confirmed"][rows["verdict"] == "faster"].all():
        return None, "The mean is a gain, but significance takes three or more launches a side, in turn."
    return holds, reason


def no_change(rows: pd.DataFrame, comparison: Comparison) -> Finding:
    if moved := rows["verdict"].isin(["faster", "slower"]).sum():
        return False, f"{moved} of {len(rows)} rows move by more than the threshold."
    if (rows["verdict"] == "same").all():
        holds, reason = no_loss(rows, comparison)
        if not holds:
            return None, reason
        return True, "Every row lies within the threshold, with its whole range."
    return None, "The spread of some rows is too wide."


def no_loss(rows: pd.DataFrame, comparison: Comparison) -> Finding:
    check = check_for_loss(rows, comparison.problems, comparison.threshold)
    if check.outcome is Outcome.NO_LOSS:
        return True, "No row loses more than the threshold."
    return (False if check.outcome is Outcome.LOSS else None), " ".join(check.reasons)


RULES: dict[str, Callable[[pd.DataFrame, Comparison], Finding]] = {
    "gain": gain,
    "large gain": large_gain,
    "significant gain": significant_gain,
    "no change": no_change,
    "no loss": no_loss,
}
