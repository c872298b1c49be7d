"""Results over many settings: which settings are there to be tuned, and which say what was measured."""

from typing import Any

import pandas as pd

from labbook.errors import InputError
from labbook.locations import DATA
from labbook.measurements import COMMIT, alike, column, is_setting, numbered, settings_of, text
from labbook.notebook.loading import checking_input, load_or_example
from labbook.pastes.spellings import BUILDS, REMARKS
from labbook.readers.defaults import UPSTREAM
from labbook.views.labels import describe, distinguishing

SWEEP = DATA / "recorded" / "sweep.jsonl"
OURS = "Measured by us with llama-bench on a stand-in model, on a shared 2-core Intel Xeon."
# Rows that differ in these are never ranked against each other.
SUBJECT = ["model", "file", "size", "params", "cpu", "device", "backend", *BUILDS[1:], "build", "side"]
WORK = ["pp", "tg", "depth", "B", "pp_shared", "tg_separate", "embd", "variant", "its_test"]
LABELS = ["name", "folder", "heading"]


@checking_input()
def load_sweep(paths: Any, *, title: Any = "") -> tuple[pd.DataFrame, list[str]]:
    """The rates, and the names of the settings that vary for one and the same work.

    `subject` names a row's model, machine and build; `test` its work; and `setup` those settings.
    `settings` has all of them as a dict.
    """
    with load_or_example(paths, SWEEP, OURS, title) as found:
        rows = found[found["phase"] != "op"].drop(columns=REMARKS, errors="ignore")
        rows = rows.assign(build=column(rows, COMMIT).astype(object).fillna(column(rows, "info_build")))
        # A file's name counts only if the same set-up is in several files: then it may be a machine.
        plain = rows.drop(columns=LABELS, errors="ignore")
        is_labelled = numbered(rows, LABELS).groupby(alike(plain, "side")).nunique().max() > 1
        rows = rows if is_labelled else plain
        if not is_labelled and rows["source"].nunique() > 1 and column(rows, "cpu").isna().any():
            found.attrs["warnings"].append("The files name no machine, and are taken to be from one.")
        # A tool's unknown column is a fork's setting. That of a hand-made table may be anything.
        is_hand_made = column(rows, "size").isna().all() and (rows["tool"] == "llama-bench").all()
        unknown = [n for n in filter(is_setting, rows) if is_hand_made and n not in {*UPSTREAM, *WORK}]
        subjects = list(dict.fromkeys([*SUBJECT, *LABELS, *unknown]))
        work = numbered(rows, ["tool", "phase", "unit", *subjects, *WORK])
        knobs = [n for n in filter(is_setting, rows) if rows[n].groupby(work).nunique(dropna=False).max() > 1]
        if not knobs:
            raise InputError(
                "No setting varies for one and the same model, build and test. A sweep needs results "
                "such as those of llama-bench -m MODEL -t 2,4 -fa 0,1 -ub 128,512 -o jsonl."
            )
    subject = rows.filter(subjects).rename(columns={"side": "label"})
    sizes = [name for name in WORK if column(rows, name).nunique(dropna=False) > 1]
    in_words = rows["phase"] + ", " + _described(rows, sizes)
    named = column(rows, "test").map(text) + ", " + _described(rows, [n for n in sizes if n not in WORK[:3]])
    test = named.where(column(rows, "test").notna(), in_words)
    return rows.assign(
        subject=_described(
            subject, list(dict.fromkeys([*subject.filter(["model"]), *distinguishing(subject)]))
        ),
        test=test.str.strip(", "),
        setup=_described(rows, knobs),
        settings=settings_of(rows.drop(columns="build")),
    ), knobs


def _described(rows: pd.DataFrame, names: list[str]) -> pd.Series:
    return pd.Series([describe(row, names) for row in rows.to_dict("records")], rows.index, dtype=object)
