"""The tables of a comparison: what varies goes in columns, the rest in notes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchdata.settings import PLACES
from benchdata.show import terminal
from benchdata.show.labels import constants, describe, differing, distinguishing, with_test_names
from benchdata.show.table import Table, format_ratio, format_value
from benchdata.table import PHASES, column, drop_empty_columns, format_cell
from benchdata.units import is_time

MOST_MEANS = 12  # for the models or devices of one table


def comparison_tables(rows: pd.DataFrame, baseline: str, threshold: float) -> list[Table]:
    """A table for each side, tool, unit and operation. The last one says how to read them all."""
    if rows.empty:
        return [Table("No row has such a result.", pd.DataFrame())]
    kinds = [name for name in ("side", "tool", "unit", "op") if name in rows]
    *tables, last = (
        speedup_table(drop_empty_columns(group), f"{tool}: {baseline} → {side}", (baseline, side), threshold)
        for (side, tool, *_), group in rows.groupby(kinds, sort=False, dropna=False)
    )
    return [*tables, replace(last, notes=[*last.notes, *legend(rows, threshold)])]


def speedup_table(rows: pd.DataFrame, title: str, names: tuple[str, str], threshold: float) -> Table:
    """Rows of one tool and unit: both sides, the speedup, its range and the verdict."""
    rows = rows.sort_values(
        "phase", key=lambda phases: phases.map({p: n for n, p in enumerate(PHASES)}), kind="stable"
    )
    shown = with_test_names(rows)
    varying = differing(shown)
    implied = {"size", "params", "file"} & set(varying)  # by the model, as a rule
    needless = implied and implied - set(
        distinguishing(shown[sorted(shown, key=lambda name: name in implied)])
    )
    cells = shown[[name for name in varying if name not in needless]].copy()
    keys, unit = len(cells.columns), rows["unit"].iloc[0]
    for side, name in zip(("before", "after"), names, strict=True):
        cells[f"{name if max(map(len, names)) <= 12 else side} {unit}"] = rows[side].map(format_value)
    cells["speedup"] = rows["speedup"].map(lambda speedup: format_ratio(speedup, threshold))
    if rows["low"].notna().any():
        bounds = rows[["low", "high"]].to_numpy().tolist()
        cells["range"] = [
            ""
            if np.isnan(low)
            else f"{format_ratio(low, threshold)}–{format_ratio(min(high, 1e6), threshold)}"
            for low, high in bounds
        ]
    is_provisional = ~rows["confirmed"] & (rows["verdict"] != "unclear")
    cells["verdict"] = rows["verdict"].mask(is_provisional, rows["verdict"] + "*")
    notes = [f"Geometric mean of the speedups: {_means(rows)}.", *_means_by_place(rows, varying)]
    if is_time(unit):
        notes.append("These are times, so the speedup is before / after.")
    if 0 < len(builds := column(rows, "info_builds").dropna().unique()) <= 3:
        notes.append(f"Builds: {', '.join(builds)}.")
    notes += [f"All rows: {shared}." for shared in [constants(shown)] if shared]
    return Table(title, cells, notes, keys, rows["speedup"])


def _means(rows: pd.DataFrame) -> str:
    means = np.exp(np.log(rows["speedup"]).groupby(rows["phase"], sort=False).mean())
    return ", ".join(f"{phase} {mean:.3f}" for phase, mean in means.items())


def _means_by_place(rows: pd.DataFrame, varying: list[str]) -> list[str]:
    """The same for each model or device, where there are several."""
    notes = []
    for name in PLACES:
        if name in varying and rows[name].nunique() <= MOST_MEANS:
            groups = rows[[name, "phase", "speedup"]].groupby(name, sort=False)
            notes += [f"{format_cell(value)}: {_means(group)}." for value, group in groups]
    return notes if len(notes) < len(rows) else []


def basis(rows: pd.DataFrame) -> str:
    """Which verdicts are confirmed. An unclear row has none to confirm."""
    confirmed = rows["confirmed"][rows["verdict"] != "unclear"]
    if confirmed.empty:
        return "No row has a clear verdict."
    if not confirmed.any():
        return "The verdicts are provisional: none rests on launches in turn."
    if confirmed.all():
        return "Launches in turn confirm every clear verdict."
    return f"Launches in turn confirm all clear verdicts but {(~confirmed).sum()}."


def legend(rows: pd.DataFrame, threshold: float) -> list[str]:
    """What the verdicts of these rows rest on."""
    notes = [f"A change within {threshold:g} % counts as the same."]
    if (~rows["confirmed"] & (rows["verdict"] != "unclear")).any():
        notes.append("*\xa0Provisional. To confirm a verdict, launch both sides in turn with labbook run.")
    if (rows["low"].notna() & (rows["info_launches"] < 3)).any():
        notes.append("With fewer than three launches a side, a range is rough: it is no 95 % interval.")
    if (most := rows["info_launches"].max()) >= 3:
        notes.append(f"Ranges over {most} launches a side hold for all rows together, with 95 % confidence.")
    if (column(rows, "info_pairs_kept") < rows["info_launches"]).any():
        notes.append("The figures leave out the fifth of the pairs of launches at each extreme.")
    if rows["low"].isna().any():
        notes.append("Rows without a range have unknown spread.")
    return notes


def unpaired_table(unpaired: pd.DataFrame, most: int = 200) -> Table:
    """Each measurement that found no partner, where it stands, and why."""
    lines = []
    for _, group in unpaired.head(most).groupby("tool", sort=False):
        shown = with_test_names(drop_empty_columns(group))
        wanted = {"op", "pp", "tg", "B", "depth", "phase", "model", "heading", "name"}
        wanted |= {*distinguishing(shown), *["test"] * ("phase" not in shown)}
        names = [name for name in shown if name in wanted]
        lines += [
            {
                "side": row["side"],
                "line": format_cell(row["line"]),
                "measurement": describe(row, names),
                "value": f"{format_value(row['value'])} {row['unit']}",
                "why": row["reason"],
            }
            for _, row in shown.iterrows()
        ]
    notes = [f"{len(unpaired) - most} more are in --format json."] if len(unpaired) > most else []
    return Table("Without a partner", pd.DataFrame(lines), notes)


def without_partners(unpaired: pd.DataFrame) -> str:
    """The first of them, for a message."""
    return terminal.render([unpaired_table(unpaired, most=20)])
