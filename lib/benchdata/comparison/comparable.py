"""Convert values where builds or people report the same thing differently."""

import pandas as pd

from benchdata.formats.defaults import with_one_load_mode
from benchdata.problems import Kind, Problem
from benchdata.table import LAST_DIGIT, REQUEST, USUAL_LAST_DIGIT, column
from benchdata.units import UNITS, known_unit

SERVER_RATES = (
    "Newer servers leave the first token out of their generation rate, and older ones count it. "
    "The older rates were recomputed in the newer way."
)


def comparable(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """Convert the rows to one unit for each quantity, and one meaning for each rate.

    Returns the rows, and a problem if a server's rates were recomputed. Raises InputError on an unknown unit.
    """
    rows = _in_shared_units(with_one_load_mode(rows))
    counts_first_token = _counts_first_token(rows)
    if counts_first_token.nunique() < 2:
        return rows, []
    is_older_rate = counts_first_token.reindex(rows.index, fill_value=False)
    factor = (1 - 1 / rows["info_tokens"]).where(is_older_rate, 1)
    return rows.assign(value=rows["value"] * factor), [Problem(Kind.CONVERTED, SERVER_RATES)]


def _in_shared_units(rows: pd.DataFrame) -> pd.DataFrame:
    """Convert `1.2 s` beside `900 ms` to the unit in which that test first comes."""
    names = rows["unit"].map({spelling: known_unit(spelling) for spelling in rows["unit"].unique()})
    quantities = names.map({name: unit.quantity for name, unit in UNITS.items()})
    tests = [quantities, *(column(rows, name) for name in ("tool", "phase", "op", "metric"))]
    shared_names = names.groupby(tests, dropna=False).transform("first")
    sizes = {name: unit.size for name, unit in UNITS.items()}
    factor = names.map(sizes) / shared_names.map(sizes)
    if (factor == 1).all():
        return rows.assign(unit=names)
    values = rows[["value", "stddev"]].astype(float)
    values[LAST_DIGIT] = column(rows, LAST_DIGIT).fillna(USUAL_LAST_DIGIT)
    return rows.assign(unit=shared_names, **values.mul(factor, axis="index"))


def _counts_first_token(rows: pd.DataFrame) -> pd.Series:
    """For each of a server's generation rates, tell whether it is n tokens over the time, and not n - 1."""
    timings = rows.reindex(columns=[REQUEST, "value", "info_ms", "info_tokens"])
    timings = timings[rows["phase"] == "generation"].dropna()
    seconds = timings["info_ms"] / 1000
    counted_tokens = timings["value"] * seconds
    # In a long reply, the rounding of the rate hides one token. There it makes no difference either.
    is_precise_enough = seconds * USUAL_LAST_DIGIT < 0.5
    return (counted_tokens > timings["info_tokens"] - 0.5)[is_precise_enough].astype(bool)
