"""Results over many settings: which settings are there to be tuned, and which say what was measured."""

from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.comparison.comparable import comparable
from benchdata.formats.defaults import known_builds, with_defaults
from benchdata.problems import Kind, Problem, add_problems
from benchdata.settings import SETTINGS, Role, with_role
from benchdata.show.labels import describe, distinguishing
from benchdata.table import COMMIT, column, format_cell, group_id, is_setting, settings_of, setup_id
from labbook.locations import DATA
from labbook.notebook.loading import checking_input, read_or_example, show_whose

SWEEP = DATA / "recorded" / "sweep.jsonl"
OURS = "Measured by us with llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
# Rows that differ in these are never ranked against each other.
SUBJECT = [*with_role(Role.MODEL, Role.MACHINE, Role.BUILD), "build", "side"]
WORK = [*with_role(Role.WORK, Role.MODE), "unit"]
LABELS = with_role(Role.LABEL)
ONE_MACHINE = "The files name no machine, and are taken to be from one."


@checking_input()
def load_sweep(
    paths: Any, *, title: Any = "", unit: str = "", test: str = ""
) -> tuple[pd.DataFrame, list[str]]:
    """Load the results, and the names of the settings that vary for one and the same work.

    `subject` names a row's model, machine and build; `test` its work; and `setup` those settings.
    `settings` has all of them as a dict.
    """
    found = add_problems(*comparable(read_or_example(paths, SWEEP, unit, test)))
    if known_builds(found).notna().all():  # the server needs to be told, if the default was off
        found = with_defaults(found, "fa")
    rows = found[found["phase"] != "op"].drop(columns=with_role(Role.REMARK), errors="ignore")
    rows = rows.assign(build=column(rows, COMMIT).astype(object).fillna(column(rows, "info_build")))
    # A file's name counts only if the same set-up is in several files: then it may be a machine.
    unlabelled = rows.drop(columns=LABELS, errors="ignore")
    needs_labels = group_id(rows, LABELS).groupby(setup_id(unlabelled, "side")).nunique().max() > 1
    rows = rows if needs_labels else unlabelled
    if not needs_labels and rows["source"].nunique() > 1 and column(rows, "cpu").isna().any():
        found = add_problems(found, [Problem(Kind.NOTE, ONE_MACHINE)])

    # A tool's unknown column is a fork's setting. That of a hand-made table may be anything.
    is_hand_made = column(rows, "size").isna().all() and (rows["tool"] == "llama-bench").all()
    unknown = [name for name in filter(is_setting, rows) if is_hand_made and name not in SETTINGS]
    subjects = list(dict.fromkeys([*SUBJECT, *LABELS, *unknown]))
    work = group_id(rows, ["tool", "phase", *subjects, *WORK])
    knobs = [n for n in filter(is_setting, rows) if rows[n].groupby(work).nunique(dropna=False).max() > 1]
    if not knobs:
        raise InputError(
            "No setting varies for one and the same model, build and test. A sweep needs results "
            "such as those of llama-bench -m MODEL -t 2,4 -fa 0,1 -ub 128,512 -o jsonl."
        )
    show_whose(found, paths, SWEEP, OURS, title)
    return _with_names(rows, subjects, knobs), knobs


def _with_names(rows: pd.DataFrame, subjects: list[str], knobs: list[str]) -> pd.DataFrame:
    subject = rows.filter(subjects).rename(columns={"side": "label"})
    sizes = [name for name in WORK if column(rows, name).nunique(dropna=False) > 1]
    in_words = rows["phase"] + ", " + _described(rows, sizes)
    named = (
        column(rows, "test").map(format_cell)
        + ", "
        + _described(rows, [n for n in sizes if n not in ("pp", "tg", "depth")])
    )
    test = named.where(column(rows, "test").notna(), in_words)
    return rows.assign(
        subject=_described(
            subject, list(dict.fromkeys([*subject.filter(["model"]), *distinguishing(subject)]))
        ),
        test=test.str.strip(", "),
        setup=_described(rows, knobs),
        settings=settings_of(rows.drop(columns="build")),
    )


def _described(rows: pd.DataFrame, names: list[str]) -> pd.Series:
    return pd.Series([describe(row, names) for row in rows.to_dict("records")], rows.index, dtype=object)
