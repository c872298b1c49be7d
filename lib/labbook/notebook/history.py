"""Results from many builds: which build each row is from, in what order, and which rows form one line."""

import re
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from labbook.errors import InputError
from labbook.locations import DATA
from labbook.measurements import COMMIT, PLACES, alike, column, is_setting, numbered, settings_of, text
from labbook.notebook.loading import checking_input, load_or_example
from labbook.pastes.spellings import BUILDS, REMARKS
from labbook.readers.defaults import FIRST_BUILD, followed_defaults
from labbook.views.labels import labels

RELEASES = DATA / "recorded" / "releases"
OURS = "Measured by us with conda-forge's llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
RELEASE = r".*(?<![^\W_])b(\d{3,5})(?![^\W_])"  # the last one in a path
DATE = r"(?<!\d)(20\d\d-[01]\d(?:-[0-3]\d)?|20\d\d[01]\d[0-3]\d)(?!\d)"
NO_MACHINE = {"llama", "cpp", "bin", "bench", "build", "night", "nightly", "result", "results", "run"}
NEEDED = (
    "A history needs results from many builds, each with its build or time: llama-bench's own output, "
    "or files or folders that are named after a release (b5649) or a day (2026-03-01)."
)


@checking_input()
def load_history(paths: Any, *, title: Any = "") -> pd.DataFrame:
    """The measurements, oldest build first, with four more columns.

    `build` is an ordered category, and `ref` its name for git. `series` names the test and set-up,
    and `settings` has them as a dict.
    """
    with load_or_example(paths, RELEASES, OURS, title) as rows:
        builds = _builds(rows)
        if builds["build"].nunique() < 2:
            raise InputError(f"These results are from too few builds: one. {NEEDED}")
        if (builds["number"] < FIRST_BUILD).any() and builds["release"].isna().any():
            rows.attrs["warnings"].append(
                f"A build number under {FIRST_BUILD} is a packager's, not llama.cpp's, so the order may be "
                "wrong. Put each release in its file's name, as in b5649.md."
            )
    setups = _setups(
        rows.drop(columns=followed_defaults(rows, builds["number"].sort_index())), builds["build"]
    )
    kinds = alike(setups)
    firsts = setups[~kinds.duplicated()].set_axis(kinds.unique())
    names = _names(firsts)
    order = pd.CategoricalDtype(builds["build"].unique(), ordered=True)
    rows = rows.assign(build=builds["build"].astype(order), ref=builds["ref"])
    rows = rows.assign(series=kinds.map(names), settings=kinds.map(settings_of(firsts)))
    return rows.sort_values("build", kind="stable", ignore_index=True)


def _builds(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's build, in order: by its release, else its reported number, else its time."""
    stated = rows.reindex(columns=[COMMIT, *BUILDS]).map(text).astype(str)
    commit = stated.agg(lambda cells: next(filter(None, cells), ""), axis="columns")
    places = (rows["source"].map(text) + " " + column(rows, "heading").map(text)).astype(str)
    release = places.str.extract(RELEASE)[0].astype(float)
    release = release.where(commit.groupby(release).transform("nunique") == 1)  # not a folder of many
    release = release.fillna(stated.agg(" ".join, axis="columns").str.extract(RELEASE)[0].astype(float))
    reported = (
        pd.to_numeric(column(rows, name), errors="coerce") for name in ("info_build_number", "info_build")
    )
    number = release.fillna(next(reported)).fillna(next(reported)).where(lambda numbers: numbers > 0)

    day = (places + " " + column(rows, "info_date").map(text).astype(str)).str.extract(f".*{DATE}")[0]
    time = pd.to_datetime(day, errors="coerce", utc=True, format="mixed")
    time = column(rows, "measured_at").fillna(time) if "measured_at" in rows else time
    is_in_one_text = rows["source"].nunique() == 1 and (commit != "").all()  # then the order is the text's
    if not is_in_one_text and number.isna().any() and time.isna().any():
        lost = rows[number.isna() & time.isna()]["source"]
        raise InputError(f"Nothing says where {next(iter(lost), 'each file')} belongs in the order. {NEEDED}")

    tag = ("b" + number.map(text).astype(str)).where(release.notna() | (number >= FIRST_BUILD), "")
    ref = tag.where(release.notna() | (commit == ""), commit)
    build = (tag + " (" + ref + ")").where((tag != "") & (tag != ref), ref)
    build = build.mask(build == "", day.fillna(time.astype(str)).where(number.isna(), number.map(text)))
    found = pd.DataFrame({"build": build, "ref": ref, "release": release, "number": number, "time": time})
    found = found.assign(**found.groupby("build")[["number", "time"]].transform("min"))
    found = found.sort_values("time", kind="stable")
    return found.loc[found["number"].ffill().fillna(0).sort_values(kind="stable").index]


def _setups(rows: pd.DataFrame, builds: pd.Series) -> pd.DataFrame:
    """The rows without those settings that only follow the build, and with what their paths say."""
    gone = ["name", "folder", "heading", *BUILDS, *REMARKS]
    gone += [
        n for n in filter(is_setting, rows) if n not in PLACES and rows[n].nunique() == 1 and rows[n].hasnans
    ]
    setups = rows.drop(columns=gone, errors="ignore")
    if "file" in setups and builds.groupby(rows["file"]).nunique().max() == 1:  # a new folder for each build
        setups["file"] = rows["file"].map(lambda path: PureWindowsPath(str(path)).name, na_action="ignore")
    if "model" in rows:  # a build calls a model `llama ?B` until it learns that size
        is_unknown = rows["model"].astype(str).str.contains("?B", regex=False)
        known = rows["model"].mask(is_unknown).groupby(numbered(rows, ["file", "size", "params"]))
        setups["model"] = rows["model"].mask(
            is_unknown & (known.transform("nunique") == 1), known.transform("first")
        )

    # Of `m2/night-07.md`, the word that recurs in other builds, and not in every row, may be a machine.
    said = rows.reindex(columns=["source", "heading", "name", "side"]).map(text).agg(" ".join, axis="columns")
    words = said.map(lambda path: re.findall(r"[^\W_]+", re.sub(rf"{DATE}|\.[a-z]+\b", "", path))).explode()
    uses = pd.DataFrame({"row": words.index, "word": words.array, "build": builds[words.index].array})
    spread = uses.drop_duplicates().groupby("word").agg(builds=("build", "nunique"), rows=("row", "size"))
    words = words[~words.map(text).str.lower().isin(NO_MACHINE)]
    telling = words[words.isin(spread.index[(spread["builds"] > 1) & (spread["rows"] < len(rows))])]
    name = telling.groupby(level=0).agg(lambda own: " ".join(dict.fromkeys(own))).reindex(rows.index)
    is_needed = name.fillna("").groupby([alike(setups), builds]).nunique().max() > 1
    return setups.assign(name=name.where(is_needed | column(rows, "cpu").isna()))


def _names(firsts: pd.DataFrame) -> pd.Series:
    """A name for each line, which always says its test."""
    tests = column(firsts, "test").astype(object).fillna(firsts["phase"])
    own = pd.concat(labels(rows) for _, rows in firsts.groupby(tests))
    names = (tests + ", " + own.astype(object)).str.strip(", ")
    return names.mask(names.duplicated(keep=False), names + ", " + firsts["tool"] + " " + firsts["unit"])
