"""Find the sides that are copies of the baseline. They would pass any gate."""

import pandas as pd

from benchdata.comparison.inputs import Inputs
from benchdata.problems import Kind, Problem, problems_in
from benchdata.settings import Role, with_role
from benchdata.table import COMMIT, group_id, setup_id

FIGURES = ["value", "stddev", COMMIT, "info_build_number", "info_test_time"]


def copied_inputs(inputs: Inputs) -> list[Problem]:
    """Find the inputs that hold just what the first one does, whatever `--where` keeps of them."""
    rows_by_input = dict(list(inputs.rows.groupby(inputs.origin, sort=False)))
    baseline, *others = inputs.names
    problems = []
    for name in others:
        first, second = rows_by_input[baseline], rows_by_input[name]
        if len(problems_in(first)) == len(problems_in(second)) and _have_same_figures(first, second):
            problems.append(_copy_problem(name, baseline))
    return problems


def copied_sides(rows: pd.DataFrame, names: list[str]) -> list[Problem]:
    """Find the results that one text has twice. A lone figure or two columns may agree by chance."""
    lines = group_id(rows, ["source", "line"])
    baseline, *others = names
    is_baseline = rows["side"] == baseline
    problems = []
    for name in others:
        is_side = rows["side"] == name
        may_be_chance = is_side.sum() < 2 or lines[is_side].isin(lines[is_baseline]).any()
        if not may_be_chance and _have_same_figures(rows[is_baseline], rows[is_side]):
            problems.append(_copy_problem(name, baseline))
    return problems


def _have_same_figures(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    if sorted(first["value"]) != sorted(second["value"]):  # which is quick to see
        return False
    both = pd.concat([first, second], ignore_index=True)
    labels = both.filter(with_role(Role.LABEL))
    own_labels = [name for name in labels if not labels[name][: len(first)].isin(second[name]).any()]
    ids = list(setup_id(both.drop(columns=own_labels), *FIGURES))
    return sorted(ids[: len(first)]) == sorted(ids[len(first) :])


def _copy_problem(name: str, baseline: str) -> Problem:
    return Problem(Kind.SAME_INPUT, f"{name!r} holds the very same figures as {baseline!r}.")
