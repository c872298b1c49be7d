"""Load results over many settings, and find which of those settings are there to be tuned."""

import pandas as pd

from benchdata import InputError
from benchdata.comparison.comparable import comparable
from benchdata.formats.defaults import known_builds, with_defaults
from benchdata.problems import Kind, Problem, add_problems, problems_in
from benchdata.settings import SETTINGS, Role, with_role
from benchdata.show.labels import describe, distinguishing
from benchdata.table import (
    COMMIT,
    HAND_MADE,
    as_tools_rows,
    column,
    format_cell,
    group_id,
    is_setting,
    settings_of,
    setup_id,
)
from labbook.locations import DATA
from labbook.notebook.loading import Paths, read_files_or_example, show_files_or_example

SWEEP = DATA / "recorded" / "sweep.jsonl"
SWEEP_ORIGIN = "Measured by us with llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
# Rows that differ in any of these three kinds of column are never ranked against each other.
SUBJECT_COLUMNS = [*with_role(Role.MODEL, Role.MACHINE, Role.BUILD), "build", "side"]
WORK_COLUMNS = [*with_role(Role.WORK, Role.MODE), "unit"]
LABEL_COLUMNS = with_role(Role.LABEL)
ONE_MACHINE = "The files name no machine, and are taken to be from one."


def load_sweep(
    paths: Paths, *, title: str = "", unit: str = "", test: str = ""
) -> tuple[pd.DataFrame, list[str]]:
    """Read the results of many settings, and show a note that says whose they are.

    - paths: a file or folder, or a list of them. Empty loads an example.
    - title: a name for this run, which becomes the title of its page.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.

    Returns the measurements, and the names of the tuned settings: those that vary for one and the same
    work. The column `subject` names a row's model, machine and build, `test` its work, and `setup` its
    tuned settings. `settings` has all settings as a dict. Raises InputError if no setting is tuned.
    """
    measurements, problems = comparable(read_files_or_example(paths, SWEEP, unit, test))
    measurements = add_problems(measurements, problems)
    if known_builds(measurements).notna().all():  # the server needs to be told, if the default was off
        measurements = with_defaults(measurements, "fa")

    rows = measurements[measurements["phase"] != "op"].drop(columns=with_role(Role.REMARK), errors="ignore")
    rows = rows.assign(build=column(rows, COMMIT).astype(object).fillna(column(rows, "info_build")))
    if not _labels_may_be_machines(rows):
        rows = rows.drop(columns=LABEL_COLUMNS, errors="ignore")
        if rows["source"].nunique() > 1 and column(rows, "cpu").isna().any():
            measurements = add_problems(measurements, [Problem(Kind.NOTE, ONE_MACHINE)])

    subject_columns = _subject_columns(rows)
    rows = as_tools_rows(rows)
    work_ids = group_id(rows, ["tool", "phase", *subject_columns, *WORK_COLUMNS])
    by_work = rows.groupby(work_ids)
    tuned = [name for name in filter(is_setting, rows) if by_work[name].nunique(dropna=False).max() > 1]
    if not tuned:
        raise InputError(
            "No setting varies for one and the same model, build and test. A sweep needs results "
            "such as those of llama-bench -m MODEL -t 2,4 -fa 0,1 -ub 128,512 -o jsonl."
        )
    show_files_or_example(paths, [SWEEP], SWEEP_ORIGIN, title, problems_in(measurements))

    rows = rows.assign(
        subject=_subject_names(rows, subject_columns),
        test=_test_names(rows),
        setup=_describe_each(rows, tuned),
        settings=settings_of(rows.drop(columns="build")),
    )
    return rows, tuned


def _labels_may_be_machines(rows: pd.DataFrame) -> bool:
    """Tell whether one set-up occurs under several labels, such as the names of files."""
    setup_ids = setup_id(rows.drop(columns=LABEL_COLUMNS, errors="ignore"), "side")
    labels_per_setup = group_id(rows, LABEL_COLUMNS).groupby(setup_ids).nunique()
    return bool(labels_per_setup.max() > 1)


def _subject_columns(rows: pd.DataFrame) -> list[str]:
    """List the columns that say which model, machine and build a row is from."""
    names = [*SUBJECT_COLUMNS, *LABEL_COLUMNS]
    # A tool's unknown column is a fork's setting. That of a hand-made table may be anything.
    hand_made = rows[rows["tool"] == HAND_MADE].dropna(axis="columns", how="all")
    names += [name for name in filter(is_setting, hand_made) if name not in SETTINGS]
    return list(dict.fromkeys(names))


def _subject_names(rows: pd.DataFrame, subject_columns: list[str]) -> pd.Series:
    """Name each row's subject by its model, and by whatever else tells the subjects apart."""
    subjects = rows.filter(subject_columns).rename(columns={"side": "label"})
    names = [*subjects.filter(["model"]), *distinguishing(subjects)]
    return _describe_each(subjects, list(dict.fromkeys(names)))


def _test_names(rows: pd.DataFrame) -> pd.Series:
    """Name each row's work by llama-bench's name for the test, or else by its phase and sizes."""
    varying = [name for name in WORK_COLUMNS if column(rows, name).nunique(dropna=False) > 1]
    not_in_test_name = [name for name in varying if name not in ("pp", "tg", "depth")]
    tests = column(rows, "test")
    by_test = tests.map(format_cell) + ", " + _describe_each(rows, not_in_test_name)
    by_phase = rows["phase"] + ", " + _describe_each(rows, varying)
    return by_test.where(tests.notna(), by_phase).str.strip(", ")


def _describe_each(rows: pd.DataFrame, names: list[str]) -> pd.Series:
    return pd.Series([describe(row, names) for row in rows.to_dict("records")], rows.index, dtype=object)
