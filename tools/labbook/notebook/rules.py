"""The usual rules for a claim. Each takes one set-up's compared rows, and their comparison."""

from collections.abc import Callable
from statistics import geometric_mean

import pandas as pd

from benchdata.comparison import Comparison
from benchdata.comparison.gate import LossOutcome, check_for_loss

Ruling = tuple[bool | None, str]  # whether the claim holds (None: cannot tell), and why
LARGE_GAIN = 1.1


def gain(rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Test that the mean speedup passes the threshold, that some row is faster, and that none is slower."""
    verdicts = set(rows["verdict"])
    mean = geometric_mean(rows["speedup"])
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


def large_gain(rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Test for a gain whose mean speedup is at least `LARGE_GAIN`."""
    least = f"{100 * (LARGE_GAIN - 1):.0f} %, which we take as the least for a large gain"
    if geometric_mean(rows["speedup"]) < LARGE_GAIN and set(rows["verdict"]) != {"unclear"}:
        return False, f"The mean falls short of a gain of {least}."
    holds, reason = gain(rows, comparison)
    if holds:
        return True, f"The mean gain is above {least}."
    return holds, reason


def significant_gain(rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Test for a gain in which repeated launches confirm every faster row."""
    holds, reason = gain(rows, comparison)
    if holds and not rows["confirmed"][rows["verdict"] == "faster"].all():
        return None, "The mean is a gain, but significance takes three or more launches a side, in turn."
    return holds, reason


def no_change(rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Test that every row's whole range lies within the threshold."""
    if moved := rows["verdict"].isin(["faster", "slower"]).sum():
        return False, f"{moved} of {len(rows)} rows move by more than the threshold."
    if not (rows["verdict"] == "same").all():
        return None, "The spread of some rows is too wide."
    has_no_loss, reason = no_loss(rows, comparison)
    if not has_no_loss:
        return None, reason
    return True, "Every row lies within the threshold, with its whole range."


def no_loss(rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Test that no row loses more than the threshold, as `--fail-on-regression` does."""
    check = check_for_loss(rows, comparison.problems, comparison.threshold)
    if check.outcome is LossOutcome.NO_LOSS:
        return True, "No row loses more than the threshold."
    holds = False if check.outcome is LossOutcome.LOSS else None
    return holds, " ".join(check.reasons)


RULES: dict[str, Callable[[pd.DataFrame, Comparison], Ruling]] = {
    "gain": gain,
    "large gain": large_gain,
    "significant gain": significant_gain,
    "no change": no_change,
    "no loss": no_loss,
}
