"""A claim is a statement, the rows that it speaks of, and a rule. `judge` gives each set-up its verdict."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from benchdata import InputError
from benchdata.comparison import Comparison
from benchdata.comparison.gate import explain
from benchdata.problems import Effect, with_effect
from benchdata.settings import PLACES
from benchdata.show.labels import describe
from benchdata.table import Record, column, to_records
from labbook.notebook.loading import LastLoad
from labbook.notebook.rules import RULES, Finding

VERDICTS = {True: "holds", False: "does not hold", None: "cannot tell"}
COLOURS = {"holds": "#009E73", "does not hold": "#D55E00", "cannot tell": "#999999"}


@dataclass(frozen=True, eq=False)
class Claim:
    """`rule` is "gain", "large gain", "significant gain", "no change" or "no loss".

    It can also be a function from one set-up's rows to True, False or None (cannot tell), whose
    docstring says what it checks. `control` has rows that the change should not move.
    """

    statement: str
    rows: pd.DataFrame
    rule: str | Callable[[pd.DataFrame], bool | None] = "gain"
    control: pd.DataFrame | None = None

    def __post_init__(self) -> None:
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
        boxes = Markup().join(_box(claim, rows) for claim, rows in self.table.groupby("claim", sort=False))
        shown = {"text/html": str(boxes), "text/plain": self.table.to_string()}
        return shown, {"labbook": {"claims": to_records(self.table)}}


def judge(comparison: Comparison, *claims: Claim) -> Verdicts:
    """A verdict on each claim for each of the comparison's set-ups, or for the claim's own `setup`s."""
    if LastLoad.has_failed:
        raise InputError("The input could not be loaded, so these rows are from earlier data. Load it again.")
    everything, found = comparison.all_rows, []
    for claim in claims:
        control = everything.iloc[:0] if claim.control is None else claim.control
        names, control_names = (_setups(rows, everything) for rows in (claim.rows, control))
        of_its_tools = everything["tool"].isin(column(claim.rows, "tool")) | claim.rows.empty
        for setup in dict.fromkeys([*_setups(everything[of_its_tools], everything), *names]):
            rows = claim.rows[names == setup]
            speedups = column(rows, "speedup").dropna()
            holds, reason = _finding(claim, rows, control[control_names == setup], comparison)
            mean = geometric_mean(speedups) if len(speedups) else None
            found.append((claim.statement, setup, VERDICTS[holds], mean, reason))
    return Verdicts(pd.DataFrame(found, columns=["claim", "setup", "verdict", "speedup", "reason"]))


def _setups(rows: pd.DataFrame, everything: pd.DataFrame) -> "np.ndarray[Any, Any]":
    """Each row's set-up: its column `setup`, or else its side, machine and model."""
    places = [name for name in [*PLACES, "label", "path"] if column(everything, name).nunique() > 1]
    own = rows.rename(columns={"side": "setup"}) if "setup" not in rows else rows
    names = [name for name in ["setup", *places * ("setup" not in rows)] if name in own]
    return np.array([describe(row, names) or "any" for _, row in own.iterrows()], object)


def _finding(claim: Claim, rows: pd.DataFrame, control: pd.DataFrame, comparison: Comparison) -> Finding:
    if unsettling := with_effect(comparison.problems, Effect.UNSETTLES):
        return None, " ".join(explain(unsettling))
    if len(comparison.hidden_rows) and not claim.rows.index.isin(comparison.hidden_rows.index).any():
        return None, "These rows were picked by their result. Judge comparison.all_rows instead."
    if rows.empty:
        return None, "There are no rows to test it on."
    limit = 1 + comparison.threshold / 100
    if callable(claim.rule):
        holds = claim.rule(rows)
        finding = (
            None if holds is None else bool(holds),
            f"Rule: {inspect.getdoc(claim.rule) or 'a function without a docstring.'}",
        )
    else:
        finding = RULES[claim.rule](rows, comparison)
    holds, reason = finding
    if len(control):
        effect, drift = abs(np.log(rows["speedup"]).mean()), np.log(control["speedup"]).abs().max()
        moved = f"The control moves by up to {100 * (control['speedup'] - 1).abs().max():.1f} %"
        if drift > np.log(limit) and effect < drift + np.log(limit):
            return None, f"{moved}, which is about as much as these rows do, or more."
        reason += f" {moved}."
    is_provisional = holds is not None and "confirmed" in rows and not rows["confirmed"].all()
    if is_provisional:
        reason += " Provisional: repeated launches have not confirmed every row."
    return holds, reason


def _box(claim: str, verdicts: pd.DataFrame) -> Markup:
    line = Markup(
        '<p style="border-left:5px solid {};padding-left:1em">'
        '<strong class="verdict">{}</strong> ({}){} {}</p>'
    )
    lines = [
        line.format(
            COLOURS[row.verdict],
            row.verdict.capitalize(),
            row.setup,
            "." if pd.isna(row.speedup) else f", with a mean speedup of {row.speedup:.3f}.",
            row.reason.replace(" %", "\xa0%"),
        )
        for row in verdicts.itertuples()
    ]
    return Markup('<div class="claim tex2jax_ignore"><p><em>{}</em></p>{}</div>').format(
        claim, Markup().join(lines)
    )
