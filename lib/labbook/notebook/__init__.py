"""The few names that a notebook imports. The analysis itself is plain pandas and seaborn."""

from labbook.notebook import diagrams
from labbook.notebook.claims import Claim, judge
from labbook.notebook.loading import load_comparison, load_measurements
from labbook.notebook.posts import load_post, show_printed
from labbook.notebook.replays import RUN_COLOURS, load_replays
from labbook.notebook.switches import show_switch
from labbook.notebook.theme import set_theme
from labbook.notebook.timing import measure

__all__ = [
    "RUN_COLOURS",
    "Claim",
    "diagrams",
    "judge",
    "load_comparison",
    "load_measurements",
    "load_post",
    "load_replays",
    "measure",
    "set_theme",
    "show_printed",
    "show_switch",
]
