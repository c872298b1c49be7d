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


class Outcome(Enum):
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
    passes: bool
    why: str


def check_for_loss(rows: pd.DataFrame, problems: Sequence[Problem], percent: float) -> LossCheck:
    """Look for a loss of more than `percent` in these compared rows."""
    if unsettling := with_effect(problems, Effect.UNSETTLES):
        return LossCheck(Outcome.UNSETTLED, explain(unsettling))

    least = 1 / (1 + percent / 100)
    slower = rows[(rows["verdict"] == "slower") & (rows["speedup"] < least)]
    others = rows.drop(slower.index)
    doubtful = others[others["low"].fillna(others["speedup"]) < least]
    likely = doubtful[(doubtful["speedup"] < least) & (_loss(doubtful["speedup"]) >= LARGE_LOSS)]
    hiding = with_effect(problems, Effect.HIDES_RESULTS)

    reasons = []
    if len(slower):
        reasons.append(f"Slower: {_share(slower, rows)}, by up to {_loss(slower['speedup']).max():.1f} %.")
    if len(likely):
        worst = _loss(likely["speedup"]).max()
        reasons.append(
            f"Unclear, but measured as a loss of up to {worst:.1f} %: {_share(likely, rows)}. {LAUNCH_MORE}"
        )
    reasons += explain(hiding)
    if reasons:
        return LossCheck(Outcome.LOSS if len(slower) else Outcome.LIKELY_LOSS, reasons)
    if len(doubtful):
        reason = f"A loss beyond {percent:.3g} % is not ruled out in {_share(doubtful, rows)}. {LAUNCH_MORE}"
        return LossCheck(Outcome.INCONCLUSIVE, [reason])
    return LossCheck(Outcome.NO_LOSS, [])


def gate(rows: pd.DataFrame, problems: Sequence[Problem], threshold: float, fail_on_unclear: bool) -> Gate:
    """Word that check for a CI job. With `fail_on_unclear`, only a range can rule a loss out."""
    check = check_for_loss(rows, problems, threshold)
    reasons = " ".join(check.reasons)
    if check.outcome is Outcome.UNSETTLED:
        return Gate(False, f"Not settled: {reasons}")
    worst = max(_loss(rows["low"].fillna(rows["speedup"])).max(), threshold)
    if check.outcome is Outcome.LOSS and not rows["confirmed"][rows["verdict"] == "slower"].any():
        return Gate(
            False,
            f"Failed: {reasons} This is provisional: launches in turn, with labbook run, would confirm it.",
        )
    if check.outcome in (Outcome.LOSS, Outcome.LIKELY_LOSS):
        return Gate(False, f"Failed: {reasons}")
    if check.outcome is Outcome.INCONCLUSIVE:
        word = "Failed" if fail_on_unclear else "Inconclusive"
        return Gate(not fail_on_unclear, f"{word}: {reasons} It could be up to {worst:.1f} %.")

    without_range = rows[rows["low"].isna()]
    if len(without_range) and fail_on_unclear:
        return Gate(False, f"Failed: No spread is known for {_share(without_range, rows)}. {LAUNCH_MORE}")
    if len(without_range) or (rows["info_launches"] < ENOUGH_LAUNCHES).any():
        return Gate(True, "Passed: no row is slower, though so few launches cannot rule a regression out.")
    return Gate(True, f"Passed: no row is slower by more than {threshold:g} %.")


def explain(problems: Sequence[Problem]) -> list[str]:
    """Word the first problem of each kind, with what would remove it."""
    sentences = []
    for kind in dict.fromkeys(problem.kind for problem in problems):
        first, *others = (problem for problem in problems if problem.kind is kind)
        more = f" (and {len(others)} more)" if others else ""
        sentences.append(f"{str(first).removesuffix('.')}{more}. {first.remedy}")
    return sentences


def _loss(speedups: pd.Series) -> pd.Series:
    """In percent."""
    return (100 * (1 - speedups)).round(6)


def _share(some: pd.DataFrame, rows: pd.DataFrame) -> str:
    return f"{len(some)} of {len(rows)} rows" if len(rows) > 1 else "the one row"
