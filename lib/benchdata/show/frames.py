"""Measurements and compared rows, reshaped for a first look."""

import pandas as pd

from benchdata.table import RESULTS, column, is_setting


def varying(rows: pd.DataFrame) -> pd.DataFrame:
    """Only what tells these rows apart, and their figures."""
    names = [name for name in _described_by(rows) if rows[name].nunique(dropna=False) > 1]
    figures = [name for name in ("value", "stddev", *RESULTS) if column(rows, name).notna().any()]
    return rows[names + figures]


def constant(rows: pd.DataFrame) -> pd.Series:
    """What `varying` leaves out, because all rows have it in common."""
    names = [name for name in _described_by(rows) if rows[name].nunique(dropna=False) == 1]
    return pd.Series({name: rows[name].iloc[0] for name in names}, dtype=object).dropna()


def repetitions(measurements: pd.DataFrame) -> pd.DataFrame:
    """A row for each single `repetition` that llama-bench's JSON lists, with its own `value`."""
    samples = column(measurements, "samples").reset_index(drop=True).dropna().explode()
    rows = measurements.iloc[samples.index].drop(
        columns=["samples", "stddev", "repetitions"], errors="ignore"
    )
    place = samples.groupby(level=0).cumcount() + 1
    return rows.assign(value=samples.to_numpy(float), repetition=place.to_numpy()).reset_index(drop=True)


def _described_by(rows: pd.DataFrame) -> list[str]:
    names = ["source", "tool", "side", "launch", *filter(is_setting, rows), "test", "phase", "unit"]
    return [name for name in names if name in rows]
