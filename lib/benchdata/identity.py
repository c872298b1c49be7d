"""The one step that settles each row's settings, side and launch, as ordinary columns.

It needs nothing but the columns that the readers gave, and a second pass changes nothing. That is
why a path, its DataFrame and its saved copy all compare alike.
"""

from pathlib import Path

import pandas as pd

from benchdata.formats.defaults import with_defaults
from benchdata.formats.extras import with_extras
from benchdata.table import COMMIT, REQUEST, ROUND, column, group_id, order_columns, setup_id
from benchdata.text.side_words import in_file_name


def identify(rows: pd.DataFrame, as_launches: bool = False) -> pd.DataFrame:
    """With `as_launches`, the user vouches that equal rows of different tables are launches."""
    rows = with_gaps_filled(with_extras(rows.reset_index(drop=True)))
    files, given = file_names(rows), column(rows, "name").astype(object)
    is_filed = (given == files["stem"]) | (given == files["rest"])  # and not a table's own column
    rows = rows.drop(columns="name", errors="ignore").assign(name=given.mask(is_filed))
    if rows["side"].nunique() < 2 <= files["side"].nunique():  # labels in the text come first
        rows["side"] = files["side"].infer_objects()
    rows["launch"] = _launches(rows, as_launches)

    # Equal rows that are not launches may be from different machines, so they keep their file's name.
    if rows["source"].nunique() > 1 and rows["source"].groupby(setup_id(rows, "side")).nunique().max() > 1:
        is_filed |= given.isna()
    says_side = (rows["side"] == files["side"]) | (files["side"].nunique(dropna=False) == 1)
    names = files["rest"].where(says_side | (given == files["rest"]), files["stem"])
    rows["name"] = rows["name"].mask(is_filed & rows["launch"].isna(), names).infer_objects()
    return order_columns(rows)


def with_gaps_filled(rows: pd.DataFrame, *also: str) -> pd.DataFrame:
    """What only shows beside other rows: the defaults left out, and a file's only heading."""
    if "heading" in rows:
        headings = rows["heading"].astype(object).fillna(column(rows, "info_heading"))
        rows = rows.assign(heading=headings.infer_objects())
    return with_defaults(rows, *also)


def file_names(rows: pd.DataFrame) -> pd.DataFrame:
    """For a row of `gen4-before.txt`: its `stem`, the `side` before, and the `rest` gen4."""
    parts = {}
    for source in rows["source"].dropna().unique():
        label = in_file_name(stem := Path(str(source)).stem)
        parts[source] = stem, label.side, (label.rest or None) if label.side else stem
    by_source = pd.DataFrame(list(parts.values()), list(parts), ["stem", "side", "rest"], dtype=object)
    return by_source.reindex(rows["source"]).set_axis(rows.index)


def _launches(rows: pd.DataFrame, as_launches: bool) -> pd.Series:
    """Count the launches of each build, where rows name their hardware, model file and time."""
    is_dated = column(rows, "info_test_time").notna() & column(rows, "file").notna()
    is_dated &= column(rows, "cpu").notna() | column(rows, "device").notna()
    if not as_launches and not is_dated.any():
        return rows["launch"]
    # The same time and figure twice is one launch that was saved twice. A run's clock needs no figure.
    figures = rows[["value", "stddev"]].where(column(rows, ROUND).isna(), axis="index")
    dated = rows.assign(**figures).sort_values("measured_at", kind="stable")
    occasion = group_id(dated, ["info_test_time", "value", "stddev"]).sort_index()
    occasion = occasion.where(is_dated | column(rows, ROUND).notna(), len(rows) + _printouts(rows))

    builds = setup_id(rows, "side", COMMIT)
    clashes = occasion.groupby([builds, rows["launch"]], dropna=False).transform("nunique") > 1
    is_open = (rows["launch"].isna() | clashes).groupby(builds).transform("any") & (is_dated | as_launches)
    counted = occasion.groupby(builds).rank(method="dense")
    return rows["launch"].astype(object).mask(is_open, counted).infer_objects()


def _printouts(rows: pd.DataFrame) -> pd.Series:
    """Number what one process printed: a table, a line, or all the requests in a log.

    Copies, which agree in every figure, get one number.
    """
    is_table = column(rows, "info_table").notna()
    place = rows["line"].astype(float).mask(is_table, column(rows, "info_table").astype(float))
    place = place.mask(column(rows, REQUEST).notna())
    figures = (rows["value"].map(str) + "±" + rows["stddev"].map(str) + " ").astype(object)
    in_file, in_place = (
        figures.groupby(group_id(rows.assign(place=place), names)).transform("".join)
        for names in (["source"], ["source", "place"])
    )
    # A line has too few figures to tell a copy from a coincidence, so its whole file must agree.
    content = in_place.where(is_table, in_file.map(hash).map(str) + place.map(str))
    return pd.Series(pd.factorize(content)[0], rows.index)
