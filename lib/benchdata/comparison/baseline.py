"""Decide which side is the baseline, as far as the input states it. It is never guessed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchdata.comparison.inputs import Inputs
from benchdata.errors import InputError
from benchdata.settings import FIRST_BUILD
from benchdata.table import ROUND, STATED_BASELINE, column, format_cell
from benchdata.text.contrasts import opposed
from benchdata.text.side_words import Direction, direction, parse_label

RELEASE = re.compile(r"(?<![^\W_])b(\d{3,5})(?![^\W_])")  # `b8100`, also in `run_b8100`
BUILD_NUMBER = r"(?:^|\bb)(\d{3,5})\b"  # `b8100`, or `8100`
MOVING_BRANCHES = {"master", "main", "mainline", "upstream"}


@dataclass(frozen=True)
class Order:
    """The names of the sides, with the baseline first.

    - is_stated: whether the input states this order. If not, it only serves to show a table.
    - conflict: a sentence on how the input states it both ways, which only `--baseline` can settle.
    """

    names: list[str]
    is_stated: bool
    conflict: str = ""


def order_by_names(side_names: Iterable[str]) -> Order:
    """Order sides by words such as `master` and `PR`, else by release numbers, else by opposite words."""
    names = list(side_names)
    directions = {name: direction(name) for name in names}
    for name in names:
        if directions[name] is Direction.BOTH:
            conflict = f"The name {name!r} has a word for the baseline and one for the change."
            return Order(names, is_stated=False, conflict=conflict)

    if len(set(directions.values())) > 1:
        first, *others = sorted(names, key=lambda name: directions[name])
        is_first_alone = directions[first] < directions[others[0]]
        return Order([first, *others], is_stated=is_first_alone and not _may_be_newer(first, others))

    releases = {name: int(release[1]) for name in names if (release := RELEASE.search(name))}
    if len(set(releases.values())) == len(names):
        return Order(sorted(names, key=lambda name: releases[name]), is_stated=True)

    opposites = opposed(names)
    if len(opposites) == len(names):
        first_word = str(next(iter(opposites.values())).side)
        is_stated = len(names) == 2 and direction(first_word) is Direction.BASELINE
        return Order(list(opposites), is_stated)
    return Order(names, is_stated=False)


def order_of_labels(rows: pd.DataFrame) -> Order:
    """Order the labels in the column `side` by the form of their table, or else by their words."""
    order = order_by_names(map(format_cell, rows["side"].dropna().unique()))
    stated = column(rows, STATED_BASELINE).map(format_cell).unique()
    if len(stated) != 1 or stated[0] not in order.names:
        return order
    names = with_first(order.names, stated[0])
    return Order(names, is_stated=True, conflict=find_conflict(names))


def order_of_inputs(rows: pd.DataFrame, inputs: Inputs) -> Order:
    """Take the first input as the baseline, and note if the inputs' names or labels deny that."""
    conflict = find_conflict([re.sub(r"[-_./\\]", " ", name) for name in inputs.names])
    labels = rows["side"].groupby(inputs.origin, sort=False)
    is_from_runs = column(rows, ROUND).notna().all()  # the sides of different runs may be compared at will
    if not conflict and not is_from_runs and (labels.nunique() == 1).all():
        conflict = find_conflict(list(labels.first().map(format_cell)))
    return Order(list(inputs.names), is_stated=True, conflict=conflict)


def order_of_builds(rows: pd.DataFrame, builds: pd.Series) -> Order:
    """Order the rows' `builds` by a label above one of them, else by their names, else by their numbers."""
    labels = rows["side"].groupby(builds, sort=False).first().map(format_cell)
    if (labels != "").any() and labels.is_unique:
        order = order_by_names(labels)
        builds_by_label = dict(zip(labels, labels.index, strict=True))
        return replace(order, names=[builds_by_label[label] for label in order.names])

    names = list(builds.dropna().unique())
    if any(direction(name) is not Direction.NONE for name in names):
        return order_by_names(names)

    printed_numbers = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    numbers_in_names = builds.astype(str).str.extract(BUILD_NUMBER)[0].astype(float)
    numbers = printed_numbers.fillna(numbers_in_names).groupby(builds, sort=False).min()
    if numbers.is_unique and (numbers > 0).all():
        return Order(list(numbers.sort_values().index), is_stated=bool((numbers >= FIRST_BUILD).all()))
    return Order(names, is_stated=False)


def order_of_values(rows: pd.DataFrame, values: pd.Series, setting: str, inputs: Inputs) -> Order:
    """Order the `values` of a setting. The lowest number is the baseline; text goes by paths or names."""
    distinct = list(values.dropna().unique())
    if not any(isinstance(value, str) for value in distinct):
        return Order([format_cell(value) for value in sorted(distinct)], is_stated=True)
    names = [format_cell(value) for value in distinct]
    values_per_input = values.groupby(inputs.origin, sort=False).nunique()
    if len(values_per_input) == len(names) and (values_per_input == 1).all():
        return replace(order_of_inputs(rows, inputs), names=names)
    if setting in ("commit", "build"):
        return order_of_builds(rows, values.map(format_cell, na_action="ignore"))
    return order_by_names(names)


def renamed_order(order: Order, names: Sequence[str]) -> Order:
    """Give the sides the user's names, whose words count like those of any label."""
    if order.is_stated:
        return Order(list(names), is_stated=True, conflict=order.conflict or find_conflict(names))
    by_names = order_by_names(names)
    return by_names if by_names.is_stated else replace(order, names=list(names))


def find_baseline(wanted: str, old_names: Sequence[str], new_names: Sequence[str]) -> str:
    """Find the side that `--baseline` means, and return its name after `--names`.

    The option may also give the name before `--names`, the path, or `1` for the side `fa=1`.
    """
    if wanted in new_names:
        return wanted
    matches = []
    for old, new in zip(old_names, new_names, strict=True):
        spellings = [old.lower(), old.partition("=")[2].lower(), Path(old).stem.lower()]
        if wanted.lower() in spellings or Path(wanted).stem == old:
            matches.append(new)
    if len(matches) != 1:
        raise InputError(f"--baseline must be one of {', '.join(map(repr, new_names))}, not {wanted!r}.")
    return matches[0]


def find_conflict(names: Sequence[str]) -> str:
    """Say how the names deny that the first is the baseline. Return "" if they do not."""
    for other in names[1:]:
        first = names[0]
        order = order_by_names([first, other])
        if order.conflict:
            return order.conflict
        if order.is_stated and order.names[0] != first:
            return f"{first!r} comes first, which makes it the baseline, but by its name {other!r} is that."
    return ""


def with_first(names: Sequence[str], first: str) -> list[str]:
    """Move one name to the front."""
    return sorted(names, key=lambda name: name != first)


def _may_be_newer(first: str, others: list[str]) -> bool:
    """Beside a release, as in the report of a regression, `master` is the later one as often as not."""
    has_release = any(direction(name) is Direction.NONE and RELEASE.search(name) for name in others)
    return has_release and parse_label(first).side in MOVING_BRANCHES
