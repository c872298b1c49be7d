"""`labbook run --bisect`: whatever happens, end with a status that cannot mislead `git bisect run`."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from benchdata import InputError
from benchdata.comparison import Comparison
from benchdata.comparison.gate import Outcome, check_for_loss, explain
from benchdata.problems import Effect
from labbook.cli.presenting import warn
from labbook.errors import RunError

STATUSES = {"good": 0, "bad": 1, "skip": 125, "stop": 128}


class Answer(Exception):
    """One of the `STATUSES`, and the reason for it."""


def answer(comparison: Comparison, percent: float) -> NoReturn:
    """Where a loss of `percent` is being hunted. Whatever the launches leave open is skipped."""
    rows, half, whole = comparison.all_rows, 1 - percent / 200, 1 - percent / 100
    check = check_for_loss(rows, comparison.problems, 100 * (1 / whole - 1))
    lost = rows["speedup"][(rows["speedup"] <= half) & (rows["high"] < 1)]
    if len(lost) and check.outcome is not Outcome.UNSETTLED:
        raise Answer("bad", f"A row loses {100 * (1 - lost.min()):.1f} %.")
    if check.outcome is Outcome.NO_LOSS and ((rows["speedup"] > half) & rows["low"].notna()).all():
        raise Answer("good", f"Every row rules out a loss of {percent:g} %.")
    if obstacles := [problem for problem in comparison.problems if problem.effect is not Effect.NONE]:
        raise Answer("skip", " ".join(explain(obstacles)))
    raise Answer("skip", f"A loss of {percent:g} % is neither shown nor ruled out. More --launches may help.")


@contextmanager
def skipping_broken_commits() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError) as error:
        if getattr(error, "side", None) != "after":
            raise
        raise Answer("skip", str(error)) from None


@contextmanager
def answering_git() -> Iterator[None]:
    """git takes any status from 1 to 127 for a word on the commit, so all else must be above that."""
    word, reason = "stop", "No commit was marked."
    try:
        yield
    except Answer as given:
        word, reason = given.args
    except SystemExit:
        pass  # the message is out
    except BaseException:
        traceback.print_exc()
    warn([f"Bisect: {word}. {reason}"])
    sys.exit(STATUSES[word])
