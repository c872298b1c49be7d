"""Measurements and compared rows, reshaped for a first look."""

import pandas as pd

from benchdata.table import RESULTS, column, is_setting


def varying(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the columns that tell rows apart, and those with their results.

    - rows: measurements from `read`, or the `rows` of a comparison.

    Returns the same rows with fewer columns: the settings, file, side, test and so on where they have
    several values, then `value` and `stddev`, or `before`, `after`, `speedup` and the like.
    `constant` gives the settings that were left out.
    """
    names = [name for name in _describing_columns(rows) if rows[name].nunique(dropna=False) > 1]
    results = [name for name in ("value", "stddev", *RESULTS) if column(rows, name).notna().any()]
    return rows[names + results]


def constant(rows: pd.DataFrame) -> pd.Series:
    """List what all rows have in common, such as the model, the tool and the unit.

    - rows: measurements from `read`, or the `rows` of a comparison.

    Returns a Series with the one value of each such column, under the column's name.
    """
    names = [name for name in _describing_columns(rows) if rows[name].nunique(dropna=False) == 1]
    return pd.Series({name: rows[name].iloc[0] for name in names}, dtype=object).dropna()


def repetitions(measurements: pd.DataFrame) -> pd.DataFrame:
    """Split each measurement into the single repetitions that llama-bench's JSON and JSONL list.

    - measurements: rows from `read`. Those that list no repetitions are left out.

    Returns a row for each repetition, with its own `value`, and its number from 1 in `repetition`.
    """
    samples = column(measurements, "samples").reset_index(drop=True).dropna().explode()
    numbers = samples.groupby(level=0).cumcount() + 1
    rows = measurements.iloc[samples.index].reset_index(drop=True)
    rows = rows.drop(columns=["samples", "stddev", "repetitions"], errors="ignore")
    return rows.assign(value=samples.to_numpy(float), repetition=numbers.to_numpy())


def _describing_columns(rows: pd.DataFrame) -> list[str]:
    names = ["source", "tool", "side", "launch", *filter(is_setting, rows), "test", "phase", "unit"]
    return [name for name in names if name in rows]
