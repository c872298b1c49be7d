"""Results from many builds: which rows form one line over time."""

import re
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.comparison.comparable import comparable
from benchdata.formats.defaults import followed_defaults
from benchdata.problems import add_problems
from benchdata.settings import PLACES, Role, with_role
from benchdata.show.labels import labels
from benchdata.table import column, format_cell, group_id, is_setting, settings_of, setup_id
from labbook.locations import DATA
from labbook.notebook.builds import DATE, NEEDED, date_columns, find_builds
from labbook.notebook.loading import checking_input, read_or_example, show_whose

RELEASES = DATA / "recorded" / "releases"
OURS = "Measured by us with conda-forge's llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
NO_MACHINE = {"llama", "cpp", "bin", "bench", "build", "night", "nightly", "result", "results", "run"}


@checking_input()
def load_history(paths: Any, *, title: Any = "", unit: str = "", test: str = "") -> pd.DataFrame:
    """Load the measurements of many builds, the oldest first, with four more columns.

    `build` is an ordered category, and `ref` its name for git. `series` names the test and set-up,
    and `settings` has them as a dict.
    """
    rows = add_problems(*comparable(read_or_example(paths, RELEASES, unit, test)))
    builds = find_builds(rows)
    if builds["build"].nunique() < 2:
        raise InputError(f"These results are from too few builds: one. {NEEDED}")
    show_whose(rows, paths, RELEASES, OURS, title)

    followed = followed_defaults(rows, builds["number"].sort_index())
    setups = _setups(rows.drop(columns=followed), builds["build"])
    kinds = setup_id(setups)
    firsts = setups[~kinds.duplicated()].set_axis(kinds.unique())
    order = pd.CategoricalDtype(builds["build"].unique(), ordered=True)
    rows = rows.assign(build=builds["build"].astype(order), ref=builds["ref"])
    rows = rows.assign(series=kinds.map(_names(firsts)), settings=kinds.map(settings_of(firsts)))
    return rows.sort_values("build", kind="stable", ignore_index=True)


def _setups(rows: pd.DataFrame, builds: pd.Series) -> pd.DataFrame:
    """The rows without those settings that only follow the build, and with what their paths say."""
    gone = ["name", "folder", "heading", *date_columns(rows), *with_role(Role.BUILD, Role.REMARK)]
    gone += [
        n for n in filter(is_setting, rows) if n not in PLACES and rows[n].nunique() == 1 and rows[n].hasnans
    ]
    setups = rows.drop(columns=gone, errors="ignore")
    if "file" in setups and builds.groupby(rows["file"]).nunique().max() == 1:  # a new folder for each build
        setups["file"] = rows["file"].map(lambda path: PureWindowsPath(str(path)).name, na_action="ignore")
    if "model" in rows:  # a build calls a model `llama ?B` until it learns that size
        is_unknown = rows["model"].astype(str).str.contains("?B", regex=False)
        known = rows["model"].mask(is_unknown).groupby(group_id(rows, ["file", "size", "params"]))
        setups["model"] = rows["model"].mask(
            is_unknown & (known.transform("nunique") == 1), known.transform("first")
        )

    # Of `m2/night-07.md`, the word that recurs in other builds, and not in every row, may be a machine.
    said = (
        rows.reindex(columns=["source", "heading", "name", "side"])
        .map(format_cell)
        .agg(" ".join, axis="columns")
    )
    words = said.map(lambda path: re.findall(r"[^\W_]+", re.sub(rf"{DATE}|\.[a-z]+\b", "", path))).explode()
    uses = pd.DataFrame({"row": words.index, "word": words.array, "build": builds[words.index].array})
    spread = uses.drop_duplicates().groupby("word").agg(builds=("build", "nunique"), rows=("row", "size"))
    words = words[~words.map(format_cell).str.lower().isin(NO_MACHINE)]
    telling = words[words.isin(spread.index[(spread["builds"] > 1) & (spread["rows"] < len(rows))])]
    name = telling.groupby(level=0).agg(lambda own: " ".join(dict.fromkeys(own))).reindex(rows.index)
    is_needed = name.fillna("").groupby([setup_id(setups), builds]).nunique().max() > 1
    return setups.assign(name=name.where(is_needed | column(rows, "cpu").isna()))


def _names(firsts: pd.DataFrame) -> pd.Series:
    """A name for each line, which always says its test."""
    tests = column(firsts, "test").astype(object).fillna(firsts["phase"])
    own = pd.concat(labels(rows) for _, rows in firsts.groupby(tests))
    names = (tests + ", " + own.astype(object)).str.strip(", ")
    return names.mask(names.duplicated(keep=False), names + ", " + firsts["tool"] + " " + firsts["unit"])
