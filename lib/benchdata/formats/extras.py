"""What the rows already say, in forms that are pleasant to plot: names, numbers and timestamps."""

import pandas as pd

from benchdata.table import TOOLS_WITH_TEST_NAMES, as_tools_rows, column, format_cell
from benchdata.text.dates import read_dates
from benchdata.text.numbers import Unreadable


def with_extras(rows: pd.DataFrame) -> pd.DataFrame:
    """Derive `test`, `size_gib`, `params_b` and `measured_at` anew."""
    tests = test_names(rows)
    own_tests = column(rows, "test").where(tests.isna())
    if own_tests.notna().any():
        rows = rows.assign(its_test=own_tests)  # a user's own column of that name tells rows apart
    return rows.assign(
        test=tests.where(tests.notna(), column(rows, "its_test")),
        size_gib=_amounts(column(rows, "size"), {"mib": 2**-10, "gib": 1}),
        params_b=_amounts(column(rows, "params"), {"m": 1e-3, "b": 1}),
        measured_at=_timestamps(column(rows, "info_test_time")),
    )


def test_names(rows: pd.DataFrame) -> pd.Series:
    """Return llama-bench's names for its tests, such as `pp512` or `tg128 @ d4096`."""
    sizes = rows.reindex(columns=["pp", "tg", "depth"]).apply(pd.to_numeric, errors="coerce")
    tests = pd.Series([name_of_test(*row) for row in sizes.to_numpy(float)], rows.index, dtype=object)
    return tests.where(as_tools_rows(rows)["tool"].isin(TOOLS_WITH_TEST_NAMES)).infer_objects()


def name_of_test(pp: float, tg: float, depth: float) -> str | None:
    """Name a test by its counts of tokens, as llama-bench does. One without any work has no name."""
    work = "+".join(f"{name}{size:.0f}" for name, size in [("pp", pp), ("tg", tg)] if size > 0)
    if not work:
        return None
    return f"{work} @ d{depth:.0f}" if depth > 0 else work


def name_of_request(pp: float, tg: float, depth: float) -> str:
    """Spell a test as one word, such as `tg64@d8000`, for `labbook run --request`."""
    return (name_of_test(pp, tg, depth) or "").replace(" ", "")


def _timestamps(cells: pd.Series) -> pd.Series:
    """Read the dates, but leave gaps if they can be read in two ways. Only a history refuses those."""
    try:
        return read_dates(cells)
    except Unreadable:
        return read_dates(cells.where(cells.isna()))


def _amounts(cells: pd.Series, units: dict[str, float]) -> pd.Series:
    """Convert cells such as `512.00 MiB` to numbers, by the size of each unit."""
    texts = cells.dropna().map(format_cell).astype(str).str.lower()
    parts = texts.str.extract(r"^(\d+(?:\.\d+)?) ?([a-z]+)$")
    return (parts[0].astype(float) * parts[1].map(units).astype(float)).reindex(cells.index)
