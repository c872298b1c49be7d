"""Sort the rows into named sides: by `--by`, by their paths, or by what a single input says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from benchdata.comparison.baseline import (
    RELEASE,
    Order,
    find_baseline,
    order_by_names,
    order_of_builds,
    order_of_inputs,
    order_of_labels,
    renamed_order,
    with_first,
)
from benchdata.comparison.inputs import Inputs
from benchdata.comparison.options import one_side_error, split_by
from benchdata.comparison.pairing import section_id
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.identity import file_names
from benchdata.problems import Kind, Problem
from benchdata.settings import BUILD_COLUMNS, Role, with_role
from benchdata.table import COMMIT, column, first_place, format_cell, is_setting, setup_id
from benchdata.text.contrasts import opposed
from benchdata.text.side_words import Direction, direction, in_file_name, parse_label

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
        rows, order, setting = split_by(rows, inputs, by)
        sides = _without_sideless_rows(Sides(rows, order, chosen_by=setting), f"do not state {setting}")
    elif len(inputs.names) > 1:
        sides = _by_input(rows, inputs)
    elif within := sides_within(rows):
        sides = within
    else:
        raise one_side_error(rows)

    found_names = sides.order.names
    if names:
        sides = _renamed(sides, names)
    if baseline not in (None, ""):
        baseline = find_baseline(str(baseline), found_names, names or found_names)
        return replace(sides, order=Order(with_first(sides.order.names, baseline), is_stated=True))
    if sides.order.conflict:
        reason = f"{sides.order.conflict} Say which side is the baseline:"
        raise ChoiceNeeded(reason, [("baseline", name) for name in sides.order.names])
    return replace(sides, problems=sides.problems + order_problems(sides.order))


def order_problems(order: Order) -> list[Problem]:
    """Return the problem `no baseline`, unless the input states the order."""
    if order.is_stated:
        return []
    listed, first = " and ".join(map(repr, order.names)), order.names[0]
    message = f"Nothing says which of {listed} is the baseline. The speedups are relative to {first!r}."
    return [Problem(Kind.NO_BASELINE, message)]


def sides_within(rows: pd.DataFrame) -> Sides | None:
    """Find the sides that a single input holds. Return None if it shows only one."""
    sides = by_label(rows) or _by_opposite_words(rows) or _by_build(rows) or _by_one_named_side(rows)
    return _without_sideless_rows(sides, "name no side") if sides else None


def by_label(rows: pd.DataFrame) -> Sides | None:
    """Return the sides that the column `side` names, if there are several."""
    if rows["side"].nunique() < 2:
        return None
    if sides := _by_labels_of_sections(rows):
        return sides
    return Sides(rows.assign(side=rows["side"].map(format_cell, na_action="ignore")), order_of_labels(rows))


def is_same_input(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Tell whether two sides were read from the very same lines."""

    def lines_of(rows: pd.DataFrame) -> set[tuple[object, ...]]:
        files = {source: Path(str(source)).absolute() for source in rows["source"].dropna().unique()}
        cells = rows[["line", "side", "value"]].map(format_cell).assign(file=rows["source"].map(files))
        return set(cells.dropna().itertuples(index=False))

    first_lines = lines_of(first)
    return bool(first_lines) and first_lines == lines_of(second)


def _by_input(rows: pd.DataFrame, inputs: Inputs) -> Sides:
    rows_by_input = dict(list(rows.groupby(inputs.origin, sort=False)))
    sides = [_as_one_side(input_rows, name) for name, input_rows in rows_by_input.items()]
    first, *others = rows_by_input.values()
    problems = []
    if any(is_same_input(first, other) for other in others):
        source = format_cell(first["source"].iloc[0])
        problems.append(Problem(Kind.SAME_INPUT, f"{source} is compared with itself."))
    return Sides(pd.concat(sides), order_of_inputs(rows, inputs), problems)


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


def _by_labels_of_sections(rows: pd.DataFrame) -> Sides | None:
    """Call the sides before and after, if each section has its own two words, such as old/new, master/PR."""
    sections = [section for _, section in rows.groupby(section_id(rows))]
    if any(section["side"].nunique() != 2 for section in sections):
        return None
    orders = [order_of_labels(section) for section in sections]
    baselines = {order.names[0] for order in orders}
    if len(baselines) < 2 or not all(order.is_stated for order in orders):
        return None
    names = ["before", "after"]
    sides = []
    for section, order in zip(sections, orders, strict=True):
        new_names = dict(zip(order.names, names, strict=True))
        sides.append(section["side"].map(format_cell).map(new_names))
    return Sides(rows.assign(side=pd.concat(sides)), Order(names, is_stated=True))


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
        setups = [column(rows, other) for other in (*SETUP_COLUMNS, "heading") if other != name]
        if builds.groupby(setups, dropna=False).nunique().max() < 2:
            continue
        replaced_by_side = ["name", name] if is_setting(name) else ["name"]
        with_sides = rows.assign(side=builds).drop(columns=replaced_by_side, errors="ignore")
        return Sides(with_sides, order_of_builds(rows, builds))
    return None


def _by_one_named_side(rows: pd.DataFrame) -> Sides | None:
    """Find sides such as `main` and `faster-gemm`: of two labels, one that names a side settles the other."""
    for name in ("name", "folder", "heading"):
        sides, rests = _split_labels(rows, name)
        if sides.nunique() != 1:
            continue
        # A bare line's side reaches over the next label, so the other side's label adds to its rest.
        named_rests = _without_longer_forms(set(rests[sides.notna()]))
        is_named = sides.notna() & rests.isin(named_rests)
        shared_parts = rests.map({rest: _longest_part(rest, named_rests) for rest in rests.unique()})
        additions = {
            rest.replace(shared, "", 1).strip(",-_ ")
            for rest, shared in zip(rests[~is_named], shared_parts[~is_named], strict=True)
        }
        if len(additions) != 1 or not BRANCH_NAME.fullmatch(addition := additions.pop()):
            continue

        named_side = str(sides.dropna().iloc[0])
        other_side = addition or _name_for_unlabelled(rows[~is_named], named_side)
        with_sides = rows.assign(side=is_named.map({True: named_side, False: other_side}))
        with_sides[name] = shared_parts.where(shared_parts != "")
        tests = setup_id(with_sides.filter([*SETUP_COLUMNS, "phase", "unit", *with_role(Role.WORK), name]))
        if with_sides["side"].groupby(tests).nunique().max() == 2:
            return Sides(with_sides, order_by_names([named_side, other_side]))
    return None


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


def _name_for_unlabelled(rows: pd.DataFrame, named_side: str) -> str:
    builds = column(rows, COMMIT).map(format_cell).unique()
    if len(builds) == 1 and RELEASE.fullmatch(builds[0]):
        return str(builds[0])
    return "before" if direction(named_side) is Direction.CHANGE else "after"


def _renamed(sides: Sides, names: Sequence[str]) -> Sides:
    """Apply `--names`, in the order in which the sides were found."""
    found = sides.order.names
    if len(names) != len(found) or len(set(names)) < len(names):
        raise InputError(f"--names needs {len(found)} different names, for {', '.join(map(repr, found))}.")
    new_names = dict(zip(found, names, strict=True))
    rows = sides.rows.assign(side=sides.rows["side"].map(new_names))
    return replace(sides, rows=rows, order=renamed_order(sides.order, names))


def _without_sideless_rows(sides: Sides, why: str) -> Sides:
    sideless = sides.rows[sides.rows["side"].isna()]
    if sideless.empty:
        return sides
    message = f"Results that {why} are left out: {len(sideless)}, the first at {first_place(sideless)}."
    problems = [*sides.problems, Problem(Kind.LEFT_OUT, message)]
    return replace(sides, rows=sides.rows.drop(sideless.index), problems=problems)
