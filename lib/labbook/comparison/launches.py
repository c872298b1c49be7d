"""Which equal rows are launches of one set-up, and whether the launches took turns."""

import pandas as pd

from labbook.measurements import column


def mark_launches(rows: pd.DataFrame, as_launches: bool) -> pd.DataFrame:
    """Fill `launch` where the rows name their hardware and model file, or where the user vouches for it."""
    time = column(rows, "info_test_time")
    is_identified = time.notna() & column(rows, "file").notna()
    is_identified &= column(rows, "cpu").notna() | column(rows, "device").notna()
    if not as_launches and not is_identified.any():
        return rows
    # The same time and figure twice is one launch that was saved twice.
    found = _numbered(time, rows["value"], column(rows, "stddev")).where(is_identified)
    if as_launches:
        # Equal rows of one table may be different model files, so they share a launch and stay unpaired.
        by_table = _numbered(rows["source"], column(rows, "info_table").fillna(rows["line"]))
        found = found.fillna(len(rows) + by_table)
    return rows.assign(launch=rows["launch"].astype(object).fillna(found))


def ran_as_blocks(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """For each `pair`: whether all launches of one side are known to precede all of the other."""

    def precedes(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
        return (a["max"] <= b["min"]) & (a["min"] < b["max"])  # the times are in whole seconds

    old, new = (_times(side).groupby(side["pair"]).agg(["min", "max"]) for side in (before, after))
    return precedes(old, new) | precedes(new, old)


def _times(rows: pd.DataFrame) -> pd.Series:
    """When each row was measured. A spreadsheet may have respelled the dates."""
    spelled = column(rows, "info_test_time").astype(object)
    return pd.to_datetime(spelled.map(str, na_action="ignore"), errors="coerce", utc=True, format="mixed")


def _numbered(*columns: pd.Series) -> pd.Series:
    return columns[0].groupby(list(columns), dropna=False, sort=False).ngroup()
