"""Results that took no part in a comparison, and whether a loss could hide among them."""

from dataclasses import replace

import pandas as pd

from benchdata.comparison.pairing import REPEATED, SEVERAL_TIMES
from benchdata.problems import Kind, Problem
from benchdata.settings import Role, with_role
from benchdata.table import column, format_cell, setup_id

REPEATED_TEST = (
    "A test is repeated within one table. Its rows may be different model files, so they are not "
    "averaged. Keep one of them, or have llama-bench name the files with -o jsonl."
)
MAYBE_LAUNCHES = (
    "Equal rows may be different builds, machines or model files, so they are not averaged. Keep one of "
    "them. If they are launches of one set-up, each in its own file or table, compare takes --as-launches."
)


def unpaired_problems(unpaired: pd.DataFrame, rows: pd.DataFrame, baseline: str) -> list[Problem]:
    """`unpaired` keeps the index of `rows`. A test that only the change has is no problem."""
    problems = []
    is_repeated = unpaired["reason"] == REPEATED
    if is_repeated.any():
        problems.append(Problem(Kind.NOTE, REPEATED_TEST))
    if _might_be_launches(unpaired[~is_repeated]):
        problems.append(Problem(Kind.NOTE, MAYBE_LAUNCHES))

    missing = unpaired[unpaired["side"] == baseline]
    if len(missing):
        count = setup_id(missing).nunique()
        message = (
            f"Results of the baseline {baseline!r} have no partner: {count}, the first at {_place(missing)}."
        )
        problems.append(Problem(Kind.MISSING_ROW, message))
    elif len(unpaired):
        tests = setup_id(rows.drop(columns=with_role(Role.LABEL, Role.REMARK), errors="ignore"))
        again = unpaired[tests[unpaired.index].isin(tests[rows["side"] == baseline]).to_numpy()]
        if len(again):
            which = f"{len(again)}, the first at {_place(again)}"
            message = f"Results under a label that the baseline lacks are left out: {which}."
            problems.append(Problem(Kind.LEFT_OUT, message))
    return problems


def excuse_baseline(problems: list[Problem], rows: pd.DataFrame, is_baseline: pd.Series) -> list[Problem]:
    """A test that only the baseline failed to run hides no loss. `rows` have their sides as read."""

    def is_of_baseline(problem: Problem) -> bool:
        is_its_side = rows["source"] == problem.source
        if problem.side is not None:
            is_its_side &= rows["side"] == problem.side
        return bool(is_its_side.any() and is_baseline[is_its_side].all())

    return [
        replace(problem, kind=Kind.NOTE)
        if problem.kind is Kind.NOT_MEASURED and is_of_baseline(problem)
        else problem
        for problem in problems
    ]


def _place(rows: pd.DataFrame) -> str:
    return ":".join(filter(None, map(format_cell, rows[["source", "line"]].iloc[0]))) or "the top"


def _might_be_launches(unpaired: pd.DataFrame) -> bool:
    """Tell whether rows went unpaired because a side has them several times, in one file or in several."""
    unpaired = unpaired.reset_index(drop=True)
    tests = setup_id(unpaired.drop(columns="name", errors="ignore"))
    on_both = unpaired["side"].groupby(tests).transform("nunique") > 1
    in_several = column(unpaired, "name").groupby([tests, unpaired["side"]]).transform("nunique") > 1
    return bool(((unpaired["reason"] == SEVERAL_TIMES) | (on_both & in_several)).any())
