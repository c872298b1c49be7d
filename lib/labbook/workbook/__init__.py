"""Only what copies of the first release's notebooks need. New code never imports it."""

from labbook.notebook import show_switch
from labbook.workbook.claims import CANNOT_TELL, DOES_NOT_HOLD, HOLDS, Claim, judge_gain
from labbook.workbook.display import colophon, diagram, figure, panels, say, show_table
from labbook.workbook.prose import change, listing, mean_speedup, percent, span
from labbook.workbook.study import Study

__all__ = [
    "CANNOT_TELL",
    "DOES_NOT_HOLD",
    "HOLDS",
    "Claim",
    "Study",
    "change",
    "colophon",
    "diagram",
    "figure",
    "judge_gain",
    "listing",
    "mean_speedup",
    "panels",
    "percent",
    "say",
    "show_switch",
    "show_table",
    "span",
]
