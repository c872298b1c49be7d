"""Things in the input that a reader of the comparison should know about."""

import re

import pandas as pd

from labbook.comparison.statistics import Numbers
from labbook.measurements import column
from labbook.views.table import text

TYPED = re.compile(r"([-+]?\d{1,9}(?:\.(\d{1,9}))?) ?([%x×]?)")
MOST = 5  # warnings of one kind


def dropped_rows(before: Numbers, after: Numbers, launch: pd.Series) -> list[str]:
    """Given each pair's number of launches on either side."""
    short = ((before < before.max()) | (after < after.max())) & launch.notna()
    return [f"{short.sum()} of {len(short)} rows have fewer launches than the others."] * bool(short.any())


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
            readings = [scale * ratio, *[100 * (ratio - 1)] * is_percent]
            if all(abs(float(typed[1]) - reading) > rounding for reading in readings):
                place = f"{after['source'][n]}:{text(after['line'][n])}"
                warnings.append(
                    f"{place}: the table says {typed[0]}, but its figures give a speedup of {ratio:.3f}."
                )
    return warnings[:MOST]
