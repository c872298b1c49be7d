"""Sort what the user gave into named sides, the baseline first."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from labbook.errors import InputError
from labbook.measurements import COLUMNS, Record, settings_of, to_records
from labbook.readers import Source, load
from labbook.readers.settings import column_name
from labbook.readers.sides import baseline_first, role

Input: TypeAlias = Source | pd.DataFrame
Sides = dict[str, list[Record]]


def find_sides(inputs: Sequence[Input], by: str | None) -> tuple[Sides, list[str]]:
    """Each side's rows, and what the user should know about how they were read and sorted."""
    if not inputs:
        raise InputError("Name the results to compare: two paths, or one that holds both sides.")
    frames = [_measurements(given) for given in inputs]
    warnings = [warning for frame in frames for warning in frame.attrs.get("warnings", [])]
    groups = [to_records(frame) for frame in frames]
    if by is not None:
        sides = _by_setting([row for rows in groups for row in rows], by, warnings)
    elif len(inputs) == 1:
        sides = _by_label(groups[0], warnings)
    else:
        sides = _by_input(inputs, groups)
    return {name: [row | {"side": name} for row in rows] for name, rows in sides.items()}, warnings


def labels_in(rows: list[Record]) -> list[str]:
    """The sides that the rows themselves name, the baseline first."""
    return baseline_first(list(dict.fromkeys(row["side"] for row in rows if row["side"])))


def short_names(paths: Sequence[Source]) -> list[str]:
    """The shortest part of each path that tells it from the others."""
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (keeps links' names)
    for names in (
        [place.name if place.is_dir() else place.stem for place in places],
        [place.parent.name for place in places],
        [place.name for place in places],
        [os.fspath(path) for path in paths],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{place.stem} ({number})" for number, place in enumerate(places, 1)]


def _measurements(given: Input) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        return load(given)
    if missing := [name for name in ("tool", "phase", "value", "unit") if name not in given]:
        raise InputError(f"Measurements need the columns {', '.join(missing)}; see labbook.read.")
    usable = given[given["value"].between(0, float("inf"), inclusive="neither")]
    if usable.empty:
        raise InputError("One side has no measurement.")
    return usable.assign(**{name: None for name in COLUMNS if name not in given})


def _by_input(inputs: Sequence[Input], groups: list[list[Record]]) -> Sides:
    fallbacks = ["before", *["after"] * (len(inputs) - 1)]
    paths = [
        next(iter(labels_in(rows)), fallback) if isinstance(given, pd.DataFrame) else given
        for given, rows, fallback in zip(inputs, groups, fallbacks, strict=True)
    ]
    for path, rows in zip(paths, groups, strict=True):
        if len(labels := labels_in(rows)) > 1:
            sides = " and ".join(labels)
            raise InputError(f"{path} holds sides of its own ({sides}). Compare it by itself.")
    has_frames = any(isinstance(given, pd.DataFrame) for given in inputs)
    names = list(map(str, paths)) if has_frames and len(set(paths)) == len(paths) else None
    return dict(zip(names or short_names(paths), groups, strict=True))


def _by_label(rows: list[Record], warnings: list[str]) -> Sides:
    labels = labels_in(rows)
    if len(labels) < 2:
        raise InputError(
            "Found one side only. Give the baseline and the change as two paths, "
            "or compare the values of a setting with --by."
        )
    if role(labels[0]) == role(labels[1]):
        warnings.append(f"Took {labels[0]} for the baseline, because it comes first.")
    if unlabelled := sum(not row["side"] for row in rows):
        warnings.append(f"{unlabelled} measurements name no side, and are left out.")
    return {label: [row for row in rows if row["side"] == label] for label in labels}


def _by_setting(rows: list[Record], by: str, warnings: list[str]) -> Sides:
    names = dict.fromkeys(name for row in rows for name in settings_of(row))
    values = {name: dict.fromkeys(r[name] for r in rows if r.get(name) is not None) for name in names}
    varying = [name for name in names if len(values[name]) > 1]
    name = by if by in names else column_name(by)
    if name not in varying:
        choice = ", ".join(varying) or "none here"
        raise InputError(f"--by needs a setting with several values ({choice}), not {by!r}.")
    if unstated := sum(row.get(name) is None for row in rows):
        warnings.append(f"{unstated} measurements do not state {name}, and are left out.")
    # A label that told sides apart now tells rows apart.
    rows = [row | {"label": row["side"]} for row in rows]
    return {
        f"{name}={value}": [row | {name: None} for row in rows if row.get(name) == value]
        for value in values[name]
    }
