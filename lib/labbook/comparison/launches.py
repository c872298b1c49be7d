"""Which equal rows are launches of one set-up, and whether the launches took turns."""

import pandas as pd

from labbook.measurements import column


def mark_launches(rows: pd.DataFrame, as_launches: bool) -> pd.DataFrame:
    """Fill `launch` where the rows name their hardware and model file, or where the user vouches for it."""
    time = column(rows, "info_test_time")
    is_identified = time.notna() & column(rows, "file").notna()
    is_identified &= column(rows, "cpu").notna() | column(rows, "device").notna()
    if as_launches or is_identified.any():
        # The same time and figure twice is one launch that was saved twice.
        by_figure = _numbered(time, rows["value"], column(rows, "stddev")).where(is_identified)
        # Equal rows of one table may be different model files, so they share a launch and stay unpaired.
        by_place = -1 - _numbered(rows["source"], column(rows, "info_table").fillna(rows["line"]))
        found = by_figure.fillna(by_place) if as_launches else by_figure
        rows = rows.assign(launch=rows["launch"].astype(object).fillna(found))
    return rows


def ran_as_blocks(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """For each `pair`: whether all launches of one side are known to precede all of the other."""
    spans = []
    for side in (before, after):
        text = column(side, "info_test_time").astype(object)
        times = pd.to_datetime(text, errors="coerce", utc=True, format="ISO8601")
        if (odd := times.isna() & text.notna()).any():  # a spreadsheet's spelling
            times = pd.to_datetime(
                text.where(odd).astype(str), errors="coerce", utc=True, format="mixed"
            ).fillna(times)
        spans.append(times.groupby(side["pair"]).agg(["min", "max"]))
    a, b = spans
    return ((a["max"] <= b["min"]) & (a["min"] < b["max"])) | ((b["max"] <= a["min"]) & (b["min"] < a["max"]))


def _numbered(*columns: pd.Series) -> pd.Series:
    return columns[0].groupby(list(columns), dropna=False, sort=False).ngroup()
