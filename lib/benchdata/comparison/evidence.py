"""Sides that an input shows without naming both: by opposite words, by its builds, or by one name."""

import re
from collections.abc import Iterator

import pandas as pd

from benchdata.comparison.order import RELEASE, Order, order_by_names
from benchdata.settings import BUILD_COLUMNS, FIRST_BUILD, Role, with_role
from benchdata.table import COMMIT, column, format_cell, is_setting, setup_id
from benchdata.text.contrasts import opposed
from benchdata.text.side_words import Direction, direction, in_file_name, parse_label

SET_UP = ["tool", "model", *with_role(Role.MACHINE)]
BUILD_NUMBER = r"(?:^|\bb)(\d{3,5})\b"  # `b8100`, or `8100`
BRANCH_NAME = re.compile(r"(?!(on|in|for|and|my|the|also)\b)([^\s,]+ ?){0,3}", re.IGNORECASE)

Reading = tuple[pd.DataFrame, Order]  # the rows with their `side`, and the order of the sides


def implied_sides(rows: pd.DataFrame) -> Reading | None:
    """Return the first reading that gives sides."""
    readings = (reading for way in (_by_contrast, _by_build, _by_one_name) for reading in way(rows))
    return next(readings, None)


def order_of_builds(rows: pd.DataFrame, builds: pd.Series) -> Order:
    """Order each row's `builds` by a label above one of them, else by their names, else by their numbers."""
    names = list(builds.dropna().unique())
    labels = rows["side"].groupby(builds, sort=False).first().map(format_cell)
    if (labels != "").any() and labels.is_unique:
        by_labels = order_by_names(labels)
        names_by_label = dict(zip(labels, labels.index, strict=True))
        return Order(
            [names_by_label[label] for label in by_labels.names], by_labels.is_stated, by_labels.conflict
        )
    if any(direction(name) is not Direction.NONE for name in names):
        return order_by_names(names)

    in_names = builds.astype(str).str.extract(BUILD_NUMBER)[0]
    stated = pd.to_numeric(column(rows, "info_build_number"), errors="coerce").fillna(in_names.astype(float))
    numbers = stated.groupby(builds, sort=False).min()
    if numbers.is_unique and (numbers > 0).all():
        return Order(list(numbers.sort_values().index), bool((numbers >= FIRST_BUILD).all()))
    return Order(names, False)


def _by_contrast(rows: pd.DataFrame) -> Iterator[Reading]:
    """`FA on` and `FA off`, in a heading, a file's name or a cell."""
    for name in (*filter(is_setting, rows), "info_heading", "info_build"):
        labels = column(rows, name).map(format_cell)
        if found := opposed(label for label in labels.unique() if label):
            sides = labels.map({words: label.side for words, label in found.items()})
            rests = labels.map({words: label.rest or None for words, label in found.items()})
            words = dict.fromkeys(str(label.side) for label in found.values())
            yield rows.assign(side=sides, **{name: rests}), order_by_names(words)


def _by_build(rows: pd.DataFrame) -> Iterator[Reading]:
    """Builds are sides only where they measured the same model in the same place."""
    for name in [COMMIT, *BUILD_COLUMNS, *filter(is_setting, rows)]:
        builds = column(rows, name).map(format_cell, na_action="ignore")
        labels = map(parse_label, builds.dropna().unique())
        if name not in (COMMIT, *BUILD_COLUMNS) and not all(b.commit and not b.rest for b in labels):
            continue
        places = [column(rows, place) for place in (*SET_UP, "heading") if place != name]
        if builds.groupby(places, dropna=False).nunique().max() < 2:
            continue
        spent = ["name", name] if is_setting(name) else ["name"]
        yield rows.assign(side=builds).drop(columns=spent, errors="ignore"), order_of_builds(rows, builds)


def _by_one_name(rows: pd.DataFrame) -> Iterator[Reading]:
    """`main` and `faster-gemm`: of two labels, one that names a side settles the other."""
    for name in ("name", "folder", "heading"):
        sides, rests = _sides_and_rests(rows, name)
        if sides.nunique() != 1:
            continue
        # A bare line's side reaches over the next label, so the other label is one that adds to it.
        own = set(rests[sides.notna()])
        own = {rest for rest in own if not any(other != rest and other in rest for other in own)}
        is_named = sides.notna() & rests.isin(own)
        shared = rests.map(lambda rest, own=own: max((o for o in own if o in rest), key=len, default=""))
        added = {
            rest.replace(part, "", 1).strip(",-_ ")
            for rest, part in zip(rests[~is_named], shared[~is_named], strict=True)
        }
        if len(added) != 1 or not BRANCH_NAME.fullmatch(other := added.pop()):
            continue
        side = str(sides.dropna().iloc[0])
        other = other or _name_for_unlabelled(rows[~is_named], side)
        found = rows.assign(
            side=is_named.map({True: side, False: other}), **{name: shared.where(shared != "")}
        )
        work = setup_id(found.filter([*SET_UP, "phase", "unit", *with_role(Role.WORK), name]))
        if found["side"].groupby(work).nunique().max() == 2:
            yield found, order_by_names([side, other])


def _sides_and_rests(rows: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series]:
    """Split each row's label in this column into its side and the rest."""
    labels = column(rows, name).map(format_cell)
    if name != "name":
        return rows["side"], labels
    files = {stem: in_file_name(stem) for stem in labels.unique()}
    return labels.map(lambda stem: files[stem].side), labels.map(lambda stem: files[stem].rest)


def _name_for_unlabelled(rows: pd.DataFrame, named_side: str) -> str:
    builds = column(rows, COMMIT).map(format_cell).unique()
    if len(builds) == 1 and RELEASE.fullmatch(builds[0]):
        return str(builds[0])
    return "before" if direction(named_side) is Direction.CHANGE else "after"
