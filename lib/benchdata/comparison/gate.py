"""The one rule for "nothing got slower", which the gate, the claims and a bisection share."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from benchdata.comparison.statistics import ENOUGH_LAUNCHES
from benchdata.problems import Effect, Problem, with_effect

LARGE_LOSS = 10  # percent; an unclear row that reads as such a loss does not pass
LAUNCH_MORE = "More launches in turn, with labbook run, would settle that."
PROVISIONAL = "This is provisional: launches in turn, with labbook run, would confirm it."


class Outcome(Enum):
    WRONG = auto()  # the change computes something else
    UNSETTLED = auto()  # the speedups do not answer the question
    LOSS = auto()
    LIKELY_LOSS = auto()  # or results are missing, among which one may be
    INCONCLUSIVE = auto()
    NO_LOSS = auto()


@dataclass(frozen=True)
class LossCheck:
    """`reasons` are sentences: what stands against "nothing got slower", and what would settle it."""

    outcome: Outcome
    reasons: list[str]


class Gate(NamedTuple):
    """Whether a CI job passes, and the sentences that say why."""

    passes: bool
    why: str


def check_for_loss(rows: pd.DataFrame, problems: Sequence[Problem], percent: float) -> LossCheck:
    """Look for a loss of more than `percent` in these compared rows."""
    if failing := with_effect(problems, Effect.FAILS):
        return LossCheck(Outcome.WRONG, explain(failing))
    if unsettling := with_effect(problems, Effect.UNSETTLES):
        return LossCheck(Outcome.UNSETTLED, explain(unsettling))

    min_speedup = 1 / (1 + percent / 100)
    slower = rows[(rows["verdict"] == "slower") & (rows["speedup"] < min_speedup)]
    others = rows.drop(slower.index)
    doubtful = others[_worst_case(others) < min_speedup]
    is_large = _loss_in_percent(doubtful["speedup"]) >= LARGE_LOSS
    likely = doubtful[is_large & (doubtful["speedup"] < min_speedup)]

    reasons = []
    if len(slower):
        worst = _loss_in_percent(slower["speedup"]).max()
        reasons.append(f"Slower: {_count_of(slower, rows)}, by up to {worst:.1f} %.")
    if len(likely):
        worst = _loss_in_percent(likely["speedup"]).max()
        which = _count_of(likely, rows)
        reasons.append(f"Unclear, but measured as a loss of up to {worst:.1f} %: {which}. {LAUNCH_MORE}")
    reasons += explain(with_effect(problems, Effect.HIDES_RESULTS))
    if reasons:
        return LossCheck(Outcome.LOSS if len(slower) else Outcome.LIKELY_LOSS, reasons)
    if len(doubtful):
        which = _count_of(doubtful, rows)
        reason = f"A loss beyond {percent:.3g} % is not ruled out in {which}. {LAUNCH_MORE}"
        return LossCheck(Outcome.INCONCLUSIVE, [reason])
    return LossCheck(Outcome.NO_LOSS, [])


def gate(rows: pd.DataFrame, problems: Sequence[Problem], threshold: float, fail_on_unclear: bool) -> Gate:
    """Decide a CI job by `check_for_loss`. With `fail_on_unclear`, only a range can rule a loss out."""
    check = check_for_loss(rows, problems, threshold)
    reasons = " ".join(check.reasons)
    if check.outcome is Outcome.UNSETTLED:
        return Gate(False, f"Not settled: {reasons}")
    if check.outcome is Outcome.LOSS and not rows["confirmed"][rows["verdict"] == "slower"].any():
        return Gate(False, f"Failed: {reasons} {PROVISIONAL}")
    if check.outcome in (Outcome.WRONG, Outcome.LOSS, Outcome.LIKELY_LOSS):
        return Gate(False, f"Failed: {reasons}")
    if check.outcome is Outcome.INCONCLUSIVE:
        worst = max(_loss_in_percent(_worst_case(rows)).max(), threshold)
        word = "Failed" if fail_on_unclear else "Inconclusive"
        return Gate(not fail_on_unclear, f"{word}: {reasons} It could be up to {worst:.1f} %.")

    without_range = rows[rows["low"].isna()]
    if len(without_range) and fail_on_unclear:
        return Gate(False, f"Failed: No spread is known for {_count_of(without_range, rows)}. {LAUNCH_MORE}")
    if len(without_range) or (rows["info_launches"] < ENOUGH_LAUNCHES).any():
        return Gate(True, "Passed: no row is slower, though so few launches cannot rule a regression out.")
    return Gate(True, f"Passed: no row is slower by more than {threshold:g} %.")


def explain(problems: Sequence[Problem]) -> list[str]:
    """Describe the first problem of each kind, with what would remove it."""
    sentences = []
    for kind in dict.fromkeys(problem.kind for problem in problems):
        first, *others = (problem for problem in problems if problem.kind is kind)
        more = f" (and {len(others)} more)" if others else ""
        sentences.append(f"{str(first).removesuffix('.')}{more}. {first.remedy}")
    return sentences


def _worst_case(rows: pd.DataFrame) -> pd.Series:
    """Return the low end of each row's range, or its speedup if it has no range."""
    return rows["low"].fillna(rows["speedup"])


def _loss_in_percent(speedups: pd.Series) -> pd.Series:
    return (100 * (1 - speedups)).round(6)


def _count_of(some: pd.DataFrame, rows: pd.DataFrame) -> str:
    return f"{len(some)} of {len(rows)} rows" if len(rows) > 1 else "the one row"
