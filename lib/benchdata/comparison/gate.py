"""The one rule for "nothing got slower", which the gate, the claims and a bisection share."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from benchdata.comparison.statistics import ENOUGH_LAUNCHES
from benchdata.formats.run_record import Output
from benchdata.problems import Effect, Problem, with_effect
from benchdata.table import UPPER_BOUND, column

LARGE_LOSS = 10  # percent; an unclear row that reads as such a loss does not pass, however noisy it is
LAUNCH_MORE = "More launches in turn, with labbook run, would settle that."
PROVISIONAL = "This is provisional: launches in turn, with labbook run, would confirm it."


class LossOutcome(Enum):
    WRONG = auto()  # the change computes something else
    UNSETTLED = auto()  # the speedups do not answer the question
    LOSS = auto()
    HIDDEN_RESULTS = auto()  # among which a loss may be
    PROBABLE_LOSS = auto()
    INCONCLUSIVE = auto()
    NO_LOSS = auto()


@dataclass(frozen=True)
class LossCheck:
    """`reasons` are sentences: what stands against "nothing got slower", and what would settle it."""

    outcome: LossOutcome
    reasons: list[str]


class Gate(NamedTuple):
    """Whether a CI job passes, and the sentences that say why."""

    passes: bool
    why: str


class Decision(NamedTuple):
    """A CI job's exit status, and the sentences that say why."""

    status: int
    why: str


def check_for_loss(rows: pd.DataFrame, problems: Sequence[Problem], percent: float) -> LossCheck:
    """Look for a loss of more than `percent` in these compared rows."""
    if failing := with_effect(problems, Effect.FAILS):
        return LossCheck(LossOutcome.WRONG, explain(failing))
    if unsettling := with_effect(problems, Effect.UNSETTLES):
        return LossCheck(LossOutcome.UNSETTLED, explain(unsettling))

    min_speedup = 1 / (1 + percent / 100)
    slower = rows[(rows["verdict"] == "slower") & (rows["speedup"] < min_speedup)]
    others = rows.drop(slower.index)
    doubtful = others[_worst_case(others) < min_speedup]
    probable = others[_probably_lost(others, min_speedup)]
    hiding = with_effect(problems, Effect.HIDES_RESULTS)

    reasons = []
    if len(slower):
        worst = _loss_in_percent(slower["speedup"]).max()
        reasons.append(f"Slower: {_count_of(slower, rows)}, by up to {worst:.1f} %.")
    if len(probable):
        worst = _loss_in_percent(probable["speedup"]).max()
        which = _count_of(probable, rows)
        reasons.append(f"Unclear, but probably slower: {which}, by up to {worst:.1f} %. {LAUNCH_MORE}")
    reasons += explain(hiding)
    if len(slower):
        return LossCheck(LossOutcome.LOSS, reasons)
    if reasons:
        return LossCheck(LossOutcome.HIDDEN_RESULTS if hiding else LossOutcome.PROBABLE_LOSS, reasons)
    if len(doubtful):
        which = _count_of(doubtful, rows)
        reason = f"A loss beyond {percent:.3g} % is not ruled out in {which}. {LAUNCH_MORE}"
        return LossCheck(LossOutcome.INCONCLUSIVE, [reason])
    return LossCheck(LossOutcome.NO_LOSS, [])


def decide(
    rows: pd.DataFrame, problems: Sequence[Problem], threshold: float, output: str, fail_on_unclear: bool
) -> Decision:
    """Decide a CI job by `check_for_loss`, and end by saying what became of the `output`."""
    status, why = _decide_on_speed(rows, problems, threshold, fail_on_unclear)
    return Decision(status, why if output == Output.DIFFERS else f"{why} Output: {output}.")


def _decide_on_speed(
    rows: pd.DataFrame, problems: Sequence[Problem], threshold: float, fail_on_unclear: bool
) -> Decision:
    """With `fail_on_unclear`, only a range can rule a loss out."""
    check = check_for_loss(rows, problems, threshold)
    reasons = " ".join(check.reasons)
    is_probable_loss = check.outcome is LossOutcome.PROBABLE_LOSS
    if check.outcome is LossOutcome.UNSETTLED or (is_probable_loss and not fail_on_unclear):
        return Decision(2, f"Not settled: {reasons}")
    if check.outcome is LossOutcome.LOSS and not rows["confirmed"][rows["verdict"] == "slower"].any():
        return Decision(1, f"Failed: {reasons} {PROVISIONAL}")
    if check.outcome is LossOutcome.INCONCLUSIVE:
        worst = max(_loss_in_percent(_worst_case(rows)).max(), threshold)
        reasons += f" It could be up to {worst:.1f} %."
        return (
            Decision(1, f"Failed: {reasons}") if fail_on_unclear else Decision(0, f"Inconclusive: {reasons}")
        )
    if check.outcome is not LossOutcome.NO_LOSS:
        return Decision(1, f"Failed: {reasons}")

    without_range = rows[rows["low"].isna()]
    if len(without_range) and fail_on_unclear:
        return Decision(1, f"Failed: No spread is known for {_count_of(without_range, rows)}. {LAUNCH_MORE}")
    if len(without_range) or (rows["info_launches"] < ENOUGH_LAUNCHES).any():
        return Decision(0, "Passed: no row is slower, though so few launches cannot rule a regression out.")
    return Decision(0, f"Passed: no row is slower by more than {threshold:g} %.")


def explain(problems: Sequence[Problem]) -> list[str]:
    """Describe the first problem of each kind, with what would remove it."""
    sentences = []
    for kind in dict.fromkeys(problem.kind for problem in problems):
        first, *others = (problem for problem in problems if problem.kind is kind)
        more = f" (and {len(others)} more)" if others else ""
        sentences.append(f"{str(first).removesuffix('.')}{more}. {first.remedy}")
    return sentences


def _probably_lost(rows: pd.DataFrame, min_speedup: float) -> pd.Series:
    """Mark the rows that read as a loss, unless it is small and their launches leave it in doubt."""
    is_in_doubt = column(rows, UPPER_BOUND) >= 1
    is_large = _loss_in_percent(rows["speedup"]) >= LARGE_LOSS
    return (rows["speedup"] < min_speedup) & (is_large | ~is_in_doubt)


def _worst_case(rows: pd.DataFrame) -> pd.Series:
    """Return the low end of each row's range, or its speedup if it has no range."""
    return rows["low"].fillna(rows["speedup"])


def _loss_in_percent(speedups: pd.Series) -> pd.Series:
    return (100 * (1 - speedups)).round(6)


def _count_of(some: pd.DataFrame, rows: pd.DataFrame) -> str:
    count = f"{len(some)} of {len(rows)} rows" if len(rows) > 1 else "the one row"
    return f"{count} (of {', '.join(some['side'].unique())})" if "against" in rows else count
