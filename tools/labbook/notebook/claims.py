"""A claim is a statement, the rows that it speaks of, and a rule. `judge` gives each set-up its verdict."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from pandas.api.types import is_bool, is_scalar

from benchdata import InputError
from benchdata.comparison import Comparison
from benchdata.comparison.gate import explain
from benchdata.problems import Effect, with_effect
from benchdata.settings import PLACES
from benchdata.show.labels import describe
from benchdata.table import Record, column, group_id, to_records
from labbook.notebook.rules import RULES, Ruling

VERDICTS = {True: "holds", False: "does not hold", None: "cannot tell"}
COLOURS = {"holds": "#009E73", "does not hold": "#D55E00", "cannot tell": "#999999"}
CLAIM_HTML = Markup('<div class="claim tex2jax_ignore"><p><em>{claim}</em></p>{verdicts}</div>')
VERDICT_HTML = Markup(
    '<p style="border-left:5px solid {colour};padding-left:1em">'
    '<strong class="verdict">{verdict}</strong> ({setup}){mean}. {reason}</p>'
)


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about some rows, with the rule by which `judge` tests it.

    - statement: the claim, as a sentence.
    - rows: the compared rows that it speaks of.
    - rule: "gain", "large gain", "significant gain", "no change" or "no loss". Or a function from one
      set-up's rows to True, False or None (cannot tell), whose docstring says what it checks.
    - control: rows that the change should not move.
    """

    statement: str
    rows: pd.DataFrame
    rule: str | Callable[[pd.DataFrame], bool | None] = "gain"
    control: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.rows, pd.DataFrame) or not isinstance(self.control, pd.DataFrame | None):
            raise InputError(
                f"{self.statement!r}: the rows and the control must be DataFrames, "
                "such as comparison.rows or comparison.rows.query('B > 1')."
            )
        if callable(self.rule):
            return
        if self.rule not in RULES:
            raise InputError(
                f"rule must be a function or one of {', '.join(map(repr, RULES))}, not {self.rule!r}."
            )
        if missing := [name for name in ("speedup", "low", "verdict", "confirmed") if name not in self.rows]:
            raise InputError(
                f"{self.statement!r}: the rule {self.rule!r} judges a comparison's rows, and these lack "
                f"{', '.join(missing)}. To judge a column of your own, give a function as the rule."
            )


@dataclass(frozen=True, eq=False)
class Verdicts:
    """`table` has a row for each claim and set-up. Once displayed, it goes into the page's JSON file."""

    table: pd.DataFrame

    def _repr_mimebundle_(self, **_: Any) -> tuple[Record, Record]:
        by_claim = self.table.groupby("claim", sort=False)
        boxes = Markup().join(_claim_as_html(claim, rows) for claim, rows in by_claim)
        formats = {"text/html": str(boxes), "text/plain": self.table.to_string()}
        return formats, {"labbook": {"claims": to_records(self.table)}}


def judge(comparison: Comparison, *claims: Claim) -> Verdicts:
    """Give each claim a verdict for each set-up: it holds, it does not hold, or the rows cannot tell.

    - comparison: the source of the threshold, the set-ups and any problems with the input.
    - claims: the claims. If their rows have a column `setup`, it names their set-ups.

    End a cell with this call, so that the verdicts are shown and go into the page's JSON file.
    """
    if not isinstance(comparison, Comparison) or not all(isinstance(claim, Claim) for claim in claims):
        raise InputError(
            "judge takes a comparison first, and then its claims, as in "
            'judge(comparison, Claim("It is faster.", comparison.rows, "gain")).'
        )
    records = [record for claim in claims for record in _judge_each_setup(claim, comparison)]
    return Verdicts(pd.DataFrame(records, columns=["claim", "setup", "verdict", "speedup", "reason"]))


def _judge_each_setup(claim: Claim, comparison: Comparison) -> Iterator[Record]:
    all_rows = comparison.all_rows
    control = all_rows.iloc[:0] if claim.control is None else claim.control
    row_setups = _setup_names(claim.rows, all_rows)
    control_setups = _setup_names(control, all_rows)

    # A set-up that ran the claim's tools gets a verdict even if it has none of the claim's rows.
    related = all_rows if claim.rows.empty else all_rows[all_rows["tool"].isin(column(claim.rows, "tool"))]
    for setup in dict.fromkeys([*_setup_names(related, all_rows), *row_setups]):
        rows = claim.rows[row_setups == setup]
        holds, reason = _judge_rows(claim, rows, control[control_setups == setup], comparison)
        speedups = column(rows, "speedup").dropna()
        yield {
            "claim": claim.statement,
            "setup": setup,
            "verdict": VERDICTS[holds],
            "speedup": geometric_mean(speedups) if len(speedups) else None,
            "reason": reason,
        }


def _setup_names(rows: pd.DataFrame, all_rows: pd.DataFrame) -> "np.ndarray[Any, Any]":
    """Name each row's set-up by its column `setup`, or else by its side, machine and model."""
    if "setup" in rows:
        columns = ["setup"]
    else:
        rows = rows.rename(columns={"side": "setup"})
        varying = [name for name in [*PLACES, "label", "path"] if column(all_rows, name).nunique() > 1]
        if column(all_rows, "file").groupby(group_id(all_rows, ["side", *varying])).nunique().max() > 1:
            varying.append("file")  # several files have the same model's name
        columns = [name for name in ["setup", *varying] if name in rows]
    return np.array([describe(row, columns) or "any" for _, row in rows.iterrows()], object)


def _judge_rows(claim: Claim, rows: pd.DataFrame, control: pd.DataFrame, comparison: Comparison) -> Ruling:
    """Judge a claim on the rows and the control of one set-up."""
    if problems := with_effect(comparison.problems, Effect.FAILS, Effect.UNSETTLES):
        return None, " ".join(explain(problems))
    if len(comparison.hidden_rows) and not claim.rows.index.isin(comparison.hidden_rows.index).any():
        return None, "These rows were picked by their result. Judge comparison.all_rows instead."
    if rows.empty:
        return None, "There are no rows to test it on."

    holds, reason = _apply_rule(claim, rows, comparison)
    if len(control):
        movement = f"The control moves by up to {100 * (control['speedup'] - 1).abs().max():.1f} %"
        if _control_moves_as_much(rows, control, comparison.threshold):
            return None, f"{movement}, which is about as much as these rows do, or more."
        reason += f" {movement}."
    if holds is not None and "confirmed" in rows and not rows["confirmed"].all():
        reason += " Provisional: repeated launches have not confirmed every row."
    return holds, reason


def _apply_rule(claim: Claim, rows: pd.DataFrame, comparison: Comparison) -> Ruling:
    if not callable(claim.rule):
        return RULES[claim.rule](rows, comparison)
    answer = claim.rule(rows)
    if not is_scalar(answer):
        raise InputError(
            f"{claim.statement!r}: the rule gave an answer for each row, and must give one for them all: "
            "True, False or None. End it with .all() or .any(), as in (rows.speedup > 1).all()."
        )
    if not is_bool(answer) and pd.notna(answer):
        raise InputError(
            f"{claim.statement!r}: the rule gave {answer}, and must give True, False or None, "
            "as rows.speedup.mean() > 1 does."
        )
    holds = None if pd.isna(answer) else bool(answer)
    return holds, f"Rule: {inspect.getdoc(claim.rule) or 'a function without a docstring.'}"


def _control_moves_as_much(rows: pd.DataFrame, control: pd.DataFrame, threshold: float) -> bool:
    """Tell whether the control passes the threshold, and the rows do not lead it by a threshold more."""
    margin = np.log(1 + threshold / 100)
    effect = abs(np.log(rows["speedup"]).mean())
    drift = np.log(control["speedup"]).abs().max()
    return bool(drift > margin and effect < drift + margin)


def _claim_as_html(claim: str, verdicts: pd.DataFrame) -> Markup:
    lines = Markup()
    for row in verdicts.itertuples():
        lines += VERDICT_HTML.format(
            colour=COLOURS[row.verdict],
            verdict=row.verdict.capitalize(),
            setup=row.setup,
            mean="" if pd.isna(row.speedup) else f", with a mean speedup of {row.speedup:.3f}",
            reason=row.reason.replace(" %", "\N{NO-BREAK SPACE}%"),
        )
    return CLAIM_HTML.format(claim=claim, verdicts=lines)
