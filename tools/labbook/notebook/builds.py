"""Which build each row of a history is from, and in what order the builds came."""

import re

import pandas as pd

from benchdata import InputError
from benchdata.settings import BUILD_COLUMNS, FIRST_BUILD
from benchdata.table import COMMIT, column, format_cell
from benchdata.text.dates import read_dates
from benchdata.text.numbers import Unreadable

RELEASE = r".*(?<![^\W_])b(\d{3,5})(?![^\W_])"  # the last one in a path
DATE = r"(?<!\d)(20\d\d-[01]\d(?:-[0-3]\d)?|20\d\d[01]\d[0-3]\d|\d\d?[./-]\d\d?[./-]20\d\d)(?!\d)"
DATE_COLUMN = re.compile(r"(?<![a-z])(?:date|datetime|day|night|time|timestamp|when)(?![a-z])")
NEEDED = (
    "A history needs results from many builds, each with its build or time: llama-bench's own output, "
    "a column of dates, or files or folders that are named after a release (b5649) or a day (2026-03-01)."
)


def find_builds(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `build`, its `ref` for git and its `number`, with the oldest build first."""
    stated = rows.reindex(columns=[COMMIT, *BUILD_COLUMNS]).map(format_cell).astype(str)
    commit = stated.agg(lambda cells: next(filter(None, cells), ""), axis="columns")
    places = (rows["source"].map(format_cell) + " " + column(rows, "heading").map(format_cell)).astype(str)
    release = places.str.extract(RELEASE)[0].astype(float)
    release = release.where(commit.groupby(release).transform("nunique") == 1)  # not a folder of many
    release = release.fillna(stated.agg(" ".join, axis="columns").str.extract(RELEASE)[0].astype(float))
    reported = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    typed = pd.to_numeric(column(rows, "info_build"), errors="coerce")
    number = release.fillna(reported.where(reported >= FIRST_BUILD)).fillna(typed.where(typed % 1 == 0))
    time = _times(rows, places, is_needed=number.isna().any())
    if number.isna().any() and time.isna().any():
        raise _no_order(rows[number.isna() & time.isna()])

    tag = ("b" + number.map(format_cell).astype(str)).where(release.notna() | (number >= FIRST_BUILD), "")
    ref = tag.where(release.notna() | (commit == "") | (tag == "b" + commit), commit)
    build = (tag + " (" + ref + ")").where((tag != "") & (tag != ref), ref)
    moment = time.dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00")
    build = build.mask(build == "", moment.where(number.isna(), number.map(format_cell)))
    found = pd.DataFrame({"build": build, "ref": ref, "number": number, "time": time})
    order = _in_order(found, is_one_text=rows["source"].nunique() == 1)
    return found.sort_values("build", key=lambda builds: builds.map(order.index), kind="stable")


def _no_order(lost: pd.DataFrame) -> InputError:
    """Make the error for these rows, which have neither a build's number nor a time."""
    dates = lost[date_columns(lost)].stack().dropna()
    if len(dates):
        return InputError(f"Cannot read {format_cell(dates.iloc[0])!r} as a date. Write dates as 2026-03-24.")
    return InputError(
        f"Nothing says where {next(iter(lost['source']), 'each file')} belongs in the order. {NEEDED}"
    )


def date_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if DATE_COLUMN.search(name)]


def _times(rows: pd.DataFrame, places: pd.Series, is_needed: bool) -> pd.Series:
    """Take each row's time from a column, or else from its path or heading."""
    in_names = places.str.extract(f".*{DATE}")[0]
    times = read_dates(in_names.where(in_names.isna()))
    for cells in [*(rows[name] for name in date_columns(rows)), in_names]:
        try:
            times = times.fillna(read_dates(cells.where(times.isna())))
        except Unreadable as error:
            if is_needed:
                raise InputError(
                    f"The builds cannot be ordered: {error}. Write dates as 2026-03-24."
                ) from None
    return times


def _in_order(rows: pd.DataFrame, is_one_text: bool) -> list[str]:
    """Order the builds by number. One without a number follows the build that was measured before it."""
    builds = rows.groupby("build", sort=False).agg(
        number=("number", "min"), time=("time", "min"), last_time=("time", "max")
    )
    # Builds of one day have only their lines to order them. The other days show which way those run.
    times = builds["time"]
    has_direction = is_one_text and times.nunique() > 1
    if has_direction and times.is_monotonic_decreasing:
        builds = builds[::-1]
    lines_are_in_order = has_direction and builds["time"].is_monotonic_increasing

    builds = builds.sort_values("time", kind="stable")
    builds = builds.assign(rank=builds["number"].ffill().fillna(0)).sort_values("rank", kind="stable")
    previous = builds.shift()
    shares_rank = builds["rank"] == previous["rank"]
    follows = (builds["time"] > previous["time"]) | (
        (builds["time"] == previous["time"]) & lines_are_in_order
    )
    is_open = shares_rank & (~follows | (builds["time"] < previous["last_time"]))
    if is_open.any():
        place = is_open.to_numpy().argmax()
        first, second = builds.index[place - 1 : place + 1]
        raise InputError(f"Nothing says whether {first} or {second} is the older build. {NEEDED}")
    return list(builds.index)
