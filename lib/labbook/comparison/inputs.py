"""Bring paths and measurements into one frame, whose column `input` says where each row came from."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from labbook.comparison.launches import mark_launches
from labbook.errors import InputError
from labbook.measurements import COLUMNS, column
from labbook.readers import Source, load
from labbook.readers.files import expanded

Input: TypeAlias = Source | pd.DataFrame
INPUT = "info_input"


def gather(inputs: Sequence[Input], as_launches: bool) -> tuple[pd.DataFrame, list[str], list[str]]:
    """All rows, a name for each input, and the warnings from reading."""
    if not inputs:
        raise InputError("Name the results to compare: two paths, or one that holds both sides.")
    frames = [measurements(given, as_launches) for given in inputs]
    warnings = [warning for frame in frames for warning in frame.attrs.pop("warnings", [])]
    rows = pd.concat([frame.assign(**{INPUT: n}) for n, frame in enumerate(frames)], ignore_index=True)
    if "heading" in rows:  # a file's only heading counts once another file has several
        rows["heading"] = rows["heading"].astype(object).fillna(column(rows, "info_heading"))
    return rows, _names(inputs, frames), warnings


def measurements(given: Input, as_launches: bool = False) -> pd.DataFrame:
    """An input's rows, with their launches marked. A folder's other rows are told apart by file `name`."""
    if isinstance(given, pd.DataFrame):
        return mark_launches(_usable(given), as_launches)
    rows = mark_launches(load(given), as_launches)
    if expanded(given).is_dir() and rows["launch"].isna().any():
        stems = {source: Path(source).stem for source in rows["source"].unique()}
        rows["name"] = rows["source"].map(stems).where(rows["launch"].isna())
    return rows


def short_names(paths: Sequence[Source]) -> list[str]:
    """The shortest part of each path that tells it from the others."""
    places = [Path(os.path.abspath("stdin" if path == "-" else path)) for path in paths]  # noqa: PTH100
    for names in (
        [place.name if place.is_dir() else place.stem for place in places],
        [place.parent.name for place in places],
        [place.name for place in places],
        [os.fspath(path) for path in paths],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{place.stem} ({number})" for number, place in enumerate(places, 1)]


def _usable(given: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in ("tool", "phase", "value", "unit") if name not in given]:
        raise InputError(f"Measurements need the columns {', '.join(missing)}; see labbook.read.")
    usable = given[given["value"].between(0, float("inf"), inclusive="neither")]
    if usable.empty:
        raise InputError("One side has no measurement.")
    return usable.assign(**{name: None for name in COLUMNS if name not in given}).reset_index(drop=True)


def _names(inputs: Sequence[Input], frames: list[pd.DataFrame]) -> list[str]:
    paths = [given for given in inputs if not isinstance(given, pd.DataFrame)]
    if len(paths) == len(inputs):
        return short_names(paths)
    names = [
        str(next(iter(frame["side"].dropna()), "after" if place else "before"))
        if isinstance(given, pd.DataFrame)
        else Path(given).stem
        for place, (given, frame) in enumerate(zip(inputs, frames, strict=True))
    ]
    return names if len(set(names)) == len(names) else [f"{name} ({n})" for n, name in enumerate(names, 1)]
