"""Sort the rows into named sides, and find out whether the input says which one is the baseline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from benchdata.comparison.choices import choices_in, one_side_only
from benchdata.comparison.evidence import implied_sides, order_of_builds
from benchdata.comparison.inputs import Inputs
from benchdata.comparison.order import Order, contradiction, order_by_names
from benchdata.comparison.pairing import parts_of
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.identity import file_names
from benchdata.problems import Kind, Problem
from benchdata.table import ROUND, STATED_BASELINE, column, format_cell
from benchdata.text.spellings import column_name


@dataclass(frozen=True)
class Sides:
    """`rows` has each row's `side`. `chosen_by` is the setting whose values the user made the sides."""

    rows: pd.DataFrame
    order: Order
    problems: list[Problem] = field(default_factory=list)
    chosen_by: str | None = None


def find_sides(
    rows: pd.DataFrame, inputs: Inputs, by: str | None, baseline: str | None, own_names: Sequence[str]
) -> Sides:
    """Find the sides among `rows`, which are those of the inputs that the user kept."""
    if by:
        sides = _by_setting(rows, inputs, by)
    elif len(inputs.names) > 1:
        sides = _by_input(rows, inputs)
    elif within := sides_within(rows):
        sides = within
    else:
        raise one_side_only(rows)

    old_names = sides.order.names
    sides = _renamed(sides, own_names) if own_names else sides
    if baseline not in (None, ""):
        new_names = dict(zip(old_names, own_names or old_names, strict=True))
        baseline = _side_called(str(baseline), new_names)
        names = sorted(sides.order.names, key=lambda name: name != baseline)
        return replace(sides, order=Order(names, is_stated=True))
    if sides.order.conflict:
        reason = f"{sides.order.conflict} Say which side is the baseline:"
        raise ChoiceNeeded(reason, [("baseline", name) for name in sides.order.names])
    return replace(sides, problems=sides.problems + order_problems(sides.order))


def order_problems(order: Order) -> list[Problem]:
    if order.is_stated:
        return []
    listed = " and ".join(map(repr, order.names))
    message = (
        f"Nothing says which of {listed} is the baseline. The speedups are relative to {order.names[0]!r}."
    )
    return [Problem(Kind.NO_BASELINE, message)]


def sides_within(rows: pd.DataFrame) -> Sides | None:
    """Find the sides that a single input holds; None where it shows only one."""
    if labelled := by_label(rows):
        return _without_unnamed(labelled, "name no side")
    if implied := implied_sides(rows):
        return _without_unnamed(Sides(*implied), "name no side")
    return None


def by_label(rows: pd.DataFrame) -> Sides | None:
    """Return the sides that the column `side` names, if there are several."""
    if rows["side"].nunique() < 2:
        return None
    # Parts of one text may each have their own two words, such as before/after and master/PR.
    parts = [part for _, part in rows.groupby(parts_of(rows))]
    if all(part["side"].nunique() == 2 for part in parts):
        orders = [_order_of_labels(part) for part in parts]
        if len({order.names[0] for order in orders}) > 1 and all(order.is_stated for order in orders):
            names = ["before", "after"]
            sides = [
                part["side"].map(format_cell).map(dict(zip(order.names, names, strict=True)))
                for part, order in zip(parts, orders, strict=True)
            ]
            return Sides(rows.assign(side=pd.concat(sides)), Order(names, is_stated=True))
    return Sides(rows.assign(side=rows["side"].map(format_cell, na_action="ignore")), _order_of_labels(rows))


def is_same_input(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Tell whether two sides were read from the very same lines."""

    def places(rows: pd.DataFrame) -> set[tuple[object, ...]]:
        files = {source: Path(str(source)).absolute() for source in rows["source"].dropna().unique()}
        cells = rows[["line", "side", "value"]].map(format_cell).assign(file=rows["source"].map(files))
        return set(cells.dropna().itertuples(index=False))

    return bool(places(first)) and places(first) == places(second)


def _order_of_labels(rows: pd.DataFrame) -> Order:
    """Labels state their order by their words, or by the form of their table."""
    order = order_by_names(map(format_cell, rows["side"].dropna().unique()))
    by_form = column(rows, STATED_BASELINE).map(format_cell).unique()
    if len(by_form) != 1 or by_form[0] not in order.names:
        return order
    names = sorted(order.names, key=lambda name: name != by_form[0])
    return Order(names, is_stated=True, conflict=contradiction(names))


def _by_input(rows: pd.DataFrame, inputs: Inputs) -> Sides:
    parts = dict(list(rows.groupby(inputs.origin, sort=False)))
    named = [_as_one_side(part, name) for name, part in parts.items()]
    first, *others = parts.values()
    problems = []
    if any(is_same_input(first, other) for other in others):
        problems.append(
            Problem(Kind.SAME_INPUT, f"{format_cell(first['source'].iloc[0])} is compared with itself.")
        )
    return Sides(pd.concat(named), _order_of_inputs(rows, inputs), problems)


def _as_one_side(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    labels = list(map(format_cell, rows["side"].dropna().unique()))
    if len(labels) < 2:
        return rows.assign(side=name)
    files = file_names(rows)
    if (rows["side"] != files["side"])[rows["side"].notna()].any():
        raise InputError(
            f"{name} holds sides of its own ({', '.join(labels)}). "
            f"Compare it by itself, or keep one with --where side={labels[-1]}."
        )
    return rows.assign(side=name, name=files["stem"])  # here, old.txt and new.txt are mere names


def _order_of_inputs(rows: pd.DataFrame, inputs: Inputs) -> Order:
    """The first input is the baseline, unless the names of the inputs or the labels in them deny that."""
    conflict = contradiction([re.sub(r"[-_./\\]", " ", name) for name in inputs.names])
    labels = rows["side"].groupby(inputs.origin, sort=False).agg(["first", "nunique"])
    is_from_run = column(rows, ROUND).notna().all()  # the sides of different runs may be compared at will
    if (labels["nunique"] == 1).all() and not is_from_run:
        conflict = conflict or contradiction(list(labels["first"].map(format_cell)))
    return Order(list(inputs.names), is_stated=True, conflict=conflict)


def _by_setting(rows: pd.DataFrame, inputs: Inputs, by: str) -> Sides:
    choices = choices_in(rows)
    spellings = [by, column_name(by), column_name(by).removeprefix("build_"), f"its_{by}"]
    name = next((spelling for spelling in spellings if spelling in choices), None)
    if name is None:
        known = ", ".join(choices) or "none here"
        raise InputError(f"--by needs a setting with several values ({known}), not {by!r}.")
    values = choices[name].map(format_cell, na_action="ignore")
    order = _order_of_values(rows, choices[name], name, inputs)
    prefix = "" if name in ("heading", "commit", "table") else f"{name}="

    rows = rows.drop(columns=["heading" if name == "table" else name], errors="ignore")
    if name not in ("heading", "table"):  # what told sides apart now tells rows apart
        rows = rows.assign(label=rows["side"])
    if len(inputs.names) > 1 and name != "table":
        rows = rows.assign(path=inputs.origin)
    rows = rows.assign(side=values.map(lambda value: prefix + value, na_action="ignore"))
    order = replace(order, names=[prefix + value for value in order.names])
    return _without_unnamed(Sides(rows, order, chosen_by=name), f"do not state {name}")


def _order_of_values(rows: pd.DataFrame, values: pd.Series, name: str, inputs: Inputs) -> Order:
    """The lowest number is the baseline. Other values are ordered by their paths or by their names."""
    found = list(values.dropna().unique())
    if not any(isinstance(value, str) for value in found):
        return Order(list(map(format_cell, sorted(found))), is_stated=True)
    values_by_input = values.groupby(inputs.origin, sort=False).nunique()
    if len(values_by_input) == len(found) and (values_by_input == 1).all():
        return replace(_order_of_inputs(rows, inputs), names=list(map(format_cell, found)))
    if name in ("commit", "build"):
        return order_of_builds(rows, values.map(format_cell, na_action="ignore"))
    return order_by_names(map(format_cell, found))


def _renamed(sides: Sides, names: Sequence[str]) -> Sides:
    """Apply the user's names, in the order found. Their words count like those of any label."""
    found = sides.order
    if len(names) != len(found.names) or len(set(names)) < len(names):
        raise InputError(f"--names needs {len(found.names)} different names, for {', '.join(found.names)}.")
    rows = sides.rows.assign(side=sides.rows["side"].map(dict(zip(found.names, names, strict=True))))
    if found.is_stated:
        order = Order(list(names), True, found.conflict or contradiction(names))
    elif (by_names := order_by_names(names)).is_stated:
        order = by_names
    else:
        order = replace(found, names=list(names))
    return replace(sides, rows=rows, order=order)


def _side_called(wanted: str, new_names: dict[str, str]) -> str:
    """Find a side by its name, by that before `--names`, by its value alone, or by its path."""
    if wanted in new_names.values():
        return wanted
    fitting = [
        new
        for old, new in new_names.items()
        if wanted.lower() in (old.lower(), old.partition("=")[2].lower(), Path(old).stem.lower())
        or Path(wanted).stem == old
    ]
    if len(fitting) != 1:
        raise InputError(f"--baseline must be one of {', '.join(new_names.values())}, not {wanted!r}.")
    return fitting[0]


def _without_unnamed(sides: Sides, why: str) -> Sides:
    unnamed = sides.rows[sides.rows["side"].isna()]
    if unnamed.empty:
        return sides
    place = f"{format_cell(unnamed['source'].iloc[0])}:{format_cell(unnamed['line'].iloc[0])}"
    problem = Problem(
        Kind.LEFT_OUT, f"Results that {why} are left out: {len(unnamed)}, the first at {place}."
    )
    return replace(sides, rows=sides.rows.drop(unnamed.index), problems=[*sides.problems, problem])
