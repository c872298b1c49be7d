"""The one step that settles each row's settings, side and launch, as ordinary columns.

It needs nothing but the columns that the readers gave, and a second pass changes nothing. That is
why a path, its DataFrame and its saved copy all compare alike.
"""

from pathlib import Path

import pandas as pd

from benchdata.formats.defaults import with_defaults
from benchdata.formats.extras import with_extras
from benchdata.table import COMMIT, REQUEST, ROUND, column, group_id, order_columns, setup_id
from benchdata.text.side_words import in_file_names


def identify(rows: pd.DataFrame, as_launches: bool = False) -> pd.DataFrame:
    """Fill in the default settings, and settle the columns `side`, `launch` and `name`.

    - rows: measurements, from one file or several.
    - as_launches: the user vouches that equal rows of different tables are launches.
    """
    rows = with_gaps_filled(with_extras(rows.reset_index(drop=True)))
    files = file_names(rows)
    if rows["side"].nunique() < 2 and files["side"].nunique() >= 2:  # labels in the text come first
        rows["side"] = files["side"].infer_objects()

    # A name that came from the file's name is set aside, so that it cannot tell launches apart.
    names = column(rows, "name").astype(object)
    is_named_by_file = (names == files["stem"]) | (names == files["rest"])
    rows = rows.drop(columns="name", errors="ignore").assign(name=names.mask(is_named_by_file))
    rows["launch"] = _launch_numbers(rows, as_launches)

    # Equal rows that are not launches may be from different machines, so they get their file's name.
    needs_name = is_named_by_file | (names.isna() & _files_overlap(rows))
    needs_name &= rows["launch"].isna()
    rows["name"] = rows["name"].mask(needs_name, _names_of_files(rows, files, names)).infer_objects()
    return order_columns(rows)


def with_gaps_filled(rows: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Fill in what only shows beside other rows: a file's only heading, and the defaults left out.

    `also` names settings whose default is wanted even if no row states them.
    """
    if "heading" in rows:
        headings = rows["heading"].astype(object).fillna(column(rows, "info_heading"))
        rows = rows.assign(heading=headings.infer_objects())
    return with_defaults(rows, *also)


def file_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Take each row's file name apart. `gen4-before.txt` has that `stem`, the `side` before, `rest` gen4."""
    stems = {source: Path(str(source)).stem for source in rows["source"].dropna().unique()}
    labels = in_file_names(set(stems.values()))
    parts = {}
    for source, stem in stems.items():
        label = labels[stem]
        rest = label.rest if label.side else stem
        parts[source] = (stem, label.side, rest or None)
    by_source = pd.DataFrame(list(parts.values()), list(parts), ["stem", "side", "rest"], dtype=object)
    return by_source.reindex(rows["source"]).set_axis(rows.index)


def _names_of_files(rows: pd.DataFrame, files: pd.DataFrame, earlier_names: pd.Series) -> pd.Series:
    """Name each row by its file. The name keeps its side's word only where that says something more."""
    is_the_rows_side = rows["side"] == files["side"]
    is_every_files_side = files["side"].nunique(dropna=False) == 1
    was_left_out_before = earlier_names == files["rest"]
    return files["rest"].where(is_the_rows_side | is_every_files_side | was_left_out_before, files["stem"])


def _files_overlap(rows: pd.DataFrame) -> bool:
    """Tell whether several files hold the same measurement of one side."""
    if rows["source"].nunique() < 2:
        return False
    return bool(rows["source"].groupby(setup_id(rows, "side")).nunique().max() > 1)


def _launch_numbers(rows: pd.DataFrame, as_launches: bool) -> pd.Series:
    """Number the launches of each set-up and build from 1, unless they have sound numbers already."""
    # Only rows that name their time, model file and hardware show by themselves that they are launches.
    names_hardware = column(rows, "cpu").notna() | column(rows, "device").notna()
    shows_launch = column(rows, "info_test_time").notna() & column(rows, "file").notna() & names_hardware
    if not as_launches and not shows_launch.any():
        return rows["launch"]

    has_clock = shows_launch | column(rows, ROUND).notna()
    launch_id = _launch_id_by_time(rows)
    if as_launches:  # adding the row count keeps the two kinds of id apart
        launch_id = launch_id.where(has_clock, len(rows) + _launch_id_by_place(rows))
    build_id = setup_id(rows, "side", COMMIT)
    shares_number = launch_id.groupby([build_id, rows["launch"]], dropna=False).transform("nunique") > 1
    build_needs_numbers = (rows["launch"].isna() | shares_number).groupby(build_id).transform("any")
    numbers = launch_id.groupby(build_id).rank(method="dense")
    needs_number = build_needs_numbers & (shows_launch | as_launches)
    return rows["launch"].astype(object).mask(needs_number, numbers).infer_objects()


def _launch_id_by_time(rows: pd.DataFrame) -> pd.Series:
    """Give each launch an id, in the order of time.

    The same time and value twice is one launch that was saved twice. In a run, the time alone tells.
    """
    values = rows[["value", "stddev"]].where(column(rows, ROUND).isna(), axis="index")
    in_order = rows.assign(**values).sort_values("measured_at", kind="stable")
    return group_id(in_order, ["info_test_time", "value", "stddev"]).sort_index()


def _launch_id_by_place(rows: pd.DataFrame) -> pd.Series:
    """Give an id to what one process printed: a table, a line, or all the requests in a log.

    Copies, which agree in every value, get one id.
    """
    is_in_table = column(rows, "info_table").notna()
    line = rows["line"].where(~is_in_table & column(rows, REQUEST).isna())
    # A line has too few values to tell a copy from a coincidence, so its whole file must agree.
    content = _content_id(rows, "source", "info_table").where(is_in_table, _content_id(rows, "source"))
    places = pd.DataFrame({"is_in_table": is_in_table, "content": content, "line": line})
    return group_id(places, places.columns)


def _content_id(rows: pd.DataFrame, *keys: str) -> pd.Series:
    """Number the groups of rows that agree in `keys`. Groups with the very same figures share a number."""
    groups = group_id(rows, keys)
    figures = group_id(rows, ["value", "stddev"]).groupby(groups).agg(tuple)
    return groups.map(pd.Series(pd.factorize(figures)[0], figures.index))
