"""What a notebook imports: loaders, claims, timings and the theme. The analysis is pandas and seaborn."""

from benchdata.table import format_cell
from labbook.locations import DATA
from labbook.notebook import diagrams
from labbook.notebook.claims import Claim, judge
from labbook.notebook.flags import bench_command, confirm_command, race_command, server_command, server_flags
from labbook.notebook.history import load_history
from labbook.notebook.loading import load_comparison, load_measurements
from labbook.notebook.notes import add_to_json, warn
from labbook.notebook.posts import load_post, show_printed
from labbook.notebook.replays import RUN_COLOURS, load_replays, load_runs
from labbook.notebook.sweeps import load_sweep
from labbook.notebook.switches import show_rung, show_switch
from labbook.notebook.theme import PHASE_COLOURS, set_theme
from labbook.notebook.timing import launch_batched_bench, measure, time_calls
from labbook.parameters import as_number

__all__ = [
    "DATA",
    "PHASE_COLOURS",
    "RUN_COLOURS",
    "Claim",
    "add_to_json",
    "as_number",
    "bench_command",
    "confirm_command",
    "diagrams",
    "format_cell",
    "judge",
    "launch_batched_bench",
    "load_comparison",
    "load_history",
    "load_measurements",
    "load_post",
    "load_replays",
    "load_runs",
    "load_sweep",
    "measure",
    "race_command",
    "server_command",
    "server_flags",
    "set_theme",
    "show_printed",
    "show_rung",
    "show_switch",
    "time_calls",
    "warn",
]
