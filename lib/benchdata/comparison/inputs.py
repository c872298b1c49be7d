"""Bring paths and measurements into one frame."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from benchdata.comparison.comparable import comparable
from benchdata.errors import InputError
from benchdata.formats.defaults import changed_defaults
from benchdata.identity import identify, with_gaps_filled
from benchdata.problems import Kind, Problem, problems_in
from benchdata.reading import Location, Source, load
from benchdata.settings import defaults_of
from benchdata.table import COLUMNS, column, format_setting

Input: TypeAlias = Source | pd.DataFrame


@dataclass(frozen=True)
class Inputs:
    """`origin` has the name of each row's input, under the same index as `rows`."""

    rows: pd.DataFrame
    origin: pd.Series
    names: list[str]
    problems: list[Problem]


def gather(
    inputs: Sequence[Input], settings: Sequence[str], as_launches: bool, unit: str | None, test: str | None
) -> Inputs:
    """Read all rows. The `settings` that the user asks about get their defaults, even if no row has them."""
    if not inputs:
        raise InputError("Name the results to compare: two paths, or one that holds both sides.")
    frames = [_measurements(given, as_launches, unit, test) for given in inputs]
    names = _names(inputs, frames)
    origin = pd.Series(names).repeat([len(frame) for frame in frames]).reset_index(drop=True)
    stated, conversions = comparable(pd.concat(frames, ignore_index=True))
    rows = with_gaps_filled(stated, *settings, *changed_defaults(stated))
    return Inputs(
        rows, origin, names, problems_in(rows) + conversions + _assumed_defaults(stated, rows, origin)
    )


def _measurements(given: Input, as_launches: bool, unit: str | None, test: str | None) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return identify(_usable(given), as_launches)
    rows = load(given, unit=unit, test=test)
    return identify(rows, as_launches=True) if as_launches else rows


def _assumed_defaults(stated: pd.DataFrame, filled: pd.DataFrame, origin: pd.Series) -> list[Problem]:
    """Name each default that was filled in, where it decides which rows pair."""
    problems = []
    for name in filter(defaults_of, filled):
        if filled[name].nunique() > 1:
            assumed = filled[name][column(stated, name).isna()].dropna()
            for side, default in assumed.groupby(origin, sort=False).first().items():
                value = format_setting(name, default)
                message = f"{side!r} has no column for {name}, so it is taken to have the default, {value}."
                problems.append(Problem(Kind.DEFAULT_ASSUMED, message))
    return problems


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
