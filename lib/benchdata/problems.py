"""Doubts about the input, as data. Whoever acts on one asks for its kind, and never reads its message."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import pandas as pd

# The column in which measurements carry their input's problems, as JSON. Unlike a frame's `attrs`,
# a column survives `pd.concat` and saving.
PROBLEMS = "problems"


class Kind(StrEnum):
    NOT_READ = "not read"
    NO_UNIT = "no unit"
    NOT_MEASURED = "not measured"
    LEFT_OUT = "left out"
    UNREAD_FOLDER = "unread folder"
    MISSING_ROW = "missing row"
    UNFINISHED_RUN = "unfinished run"
    FAILED_LAUNCH = "failed launch"
    OTHER_OUTPUT = "other output"
    NO_BASELINE = "no baseline"
    OTHER_MODEL = "other model"
    OTHER_MACHINE = "other machine"
    OTHER_WORK = "other work"
    SAME_INPUT = "same input"
    OLD_RESULT = "old result"
    NOT_CONFIRMED = "not confirmed"
    SETTING_IGNORED = "setting ignored"
    DEFAULT_ASSUMED = "default assumed"
    CONVERTED = "converted"
    NOTE = "note"


class Effect(StrEnum):
    """What a problem does to the question "did anything get slower?"."""

    NONE = "none"
    HIDES_RESULTS = "hides results"  # a loss may be among them
    UNSETTLES = "unsettles"  # the speedups do not answer the question at all
    FAILS = "fails"  # the change is wrong, however fast it is


# Each kind's effect, and what would remove it. A kind that is not listed has no effect.
EFFECTS = {
    Kind.NOT_READ: (Effect.HIDES_RESULTS, "Correct or remove such lines."),
    Kind.NO_UNIT: (Effect.HIDES_RESULTS, "Give results a unit, in the table or with --unit."),
    Kind.NOT_MEASURED: (Effect.HIDES_RESULTS, "Measure that test again, or remove its row."),
    Kind.LEFT_OUT: (Effect.HIDES_RESULTS, "Label those results as a side, or remove them."),
    Kind.UNREAD_FOLDER: (
        Effect.HIDES_RESULTS,
        "Move its files up, or move it away and compare it by itself.",
    ),
    Kind.MISSING_ROW: (Effect.HIDES_RESULTS, "Measure those rows too, or leave them out with --where."),
    Kind.UNFINISHED_RUN: (Effect.HIDES_RESULTS, "Repeat its labbook run command to finish it."),
    Kind.FAILED_LAUNCH: (Effect.HIDES_RESULTS, "Remove the cause, and run again with a new --out."),
    Kind.OTHER_OUTPUT: (
        Effect.FAILS,
        "If the change is meant to alter the output, run with --no-check and a new --out.",
    ),
    Kind.NO_BASELINE: (Effect.UNSETTLES, "Name the baseline with --baseline."),
    Kind.OTHER_MODEL: (Effect.UNSETTLES, "Or else measure one model on both sides."),
    Kind.OTHER_MACHINE: (Effect.UNSETTLES, "Or else measure both sides on one machine."),
    Kind.OTHER_WORK: (Effect.UNSETTLES, "Measure both sides with the same prompt."),
    Kind.SAME_INPUT: (
        Effect.UNSETTLES,
        "Give the baseline's results as one side, and the change's as the other.",
    ),
    Kind.OLD_RESULT: (Effect.UNSETTLES, "Measure anew with another --out, or gate it with labbook compare."),
}


@dataclass(frozen=True)
class Problem:
    """A doubt about the input, with its file and line where it has one.

    `side` is the label of the side that it concerns, as the input spells it. `row` has the tool,
    phase and settings of the row that it concerns, as far as those could be read.
    """

    kind: Kind
    message: str
    source: str | None = None
    line: int | None = None
    side: str | None = None
    row: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def effect(self) -> Effect:
        return EFFECTS[self.kind][0] if self.kind in EFFECTS else Effect.NONE

    @property
    def remedy(self) -> str:
        return EFFECTS[self.kind][1] if self.kind in EFFECTS else ""

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.source}:{self.line}: {self.kind}: {self.message}"
        return self.message if self.source is None else f"{self.source}: {self.message}"


def with_effect(problems: Iterable[Problem], *effects: Effect) -> list[Problem]:
    return [problem for problem in problems if problem.effect in effects]


def faults_and_doubts(problems: list[Problem]) -> tuple[list[str], list[str]]:
    """Put problems into words: first those that make a change wrong, and then all others."""
    faults = [str(problem) for problem in problems if problem.effect is Effect.FAILS]
    doubts = [str(problem) for problem in problems if problem.effect is not Effect.FAILS]
    return faults, doubts


def problems_in(measurements: pd.DataFrame) -> list[Problem]:
    """List the problems that were met while these measurements were read."""
    cells = measurements[PROBLEMS].dropna().unique() if PROBLEMS in measurements else []
    return list(dict.fromkeys(problem for cell in cells for problem in _decode(cell)))


def add_problems(measurements: pd.DataFrame, problems: list[Problem]) -> pd.DataFrame:
    """Put the problems on every row, so that they outlast any filter."""
    if not problems:
        return measurements
    cells = measurements.reindex(columns=[PROBLEMS])[PROBLEMS].astype(object).fillna("[]")
    joined = {cell: json.dumps(list(map(asdict, _decode(cell) + problems))) for cell in cells.unique()}
    return measurements.assign(**{PROBLEMS: cells.map(joined)})


def _decode(cell: str) -> list[Problem]:
    try:
        problems = [Problem(**fields | {"kind": Kind(fields["kind"])}) for fields in json.loads(cell)]
        return list(dict.fromkeys(problems))
    except (ValueError, TypeError, KeyError):
        return [
            Problem(Kind.NOT_READ, f"The column {PROBLEMS!r} holds a text that cannot be read: {cell!r}.")
        ]
