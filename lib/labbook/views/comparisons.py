"""The tables of a comparison: what varies goes in columns, the rest in notes."""

from statistics import geometric_mean

import pandas as pd

from labbook.measurements import PHASES, is_setting, is_time, tidy
from labbook.views.labels import constants, describe, distinguishing, varying, with_test_names
from labbook.views.table import Table, figure, text


def comparison_tables(rows: pd.DataFrame, baseline: str, threshold: float) -> list[Table]:
    """A table for each side, tool and unit. The last one says how to read them all."""
    *tables, last = (
        speedup_table(tidy(group), f"{tool}: {baseline} → {side}")
        for (side, tool, _), group in rows.groupby(["side", "tool", "unit"], sort=False)
    )
    return [*tables, Table(last.title, last.cells, [*last.notes, *legend(rows, threshold)])]


def speedup_table(rows: pd.DataFrame, title: str) -> Table:
    """Rows of one tool and unit: both sides, the speedup, its range and the verdict."""
    rows = rows.sort_values("phase", key=lambda phases: phases.map(PHASES.index), kind="stable")
    shown = with_test_names(rows)
    needless = {"size", "params"} - set(distinguishing(shown))
    cells = shown[[name for name in varying(shown) if name not in needless]].copy()
    unit = rows["unit"].iloc[0]
    for side in ("before", "after"):
        cells[f"{side} {unit}"] = rows[side].map(figure)
    cells["speedup"] = rows["speedup"].map("{:.3f}".format)
    if rows["low"].notna().any():
        cells["range"] = [
            "" if pd.isna(low) else f"{low:.3f}–{high:.3f}"
            for low, high in zip(rows["low"], rows["high"], strict=True)
        ]
    is_provisional = ~rows["confirmed"] & (rows["verdict"] != "unclear")
    cells["verdict"] = rows["verdict"].mask(is_provisional, rows["verdict"] + "*")
    means = ", ".join(
        f"{phase} {geometric_mean(group['speedup']):.3f}"
        for phase, group in rows.groupby("phase", sort=False)
    )
    notes = [f"Geometric mean of the speedups: {means}."]
    notes += ["These are times, so the speedup is before / after."] * is_time(unit)
    notes += [f"All rows: {shared}." for shared in [constants(shown)] if shared]
    return Table(title, cells, notes)


def legend(rows: pd.DataFrame, threshold: float) -> list[str]:
    """What the verdicts of these rows rest on."""
    notes = [f"A change within {threshold:g} % counts as the same."]
    if not rows["confirmed"].all():
        notes.append("*\xa0Provisional. To confirm a verdict, launch each side three or more times, in turn.")
    if (rows["low"].notna() & ~rows["confirmed"]).any():
        notes.append("With fewer launches, a range is rough: it is no 95 % interval.")
    if rows["low"].isna().any():
        notes.append("Rows without a range have unknown spread.")
    return notes


def unpaired_table(unpaired: pd.DataFrame) -> Table:
    """Each measurement that found no partner, where it stands, and why."""
    lines = []
    for _, group in unpaired.groupby("tool", sort=False):
        shown = with_test_names(tidy(group))
        work = {"op", "test", "pp", "tg", "B", "phase"}
        names = [n for n in shown if n in work or (is_setting(n) and n in distinguishing(shown))]
        lines += [
            {
                "side": row["side"],
                "line": text(row["line"]),
                "measurement": describe(row, names),
                "value": f"{figure(row['value'])} {row['unit']}",
                "why": row["reason"],
            }
            for _, row in shown.iterrows()
        ]
    return Table("Without a partner", pd.DataFrame(lines))
