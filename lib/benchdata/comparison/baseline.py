"""Decide which side is the baseline, as far as the input states it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import pandas as pd

from benchdata.comparison.inputs import Inputs
from benchdata.errors import InputError
from benchdata.formats.run_record import SIDE_NAME
from benchdata.settings import FIRST_BUILD
from benchdata.table import ROUND, STATED_BASELINE, column, format_cell
from benchdata.text.contrasts import opposed
from benchdata.text.side_words import Direction, can_mean_only_one_side, direction

RELEASE = re.compile(r"(?<![^\W_])b(\d{3,5})(?![^\W_])")  # `b8100`, also in `run_b8100`
BUILD_NUMBER = r"(?:^|\bb)(\d{3,5})\b"  # `b8100`, or `8100`
VERSION = re.compile(rf"{RELEASE.pattern}|\d[. ]\d")  # `b8100` or `v0.3.1`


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
    """Order sides by words such as `master` and `PR`, else by opposite words, and else leave them."""
    names = list(side_names)
    words = _telling_words(names)
    for name in names:
        if direction(words[name]) is Direction.BOTH:
            conflict = f"The name {name!r} has a word for the baseline and one for the change."
            return Order(names, is_stated=False, conflict=conflict)

    if len({_rank(text) for text in words.values()}) > 1:
        names.sort(key=lambda name: _rank(words[name]))
        return Order(names, is_stated=_words_state_order([words[name] for name in names]))
    opposites = opposed(names)
    if len(opposites) == len(names):
        first_word = str(next(iter(opposites.values())).side)
        is_stated = len(names) == 2 and direction(first_word) is Direction.BASELINE
        return Order(list(opposites), is_stated)
    return Order(names, is_stated=_are_rising_builds(_release_numbers(names)))


def order_of_labels(rows: pd.DataFrame) -> Order:
    """Order the labels in the column `side` by the form of their table, or else by their words."""
    labels = list(map(format_cell, rows["side"].dropna().unique()))
    if column(rows, ROUND).notna().all() and all(re.match(SIDE_NAME, label) for label in labels):
        labels.sort(key=lambda label: (len(label), label))  # a run launches its sides in random order
    order = order_by_names(labels)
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
    """Order the rows' `builds` by a label above one of them, or else by their names, or else leave them."""
    labels = rows["side"].groupby(builds, sort=False).first().map(format_cell)
    if (labels != "").any() and labels.is_unique:
        return with_names(order_by_names(labels), dict(zip(labels, labels.index, strict=True)))

    names = list(builds.dropna().unique())
    if any(direction(name) is not Direction.NONE for name in names):
        return order_by_names(names)

    printed_numbers = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    numbers = printed_numbers.fillna(builds.astype(str).str.extract(BUILD_NUMBER)[0].astype(float))
    # A folder's files come in the order of their names, which says nothing unless those hold the numbers.
    is_named_by_build = _release_numbers(rows["source"].map(format_cell)) == list(numbers)
    has_own_order = rows["source"].nunique() < 2 or is_named_by_build
    return Order(names, has_own_order and _are_rising_builds(numbers.groupby(builds, sort=False).min()))


def with_names(order: Order, new_names: dict[str, str]) -> Order:
    """Return the same order, with each side under its new name."""
    return replace(order, names=[new_names[name] for name in order.names])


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
        order = order_by_names([other, first])
        if order.conflict:
            return order.conflict
        # `master` may follow a release. Behind any other name, `*.md` has probably put it there.
        is_led_by_other = direction(other) < direction(first) and not VERSION.search(first)
        if order.names[0] == other and (order.is_stated or is_led_by_other):
            return (
                f"{first!r} comes first, which makes it the baseline, but by its name {other!r} may be that."
            )
    return ""


def with_first(names: Sequence[str], first: str) -> list[str]:
    """Move one name to the front."""
    return sorted(names, key=lambda name: name != first)


def _telling_words(names: list[str]) -> dict[str, str]:
    """Return what each name says. If one points both ways, that is what the names do not share."""
    if all(direction(name) is not Direction.BOTH for name in names):
        return {name: name for name in names}
    words = {name: re.findall(r"[^\W_]+", name.lower()) for name in names}
    shared = set.intersection(*map(set, words.values()))
    return {name: " ".join(word for word in words[name] if word not in shared) for name in names}


def _rank(name: str) -> int:
    """Rank from -2 to 2: `before`, `master`, a name that says nothing, `bad`, `PR`."""
    towards_change = direction(name) - Direction.NONE
    return towards_change * (2 if can_mean_only_one_side(name) else 1)


def _words_state_order(ranked_names: list[str]) -> bool:
    """An order takes a word for each side, or a lone word that can mean only one."""
    first, *others = map(_rank, ranked_names)
    if first == others[0]:
        return False
    return first == -2 or first < 0 < others[-1] or others[0] == 2


def _release_numbers(names: Iterable[str]) -> list[int]:
    """Return the number of each name's release, and 0 where it has none."""
    return [int(releases[-1]) if (releases := RELEASE.findall(name)) else 0 for name in names]


def _are_rising_builds(numbers: Iterable[float]) -> bool:
    """A branch that was cut earlier has the lower number, so numbers only confirm the order of the text."""
    return all(FIRST_BUILD <= earlier < later for earlier, later in pairwise(numbers))
