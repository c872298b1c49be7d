"""What a comparison means for a CI job, and how much it could have missed."""

from labbook.comparison.result import Comparison
from labbook.comparison.statistics import ENOUGH_LAUNCHES
from labbook.measurements import NOT_READ, alike


def gate(comparison: Comparison, fail_on_unclear: bool = False) -> tuple[bool, str]:
    """Whether it passes, and why, in one line.

    It fails on a slower row, on a row of the baseline that some side lacks, and on unread input.
    With `fail_on_unclear`, it also fails unless every row excludes a loss beyond the threshold.
    """
    rows, unpaired = comparison.rows, comparison.unpaired
    slower = rows[rows["verdict"] == "slower"]
    missing = alike(unpaired[unpaired["side"] == comparison.baseline]).nunique()
    is_safe = rows["low"] >= 1 / (1 + comparison.threshold / 100)  # not without an interval
    reasons = []
    if len(slower):
        worst = 100 * (1 - slower["speedup"].min())
        reasons += [f"{len(slower)} of {len(rows)} rows are slower, by up to {worst:.1f} %."]
        if not slower["confirmed"].any():
            reasons += ["This is provisional: none of them rests on repeated launches in turn."]
    if missing:
        reasons += [f"{missing} measurements of {comparison.baseline} have no partner."]
    if any(f": {NOT_READ}: " in warning for warning in comparison.warnings):
        reasons += ["The input has results that were not read; the warnings name their lines."]
    if fail_on_unclear and (unclear := (~is_safe & (rows["verdict"] != "slower")).sum()):
        reasons += [f"{unclear} of {len(rows)} rows do not exclude a loss beyond {comparison.threshold:g} %."]

    worst = max(100 * (1 - rows["low"].fillna(rows["speedup"]).min()), comparison.threshold)
    caveat = ""
    if rows["low"].isna().any():
        caveat = " The figures state no spread, so noise may hide more."
    elif (rows["info_launches"] < ENOUGH_LAUNCHES).any():
        caveat = " That is a rough range from too few launches, so noise may hide more."
    if reasons:
        return (
            False,
            f"Failed: {' '.join(reasons)} A slowdown of up to {worst:.1f} % is not excluded.{caveat}",
        )
    return (
        True,
        f"Passed: no row is slower. A slowdown of up to {worst:.1f} % could have been missed.{caveat}",
    )
