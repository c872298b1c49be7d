"""A post's claim, with a verdict that is computed from the figures."""

from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from labbook.measurements import Record
from labbook.workbook.display import to_html
from labbook.workbook.prose import mean_speedup

HOLDS, DOES_NOT_HOLD, CANNOT_TELL = "holds", "does not hold", "these figures cannot tell"
COLOURS = {HOLDS: "#009E73", DOES_NOT_HOLD: "#D55E00", CANNOT_TELL: "#999999"}
LARGE_GAIN = 1.1  # the least that we accept as "much faster"


@dataclass(frozen=True)
class Claim:
    """`basis` is the rows behind the verdict; unless all are confirmed, it is shown as provisional."""

    statement: str
    verdict: str
    reason: str
    basis: pd.DataFrame | None = None

    def _repr_mimebundle_(self, **_: object) -> tuple[Record, Record]:
        verdict = self.verdict.removeprefix("these figures ")
        claim = {"claim": self.statement, "setup": "any", "verdict": verdict, "speedup": None}
        return {}, {"labbook": {"claims": [claim | {"reason": " ".join(self.reason.split())}]}}

    def _repr_html_(self) -> str:
        is_settled = self.basis is None or self.basis["confirmed"].all()
        caveat = "" if is_settled or self.verdict == CANNOT_TELL else " (provisional)"
        return Markup(
            '<div class="claim" style="border-left:5px solid {};padding-left:1em">'
            '<p><em>{}</em></p><p><strong class="verdict">{}</strong>{}</p>{}</div>'
        ).format(
            COLOURS[self.verdict],
            self.statement,
            self.verdict.capitalize(),
            caveat,
            to_html(self.reason),
        )


def judge_gain(rows: pd.DataFrame, noise: float, *, large: bool = False) -> str:
    """Whether these rows gain, given the ratio that chance alone may explain.

    A mean within the noise leaves a slight gain open, and rules out a `large` one. Rows that point
    in both directions, or whose own spread makes them all unclear, settle nothing.
    """
    verdicts = set(rows["verdict"])
    if verdicts <= {"unclear"} or ({"faster", "slower"} <= verdicts and mean_speedup(rows) > 1):
        return CANNOT_TELL
    mean = mean_speedup(rows)
    if mean < 1 / noise or (large and mean < LARGE_GAIN):
        return DOES_NOT_HOLD
    return HOLDS if mean > noise and "faster" in verdicts else CANNOT_TELL
