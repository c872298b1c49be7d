"""Bring paths and measurements into one frame."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from labbook.errors import InputError
from labbook.measurements import COLUMNS, column, setting_text
from labbook.readers.defaults import DEFAULTS, changed_defaults
from labbook.readers.files import Location, Source, load
from labbook.readers.identity import identify, with_gaps_filled

Input: TypeAlias = Source | pd.DataFrame


@dataclass(frozen=True)
class Inputs:
    """`origin` has the name of each row's input, under the same index as `rows`."""

    rows: pd.DataFrame
    origin: pd.Series
    names: list[str]
    warnings: list[str]


def gather(inputs: Sequence[Input], as_launches: bool, settings: Sequence[str] = ()) -> Inputs:
    """All rows. The `settings` that the user asks about get their defaults even if no row states them."""
    if not inputs:
        raise InputError("Name the results to compare: two paths, or one that holds both sides.")
    frames, warnings = [], []
    for given in inputs:
        frame = _usable(given) if isinstance(given, pd.DataFrame) else load(given)
        warnings += frame.attrs.pop("warnings", [])
        frames.append(
            identify(frame, as_launches) if as_launches or isinstance(given, pd.DataFrame) else frame
        )
    names = _names(inputs, frames)
    stated = pd.concat(frames, ignore_index=True)
    rows = with_gaps_filled(stated, *settings, *changed_defaults(stated))
    origin = pd.Series(names).repeat([len(frame) for frame in frames]).reset_index(drop=True)
    for name in (name for name in rows if name in DEFAULTS and rows[name].nunique() > 1):
        filled = rows[name][column(stated, name).isna()].dropna()
        warnings += [
            f"{side} has no column for {name}, so it is taken to have the default, "
            f"{setting_text(name, default)}."
            for side, default in filled.groupby(origin, sort=False).first().items()
        ]
    return Inputs(rows, origin, names, warnings)


def short_names(paths: Sequence[Location]) -> list[str]:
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
    return usable.assign(**{name: None for name in COLUMNS if name not in given})


def _names(inputs: Sequence[Input], frames: list[pd.DataFrame]) -> list[str]:
    paths = [given for given in inputs if isinstance(given, str | os.PathLike)]
    if len(paths) == len(inputs):
        return short_names(paths)
    names: list[str] = []
    for given, frame in zip(inputs, frames, strict=True):
        labels = frame["side"].dropna().unique()
        own = str(labels[0]) if len(labels) == 1 else "after" if names else "before"
        names.append(Path(given).stem if isinstance(given, str | os.PathLike) else own)
    return names if len(set(names)) == len(names) else [f"{name} ({n})" for n, name in enumerate(names, 1)]
