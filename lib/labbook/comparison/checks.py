"""Things in the input that a reader of the comparison should know about."""

import re

import pandas as pd

from labbook.comparison.statistics import Sample, has_enough_launches
from labbook.measurements import column, text

TYPED = re.compile(r"([-+]?\d{1,9}(?:\.(\d{1,9}))?) ?([%x×]?)")
MOST = 5  # warnings of one kind


def odd_launches(before: Sample, after: Sample, launch: pd.Series) -> list[str]:
    """Rows that some launches lack, and launches that look like copies of each other."""
    warnings = []
    short = (
        (before.launches < before.launches.max()) | (after.launches < after.launches.max())
    ) & launch.notna()
    if short.any():
        warnings.append(f"{short.sum()} of {len(short)} rows have fewer launches than the others.")
    if (flat := has_enough_launches(before, after) & (before.between + after.between == 0)).any():
        warnings.append(
            f"In {flat.sum()} rows, all launches of each side gave exactly the same figure. "
            "If they are copies, or rounded too coarsely, their range and verdict mean nothing."
        )
    return warnings


def token_counts(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """Both frames have one row for each pair."""
    old, new = column(before, "info_tokens"), column(after, "info_tokens")
    differ = (old != new) & old.notna() & new.notna() & (after["tool"] == "timings")
    return [
        f"The {after['phase'][n]} runs differ in their token counts ({text(old[n])} and {text(new[n])}), "
        "and speed depends on length."
        for n in differ.index[differ][:MOST]
    ]


def typed_speedups(before: pd.DataFrame, after: pd.DataFrame, speedups: pd.Series) -> list[str]:
    """A line with two figures and a speedup that does not follow from them, rounding allowed for."""
    warnings = []
    names = [name for name in after if re.match(r"info_(speed.?up|ratio|delta|change|diff|gain|.*%)", name)]
    for name in names:
        is_checkable = (
            after[name].notna() & (after["line"] == before["line"]) & ~after["line"].duplicated(keep=False)
        )
        for n in after.index[is_checkable]:
            typed, ratio = TYPED.fullmatch(text(after[name][n]).replace("−", "-")), speedups[n]
            if not typed or not (typed[3] or re.search("speed|ratio|%", name)):
                continue
            is_percent = typed[3] == "%" or "%" in name
            scale = 100 if is_percent else 1
            last_digit = 10.0 ** -max(len(typed[2] or ""), not is_percent)  # 1.00 was read as 1
            rounding = last_digit + scale * ratio * sum(0.005 / side["value"][n] for side in (before, after))
            readings = [100 * ratio, 100 * (ratio - 1)] if is_percent else [ratio]
            if all(abs(float(typed[1]) - reading) > rounding for reading in readings):
                place = f"{after['source'][n]}:{text(after['line'][n])}"
                warnings.append(
                    f"{place}: the table says {typed[0]}, but its figures give a speedup of {ratio:.3f}."
                )
    return warnings[:MOST]
