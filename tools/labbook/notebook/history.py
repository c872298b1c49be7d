"""Load results from many builds, and find which rows form one series over time."""

import re
from pathlib import PureWindowsPath

import pandas as pd

from benchdata import InputError
from benchdata.comparison.comparable import comparable
from benchdata.formats.defaults import followed_defaults
from benchdata.problems import add_problems, problems_in
from benchdata.settings import PLACES, Role, with_role
from benchdata.show.labels import labels
from benchdata.table import as_tools_rows, column, format_cell, group_id, is_setting, settings_of, setup_id
from labbook.locations import DATA
from labbook.notebook.builds import DATE, WHAT_A_HISTORY_NEEDS, date_columns, find_builds
from labbook.notebook.loading import Paths, read_files_or_example, show_files_or_example

RELEASES = DATA / "recorded" / "releases"
RELEASES_ORIGIN = (
    "Measured by us with conda-forge's llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
)
# Words that recur in paths, and never name a machine.
COMMON_WORDS = {"llama", "cpp", "bin", "bench", "build", "night", "nightly", "result", "results", "run"}


def load_history(paths: Paths, *, title: str = "", unit: str = "", test: str = "") -> pd.DataFrame:
    """Read the results of many builds, and show a note that says whose they are.

    - paths: a file or folder, or a list of them. Empty loads an example.
    - title: a name for this run, which becomes the title of its page.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.

    Returns the measurements, the oldest build first, with four more columns. `build` is an ordered
    category, and `ref` its name for git. `series` names the test and set-up, and `settings` has them
    as a dict. Raises InputError where the builds cannot be put in order.
    """
    rows, problems = comparable(read_files_or_example(paths, RELEASES, unit, test))
    rows = add_problems(as_tools_rows(rows), problems)
    builds = find_builds(rows)
    if builds["build"].nunique() < 2:
        raise InputError(f"These results are from too few builds: one. {WHAT_A_HISTORY_NEEDS}")
    show_files_or_example(paths, [RELEASES], RELEASES_ORIGIN, title, problems_in(rows))

    at_default = followed_defaults(rows, builds["number"].sort_index())
    setups = _lasting_settings(rows.drop(columns=at_default), builds["build"])
    series_ids = setup_id(setups)
    series = setups[~series_ids.duplicated()].set_axis(series_ids.unique())  # a row for each

    build_order = pd.CategoricalDtype(builds["build"].unique(), ordered=True)
    rows = rows.assign(
        build=builds["build"].astype(build_order),
        ref=builds["ref"],
        series=series_ids.map(_series_names(series)),
        settings=series_ids.map(settings_of(series)),
    )
    return rows.sort_values("build", kind="stable", ignore_index=True)


def _lasting_settings(rows: pd.DataFrame, builds: pd.Series) -> pd.DataFrame:
    """Return the rows without what changes with the build, so that equal settings mean one series."""
    per_build = ["name", "folder", "heading", *date_columns(rows), *with_role(Role.BUILD, Role.REMARK)]
    only_in_some_builds = [
        name
        for name in filter(is_setting, rows)
        if name not in PLACES and rows[name].nunique() == 1 and rows[name].hasnans
    ]
    setups = rows.drop(columns=[*per_build, *only_in_some_builds], errors="ignore")

    if "file" in setups and builds.groupby(rows["file"]).nunique().max() == 1:  # a new folder for each build
        setups["file"] = rows["file"].map(lambda path: PureWindowsPath(str(path)).name, na_action="ignore")
    if "model" in rows:
        setups["model"] = _model_names(rows)

    machines = _machines_in_paths(rows, builds)
    machines_per_setup = machines.fillna("").groupby([setup_id(setups), builds]).nunique()
    settings_cannot_tell = machines_per_setup.max() > 1
    setups["name"] = machines.where(settings_cannot_tell | column(rows, "cpu").isna())
    return setups


def _model_names(rows: pd.DataFrame) -> pd.Series:
    """Replace a name such as `llama ?B`, from a build that does not know the size, by other builds' name."""
    lacks_size = rows["model"].astype(str).str.contains("?B", regex=False)
    full_names = rows["model"].mask(lacks_size).groupby(group_id(rows, ["file", "size", "params"]))
    has_one_full_name = full_names.transform("nunique") == 1
    return rows["model"].mask(lacks_size & has_one_full_name, full_names.transform("first"))


def _machines_in_paths(rows: pd.DataFrame, builds: pd.Series) -> pd.Series:
    """Return the words in each row's path and labels that may name a machine, as `m2` in `m2/night-07.md`.

    Such a word occurs in several builds, and not in every row.
    """
    parts = rows.reindex(columns=["source", "heading", "name", "side"]).map(format_cell)
    words = parts.agg(" ".join, axis="columns").map(_words_in).explode()

    uses = pd.DataFrame({"row": words.index, "word": words.array, "build": builds[words.index].array})
    counts = uses.drop_duplicates().groupby("word").agg(builds=("build", "nunique"), rows=("row", "size"))
    candidates = counts.index[(counts["builds"] > 1) & (counts["rows"] < len(rows))]
    is_common = words.map(format_cell).str.lower().isin(COMMON_WORDS)

    machine_words = words[words.isin(candidates) & ~is_common]
    machines = machine_words.groupby(level=0).agg(lambda row_words: " ".join(dict.fromkeys(row_words)))
    return machines.reindex(rows.index)


def _words_in(path: str) -> list[str]:
    """Split a path into words, without its dates and its extension."""
    return re.findall(r"[^\W_]+", re.sub(rf"{DATE}|\.[a-z]+\b", "", path))


def _series_names(series: pd.DataFrame) -> pd.Series:
    """Name each series by its test, and by what tells it from the others with that test."""
    tests = column(series, "test").astype(object).fillna(series["phase"])
    details = pd.concat(labels(rows) for _, rows in series.groupby(tests))
    names = (tests + ", " + details.astype(object)).str.strip(", ")
    with_tool = names + ", " + series["tool"] + " " + series["unit"]
    return names.mask(names.duplicated(keep=False), with_tool)
