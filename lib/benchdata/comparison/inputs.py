"""Read the inputs of a comparison into one frame, and give each input a name."""

import math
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
    """The rows of all inputs. `origin` has the name of each row's input, under the same index as `rows`."""

    rows: pd.DataFrame
    origin: pd.Series
    names: list[str]
    problems: list[Problem]


def read_inputs(
    inputs: Sequence[Input], settings: Sequence[str], as_launches: bool, unit: str | None, test: str | None
) -> Inputs:
    """Read all rows. The `settings` that the user asks about get their defaults, even if no row has them."""
    if not inputs:
        raise InputError("Name the results to compare: two paths, or one that holds both sides.")
    frames = [_read_input(given, as_launches, unit, test) for given in inputs]
    names = _input_names(inputs, frames)
    origin = pd.Series(names).repeat([len(frame) for frame in frames]).reset_index(drop=True)
    stated, conversions = comparable(pd.concat(frames, ignore_index=True))
    rows = with_gaps_filled(stated, *settings, *changed_defaults(stated))
    problems = problems_in(rows) + conversions + _assumed_defaults(stated, rows, origin)
    return Inputs(rows, origin, names, problems)


def short_names(paths: Sequence[Location]) -> list[str]:
    """Name each path by the shortest part that tells it from the others."""
    absolute = [Path(os.path.abspath("stdin" if path == "-" else path)) for path in paths]  # noqa: PTH100
    candidates = [
        [path.name if path.is_dir() else path.stem for path in absolute],
        [path.parent.name for path in absolute],
        [path.name for path in absolute],
        [os.fspath(path) for path in paths],
    ]
    for names in candidates:
        if len(set(names)) == len(names):
            return names
    return _made_unique([path.stem for path in absolute])


def _input_names(inputs: Sequence[Input], frames: list[pd.DataFrame]) -> list[str]:
    """Name a path by its short name. Name another input by its one label, or else `before` or `after`."""
    path_names = iter(short_names([given for given in inputs if isinstance(given, str | os.PathLike)]))
    names: list[str] = []
    for given, frame in zip(inputs, frames, strict=True):
        labels = frame["side"].dropna().unique()
        if isinstance(given, str | os.PathLike):
            names.append(next(path_names))
        elif len(labels) == 1:
            names.append(str(labels[0]))
        else:
            names.append("after" if names else "before")
    return _made_unique(names)


def _made_unique(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def _read_input(given: Input, as_launches: bool, unit: str | None, test: str | None) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return identify(_usable_rows(given), as_launches)
    rows = load(given, unit=unit, test=test)
    return identify(rows, as_launches=True) if as_launches else rows


def _usable_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of a user's frame that have a positive value, and add the columns that it may omit."""
    if missing := [name for name in ("tool", "phase", "value", "unit") if name not in frame]:
        raise InputError(f"Measurements need the columns {', '.join(missing)}; see labbook.read.")
    usable = frame[frame["value"].between(0, math.inf, inclusive="neither")]
    if usable.empty:
        raise InputError("One side has no measurement.")
    return usable.assign(**{name: None for name in COLUMNS if name not in frame})


def _assumed_defaults(stated: pd.DataFrame, filled: pd.DataFrame, origin: pd.Series) -> list[Problem]:
    """Name each default that was filled in, where it decides which rows pair."""
    problems = []
    for name in filled:
        if not defaults_of(name) or filled[name].nunique() < 2:
            continue
        assumed = filled[name][column(stated, name).isna()].dropna()
        if sides := [repr(side) for side in origin[assumed.index].unique()]:
            subject = f"{sides[0]} has" if len(sides) == 1 else f"{', '.join(sides)} have"
            values = " or ".join(format_setting(name, default) for default in assumed.unique())
            message = f"{subject} no column for {name}, so it is taken to have the default, {values}."
            problems.append(Problem(Kind.DEFAULT_ASSUMED, message))
    return problems
