"""Which build each row of a history is from, and in what order the builds came."""

import re

import pandas as pd

from benchdata import InputError
from benchdata.comparison.baseline import RELEASE
from benchdata.settings import BUILD_COLUMNS, FIRST_BUILD
from benchdata.table import COMMIT, column, format_cell
from benchdata.text.dates import read_dates
from benchdata.text.numbers import Unreadable

LAST_RELEASE = f".*{RELEASE.pattern}"  # of those in a path
DATE = r"(?<!\d)(20\d\d-[01]\d(?:-[0-3]\d)?|20\d\d[01]\d[0-3]\d|\d\d?[./-]\d\d?[./-]20\d\d)(?!\d)"
DATE_COLUMN = re.compile(r"(?<![a-z])(?:date|datetime|day|night|time|timestamp|when)(?![a-z])")
WHAT_A_HISTORY_NEEDS = (
    "A history needs results from many builds, each with its build or time: llama-bench's own output, "
    "a column of dates, or files or folders that are named after a release (b5649) or a day (2026-03-01)."
)


def find_builds(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `build`, its `ref` for git and its `number`, with the oldest build first."""
    stated = rows.reindex(columns=[COMMIT, *BUILD_COLUMNS]).map(format_cell).astype(str)
    commits = stated.agg(lambda cells: next(filter(None, cells), ""), axis="columns")
    places = (rows["source"].map(format_cell) + " " + column(rows, "heading").map(format_cell)).astype(str)

    releases = _release_in(places)
    holds_one_commit = commits.groupby(releases).transform("nunique") == 1
    releases = releases.where(holds_one_commit)  # a folder of many builds is no release, whatever its name
    releases = releases.fillna(_release_in(stated.agg(" ".join, axis="columns")))
    numbers = releases.fillna(_stated_numbers(rows))

    times = _times(rows, places, is_needed=numbers.isna().any())
    if numbers.isna().any() and times.isna().any():
        raise _no_order_error(rows[numbers.isna() & times.isna()])

    builds = pd.DataFrame({"commit": commits, "release": releases, "number": numbers, "time": times})
    builds = _with_names(builds)
    order = _order_builds(builds, is_one_text=rows["source"].nunique() == 1)
    return builds.sort_values("build", key=lambda names: names.map(order.index), kind="stable")


def _release_in(texts: pd.Series) -> pd.Series:
    return texts.str.extract(LAST_RELEASE)[0].astype(float)


def _stated_numbers(rows: pd.DataFrame) -> pd.Series:
    """Return the build number that the tool reported, or else a whole number in a column `build`."""
    reported = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    reported = reported.where(reported >= FIRST_BUILD)  # a smaller one is a packager's own count
    typed = pd.to_numeric(column(rows, "info_build"), errors="coerce")
    return reported.fillna(typed.where(typed % 1 == 0))


def _with_names(builds: pd.DataFrame) -> pd.DataFrame:
    """Add `ref`, a build's name for git, and `build`, its name for a reader, such as `b9000 (abc1234)`."""
    commits, numbers = builds["commit"], builds["number"]
    is_release = builds["release"].notna()
    tags = "b" + numbers.map(format_cell).astype(str)
    tags = tags.where(is_release | (numbers >= FIRST_BUILD), "")

    commit_says_no_more = is_release | (commits == "") | (tags == "b" + commits)
    refs = tags.where(commit_says_no_more, commits)
    has_two_names = (tags != "") & (tags != refs)
    names = (tags + " (" + refs + ")").where(has_two_names, refs)

    times = builds["time"].dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00")
    time_or_number = times.where(numbers.isna(), numbers.map(format_cell))
    return builds.assign(build=names.mask(names == "", time_or_number), ref=refs)


def _no_order_error(rows: pd.DataFrame) -> InputError:
    """Make the error for these rows, which have neither a build's number nor a time."""
    dates = rows[date_columns(rows)].stack().dropna()
    if len(dates):
        return InputError(f"Cannot read {format_cell(dates.iloc[0])!r} as a date. Write dates as 2026-03-24.")
    source = next(iter(rows["source"]), "each file")
    return InputError(f"Nothing says where {source} belongs in the order. {WHAT_A_HISTORY_NEEDS}")


def date_columns(rows: pd.DataFrame) -> list[str]:
    """List the columns whose names suggest a date or a time."""
    return [name for name in rows if DATE_COLUMN.search(name)]


def _times(rows: pd.DataFrame, places: pd.Series, is_needed: bool) -> pd.Series:
    """Take each row's time from a column, or else from its path or heading."""
    in_names = places.str.extract(f".*{DATE}")[0]
    times = read_dates(in_names.where(in_names.isna()))  # all gaps, but of the right type
    for cells in [*(rows[name] for name in date_columns(rows)), in_names]:
        try:
            times = times.fillna(read_dates(cells.where(times.isna())))
        except Unreadable as error:
            if is_needed:
                raise InputError(
                    f"The builds cannot be ordered: {error}. Write dates as 2026-03-24."
                ) from None
    return times


def _order_builds(rows: pd.DataFrame, is_one_text: bool) -> list[str]:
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
    builds["rank"] = builds["number"].ffill().fillna(0)
    builds = builds.sort_values("rank", kind="stable")

    previous = builds.shift()
    shares_rank = builds["rank"] == previous["rank"]
    is_later = builds["time"] >= previous["time"] if lines_are_in_order else builds["time"] > previous["time"]
    overlaps = builds["time"] < previous["last_time"]
    is_ambiguous = shares_rank & (~is_later | overlaps)
    if is_ambiguous.any():
        place = is_ambiguous.to_numpy().argmax()
        first, second = builds.index[place - 1 : place + 1]
        raise InputError(
            f"Nothing says whether {first!r} or {second!r} is the older build. {WHAT_A_HISTORY_NEEDS}"
        )
    return list(builds.index)
