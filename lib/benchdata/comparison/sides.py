"""Sort the rows into named sides: by `--by`, by their paths, or by what a single input says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from benchdata.comparison.baseline import (
    RELEASE,
    Order,
    find_baseline,
    find_conflict,
    order_by_names,
    order_of_builds,
    order_of_inputs,
    order_of_labels,
    with_first,
)
from benchdata.comparison.by import KnownSides, one_side_error, split_by
from benchdata.comparison.copies import copied_inputs, copied_sides
from benchdata.comparison.inputs import Inputs
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.identity import file_names
from benchdata.problems import Kind, Problem
from benchdata.settings import BUILD_COLUMNS, Role, with_role
from benchdata.table import COMMIT, as_tools_rows, column, first_place, format_cell, is_setting, setup_id
from benchdata.text.contrasts import opposed
from benchdata.text.headings import UNMARKED
from benchdata.text.side_words import in_file_name, parse_label

SETUP_COLUMNS = ["tool", "model", *with_role(Role.MACHINE)]
# Up to three words that do not start like a remark, as `on my laptop` does.
BRANCH_NAME = re.compile(r"(?!(on|in|for|and|my|the|also)\b)([^\s,]+ ?){0,3}", re.IGNORECASE)


@dataclass(frozen=True)
class Sides:
    """`rows` has each row's `side`. `chosen_by` is the setting whose values `--by` made the sides."""

    rows: pd.DataFrame
    order: Order
    problems: list[Problem] = field(default_factory=list)
    chosen_by: str | None = None


def find_sides(
    rows: pd.DataFrame, inputs: Inputs, by: str | None, baseline: str | None, names: Sequence[str]
) -> Sides:
    """Find the sides among `rows`, which `--where` left of the inputs. The options are those of `compare`."""
    if by:
        rows, order, setting = split_by(rows, inputs, by, _sides_without_by(rows, inputs))
        sides = _without_sideless_rows(Sides(rows, order, chosen_by=setting), f"do not state {setting}")
    elif len(inputs.names) > 1:
        sides = _by_input(rows, inputs)
    elif within := sides_within(rows):
        sides = replace(within, problems=within.problems + copied_sides(within.rows, within.order.names))
    else:
        raise one_side_error(rows)

    return with_options(sides, baseline, names)


def with_options(sides: Sides, baseline: str | None, names: Sequence[str] = ()) -> Sides:
    """Apply `--baseline` and `--names`, and add a problem if nothing states the order."""
    found = sides.order
    if names:
        sides = _renamed(sides, names)
    if baseline not in (None, ""):
        baseline = find_baseline(str(baseline), found.names, sides.order.names)
        return replace(sides, order=Order(with_first(sides.order.names, baseline), is_stated=True))
    if sides.order.conflict:
        reason = f"{sides.order.conflict} Say which side is the baseline:"
        raise ChoiceNeeded(reason, [("baseline", name) for name in sides.order.names])
    if found.is_stated:
        return sides
    listed, first = " and ".join(map(repr, found.names)), found.names[0]
    message = f"Nothing says which of {listed} is the baseline. The speedups are relative to {first!r}."
    return replace(sides, problems=[*sides.problems, Problem(Kind.NO_BASELINE, message)])


def sides_within(rows: pd.DataFrame) -> Sides | None:
    """Find the sides that a single input holds. Return None if it shows only one."""
    sides = by_label(rows) or _by_opposite_words(rows) or _by_build(rows) or _by_one_named_side(rows)
    return _without_sideless_rows(sides, "name no side") if sides else None


def by_label(rows: pd.DataFrame) -> Sides | None:
    """Return the sides that the column `side` names, if there are several."""
    if rows["side"].nunique() < 2:
        return None
    return Sides(rows.assign(side=rows["side"].map(format_cell, na_action="ignore")), order_of_labels(rows))


def _sides_without_by(rows: pd.DataFrame, inputs: Inputs) -> list[KnownSides]:
    """List the sides that the paths make, and those that the text does."""
    known = []
    if len(inputs.names) > 1:
        known.append((inputs.origin, order_of_inputs(rows, inputs)))
    if within := sides_within(rows):
        known.append((within.rows["side"], within.order))
    return known


def _by_input(rows: pd.DataFrame, inputs: Inputs) -> Sides:
    sides = [_as_one_side(own, name) for name, own in rows.groupby(inputs.origin, sort=False)]
    return Sides(pd.concat(sides), order_of_inputs(rows, inputs), copied_inputs(inputs))


def _as_one_side(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    labels = [format_cell(label) for label in rows["side"].dropna().unique()]
    if len(labels) < 2:
        return rows.assign(side=name)
    files = file_names(rows)
    is_labelled_in_text = rows["side"].notna() & (rows["side"] != files["side"])
    if is_labelled_in_text.any():
        raise InputError(
            f"{name!r} holds sides of its own ({', '.join(map(repr, labels))}). "
            f"Compare it by itself, or keep one with --where side={labels[-1]}."
        )
    return rows.assign(side=name, name=files["stem"])  # here, old.txt and new.txt are mere names


def _by_opposite_words(rows: pd.DataFrame) -> Sides | None:
    """Find sides such as `FA on` and `FA off`, in a heading, a file's name or a cell."""
    for name in (*filter(is_setting, rows), "info_heading", "info_build"):
        texts = column(rows, name).map(format_cell)
        if labels := opposed(text for text in texts.unique() if text):
            sides = texts.map({text: label.side for text, label in labels.items()})
            rests = texts.map({text: label.rest or None for text, label in labels.items()})
            side_names = dict.fromkeys(str(label.side) for label in labels.values())
            return Sides(rows.assign(side=sides, **{name: rests}), order_by_names(side_names))
    return None


def _by_build(rows: pd.DataFrame) -> Sides | None:
    """Take builds as the sides, where several measured the same model on the same machine."""
    for name in [COMMIT, *BUILD_COLUMNS, *filter(is_setting, rows)]:
        builds = column(rows, name).map(format_cell, na_action="ignore")
        labels = map(parse_label, builds.dropna().unique())
        if name not in (COMMIT, *BUILD_COLUMNS) and not all(b.commit and not b.rest for b in labels):
            continue
        setups = [
            column(as_tools_rows(rows), other) for other in (*SETUP_COLUMNS, "heading") if other != name
        ]
        if builds.groupby(setups, dropna=False).nunique().max() < 2:
            continue
        replaced_by_side = ["name", name] if is_setting(name) else ["name"]
        with_sides = rows.assign(side=builds).drop(columns=replaced_by_side, errors="ignore")
        return Sides(with_sides, order_of_builds(rows, builds))
    return None


def _by_one_named_side(rows: pd.DataFrame) -> Sides | None:
    """Find two sides of which only one has a side's word, such as `main` and `faster-gemm`."""
    for name in (*rows.filter(["name", "folder"]), "heading"):
        sides, rests = _split_labels(rows, name)
        if sides.nunique() != 1:
            continue
        # In `7B, main` and `7B, faster-gemm`, the place is `7B`, and the other side is what is added to it.
        # A bare line's side reaches over the next label, so only the shortest rests are places.
        known_places = _without_longer_forms(set(rests[sides.notna()]))
        places = rests.map({rest: _longest_part(rest, known_places) for rest in rests.unique()})
        is_named = sides.notna() & (rests == places)
        additions = set(map(_addition, rests[~is_named], places[~is_named]))
        if len(additions) != 1 or not BRANCH_NAME.fullmatch(addition := additions.pop()):
            continue

        named_side = str(sides.dropna().iloc[0])
        other_side = addition or _name_for_unlabelled(rows[~is_named])
        with_sides = rows.assign(side=is_named.map({True: named_side, False: other_side}))
        with_sides[name] = places.where(places != "")
        if _share_a_test(with_sides, name):
            return Sides(with_sides, order_by_names([named_side, other_side]))
    return None


def _addition(label: str, place: str) -> str:
    return label.replace(place, "", 1).strip(",-_ ")


def _share_a_test(rows: pd.DataFrame, place_column: str) -> bool:
    """Tell whether both sides have measured some test in one place."""
    kept = [*SETUP_COLUMNS, "phase", "unit", *with_role(Role.WORK), place_column]
    tests = setup_id(as_tools_rows(rows).filter(kept))
    return bool(rows["side"].groupby(tests).nunique().max() == 2)


def _split_labels(rows: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series]:
    """Split each row's label in this column into its side and the rest."""
    labels = column(rows, name).map(format_cell)
    if name != "name":
        return rows["side"], labels
    parsed = {stem: in_file_name(stem) for stem in labels.unique()}
    return labels.map(lambda stem: parsed[stem].side), labels.map(lambda stem: parsed[stem].rest)


def _without_longer_forms(texts: set[str]) -> set[str]:
    """Drop each text that contains another one."""
    return {text for text in texts if not any(other != text and other in text for other in texts)}


def _longest_part(text: str, parts: set[str]) -> str:
    return max((part for part in parts if part in text), key=len, default="")


def _name_for_unlabelled(rows: pd.DataFrame) -> str:
    """Name a side by its release, or by the first line, as `v0.3.1` above it and `master` further down."""
    for name, pattern in [(COMMIT, RELEASE), ("info_heading", BRANCH_NAME)]:
        texts = column(rows, name).map(format_cell).unique()
        if len(texts) == 1 and texts[0] and pattern.fullmatch(texts[0]):
            return str(texts[0])
    return UNMARKED


def _renamed(sides: Sides, names: Sequence[str]) -> Sides:
    """Apply `--names` to the sides in the order shown. Names state no order, and may not deny one."""
    found = sides.order.names
    if len(names) != len(found) or len(set(names)) < len(names):
        raise InputError(f"--names needs {len(found)} different names, for {', '.join(map(repr, found))}.")
    new_names = dict(zip(found, names, strict=True))
    rows = sides.rows.assign(side=sides.rows["side"].map(new_names))
    conflict = sides.order.conflict or find_conflict(names)
    return replace(sides, rows=rows, order=Order(list(names), sides.order.is_stated, conflict))


def _without_sideless_rows(sides: Sides, why: str) -> Sides:
    sideless = sides.rows[sides.rows["side"].isna()]
    if sideless.empty:
        return sides
    message = f"Results that {why} are left out: {len(sideless)}, the first at {first_place(sideless)}."
    problems = [*sides.problems, Problem(Kind.LEFT_OUT, message)]
    return replace(sides, rows=sides.rows.drop(sideless.index), problems=problems)
