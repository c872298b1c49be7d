"""The tables of a comparison: what varies goes in columns, and the rest in notes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchdata.settings import PLACES
from benchdata.show.labels import describe, describe_shared, differing, distinguishing, with_test_names
from benchdata.show.table import Table, format_ratio, format_value
from benchdata.table import (
    LOOKS,
    PHASES,
    TESTS_OF,
    column,
    drop_empty_columns,
    format_cell,
    is_setting,
    select,
)
from benchdata.units import is_time

MAX_MEANS = 12  # for the models or devices of one table
MAX_BUILDS = 3  # pairs of them, in a note
MAX_NAME_IN_HEADER = 12  # characters
MAX_UNPAIRED = 200
MODEL_DETAILS = {"size", "params", "file"}  # the model's name implies them, as a rule
NAMED_IF_UNPAIRED = {"op", "pp", "tg", "B", "depth", "phase", "model", "heading", "name"}
PROVISIONAL = "*\xa0Provisional. To confirm a verdict, launch both sides in turn with labbook run."


def comparison_tables(
    rows: pd.DataFrame, baseline: str, has_baseline: bool, threshold: float, enough_launches: int
) -> list[Table]:
    """Make a table for each side, tool, unit and operation. The last one's notes say how to read them all.

    `enough_launches` is the number from which a row's range is a confidence interval.
    """
    if rows.empty:
        return [Table("No row has such a result.", pd.DataFrame())]
    keys = [name for name in ("side", "tool", TESTS_OF, "unit", "op") if name in rows]
    groups = rows.groupby(keys, sort=False, dropna=False)
    short_names = ("before", "after") if has_baseline else ("first", "second")
    has_several_ops = column(rows, "op").nunique() > 1
    *tables, last = (
        _speedup_table(drop_empty_columns(group), baseline, short_names, threshold, has_several_ops)
        for _, group in groups
    )
    notes = [*last.notes, _explain_ranges(rows, threshold, enough_launches)]
    if _is_provisional(rows).any():
        notes.append(PROVISIONAL)
    return [*tables, replace(last, notes=notes)]


def fastest_table(fastest: pd.DataFrame, baseline: str, threshold: float) -> Table:
    """Name the fastest side in each test, and those that cannot be told from it."""
    tests = with_test_names(fastest)
    key_columns = [name for name in _key_columns(tests) if name != "side"] or list(tests.filter(["test"]))
    cells = tests[key_columns].copy()
    cells["fastest"] = fastest["side"].where(fastest["confirmed"], fastest["side"] + "*")
    cells[f"over {baseline}"] = [format_ratio(speedup, threshold) for speedup in fastest["speedup"]]
    cells["cannot be told from"] = [", ".join(names) or "none" for names in fastest["tied_with"]]
    if fastest["left_out"].map(len).any():
        cells["left out"] = fastest["left_out"].map(", ".join)
    notes = [] if fastest["confirmed"].all() else [PROVISIONAL]
    return Table("The fastest side", cells, notes, len(key_columns))


def is_ladder(rows: pd.DataFrame) -> bool:
    """Tell whether each side was compared with the one before it, and not all with one baseline."""
    return bool(column(rows, "against").nunique() > 1)


def describe_confirmation(rows: pd.DataFrame) -> str:
    """Say in a sentence which verdicts are confirmed. An unclear row has none to confirm."""
    confirmed = rows["confirmed"][rows["verdict"] != "unclear"]
    if confirmed.empty:
        return "No row has a clear verdict."
    if not confirmed.any():
        return "The verdicts are provisional: none rests on launches in turn."
    if confirmed.all():
        return "Launches in turn confirm every clear verdict."
    return f"Launches in turn confirm all clear verdicts but {(~confirmed).sum()}."


def unpaired_table(unpaired: pd.DataFrame, paired: pd.DataFrame, max_rows: int = MAX_UNPAIRED) -> Table:
    """List each measurement that found no partner, with its line and the reason.

    Each is named by the settings that tell it from the others, and from the `paired` rows.
    """
    all_rows = pd.concat([unpaired, paired])
    records = []
    for tool, group in unpaired.head(max_rows).groupby("tool", sort=False):
        rows = with_test_names(drop_empty_columns(group))
        wanted = NAMED_IF_UNPAIRED.union(_key_columns(select(all_rows, tool=tool)))
        if "phase" not in rows:
            wanted.add("test")
        names = [name for name in rows if name in wanted]
        records += [
            {
                "side": row["side"],
                "line": format_cell(row["line"]),
                "measurement": describe(row, names),
                "value": f"{format_value(row['value'])} {row['unit']}",
                "why": row["reason"],
            }
            for _, row in rows.iterrows()
        ]
    notes = [f"{len(unpaired) - max_rows} more are in --format json."] if len(unpaired) > max_rows else []
    return Table("Without a partner", pd.DataFrame(records), notes)


def _speedup_table(
    rows: pd.DataFrame, baseline: str, short_names: tuple[str, str], threshold: float, names_op: bool
) -> Table:
    """Show rows of one side, tool and unit: both values, the speedup, its range and the verdict.

    `short_names` stand in the header for sides whose own names are too long. With `names_op`, the title
    has the operation.
    """
    side, tool, unit = rows[["side", "tool", "unit"]].iloc[0]
    if "against" in rows:
        baseline = rows["against"].iloc[0]
    phase_order = {phase: number for number, phase in enumerate(PHASES)}
    rows = rows.sort_values("phase", key=lambda phases: phases.map(phase_order), kind="stable")
    key_columns = _key_columns(with_test_names(rows))
    has_short_names = max(len(baseline), len(side)) <= MAX_NAME_IN_HEADER
    before_header, after_header = (baseline, side) if has_short_names else short_names

    cells = with_test_names(rows)[key_columns].copy()
    cells[f"{before_header} {unit}"] = rows["before"].map(format_value)
    cells[f"{after_header} {unit}"] = rows["after"].map(format_value)
    cells["speedup"] = [format_ratio(speedup, threshold) for speedup in rows["speedup"]]
    if rows["low"].notna().any():
        cells["range"] = [
            _format_range(low, high, threshold) for low, high in rows[["low", "high"]].to_numpy()
        ]
    cells["verdict"] = rows["verdict"].mask(_is_provisional(rows), rows["verdict"] + "*")

    notes = _notes_on_means(rows)
    if shared := _note_on_shared(rows, short_names):
        notes.append(shared)
    settings = rows.filter(["side", "phase", *filter(is_setting, rows)])
    subject = f"{tool}, {rows['op'].iloc[0]}" if names_op and "op" in rows else tool
    return Table(f"{subject}: {baseline} → {side}", cells, notes, len(key_columns), rows["speedup"], settings)


def _key_columns(rows: pd.DataFrame) -> list[str]:
    """List the columns that vary, less the model's details where the rows are told apart without them."""
    names = differing(rows)
    if MODEL_DETAILS.isdisjoint(names):
        return names
    details_last = sorted(rows, key=lambda name: name in MODEL_DETAILS)
    needless = MODEL_DETAILS.difference(distinguishing(rows[details_last]))
    return [name for name in names if name not in needless]


def _format_range(low: float, high: float, threshold: float) -> str:
    if np.isnan(low):
        return ""
    return f"{format_ratio(low, threshold)}–{format_ratio(min(high, 1e6), threshold)}"


def _is_provisional(rows: pd.DataFrame) -> pd.Series:
    return ~rows["confirmed"] & (rows["verdict"] != "unclear")


def _notes_on_means(rows: pd.DataFrame) -> list[str]:
    """Give each phase's mean, and that of each model or device. Means of single rows would say nothing."""
    if not _quantities(rows).duplicated().any():
        return []
    by_setup = []
    for name in PLACES:
        has_few_values = (
            name in rows and rows[name].nunique(dropna=False) > 1 and rows[name].nunique() <= MAX_MEANS
        )
        if has_few_values and rows.duplicated([name, "phase"]).any():
            groups = rows.groupby(name, sort=False)
            by_setup += [f"{format_cell(value)}: {_format_means(group)}." for value, group in groups]
    overall = f"Geometric mean of the speedups: {_format_means(rows)}."
    return [overall, *by_setup] if len(by_setup) < len(rows) else [overall]


def _format_means(rows: pd.DataFrame) -> str:
    mean_logs = np.log(rows["speedup"]).groupby(_quantities(rows), sort=False).mean()
    return ", ".join(f"{phase} {np.exp(mean_log):.3f}" for phase, mean_log in mean_logs.items())


def _quantities(rows: pd.DataFrame) -> pd.Series:
    """Name what each row measures: its phase, and its metric where the rows have several."""
    metrics = column(rows, "metric").map(format_cell).astype(str)
    needs_metric = (metrics != rows["phase"]) & (metrics.nunique() > 1)
    return rows["phase"].mask(needs_metric, rows["phase"] + " " + metrics).str.strip()


def _note_on_shared(rows: pd.DataFrame, short_names: tuple[str, str]) -> str:
    """Say what all rows of a table have in common: their settings, their builds, and that they are times."""
    sentences = []
    if settings := describe_shared(with_test_names(rows)):
        sentences.append(f"All rows: {settings}." if len(rows) > 1 else f"Measured: {settings}.")
    builds = column(rows, "info_builds").dropna().unique()
    if 0 < len(builds) <= MAX_BUILDS:
        sentences.append(f"Builds: {', '.join(builds)}.")
    if is_time(rows["unit"].iloc[0]):
        sentences.append(f"Less is better, so the speedup is {' / '.join(short_names)}.")
    return " ".join(sentences)


def _explain_ranges(rows: pd.DataFrame, threshold: float, enough_launches: int) -> str:
    """Say what the verdicts and the ranges rest on."""
    launches, has_range = rows["info_launches"], rows["low"].notna()
    sentences = [f"A change within {threshold:g} % counts as the same."]
    if (has_range & (launches < enough_launches)).any():
        sentences.append(f"With fewer than {enough_launches} launches a side, a range is only rough.")
    if launches.max() >= enough_launches:
        subject = "The ranges together have" if len(rows) > 1 else "The range has"
        sentences.append(f"{subject} 95 % confidence, over {launches.max()} launches a side.")
    if column(rows, LOOKS).notna().any():
        sentences.append("That allows for the run's looks at its results, to decide when to stop.")
    if not has_range.any():
        sentences.append("The spread is unknown.")
    elif not has_range.all():
        sentences.append("Rows without a range have unknown spread.")
    return " ".join(sentences)
