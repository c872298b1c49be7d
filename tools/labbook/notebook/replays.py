"""Our recorded replays on real llama.cpp, beside the posted figures."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchdata.comparison import compare
from benchdata.formats import runs
from benchdata.formats.defaults import with_defaults
from benchdata.reading import load
from labbook.locations import DATA
from labbook.notebook.notes import show_ours
from labbook.notebook.posts import completed
from labbook.notebook.setups import OUTPUTS, find_setups, read_setups
from labbook.parameters import as_compare_options

REPLAYS = DATA / "recorded" / "replays"
RUNS = {"vulkan": "our Vulkan", "cpu": "our CPU"}
RUN_COLOURS = {"posted": "grey", "our Vulkan": "#1b9e77", "our CPU": "#7570b3"}
NOTE = (
    "Posted rows are derived from the post. Ours are measured by us, with real llama.cpp, stand-in models "
    "and 95\N{NO-BREAK SPACE}% intervals. {}."
)


def load_replays(*numbers: int, **options: Any) -> pd.DataFrame:
    """The compared rows of these pull requests, as posted and as we replayed them.

    `pr` has the number, and `run` says `posted`, `our Vulkan` or `our CPU`. In ours, `command` has the
    name that the recipe gives to it. `options` are those of `labbook.compare`.
    """

    def compared(measurements: pd.DataFrame) -> pd.DataFrame:
        return compare(with_defaults(measurements, "fa"), **as_compare_options(options)).rows

    frames, machines, methods = [], [], []
    for number in numbers:
        posted, _ = read_setups(find_setups(number, [], []), OUTPUTS, OUTPUTS)
        frames.append(compared(posted).assign(pr=number, run="posted"))
        for on, run in RUNS.items():
            for folder in sorted(REPLAYS.glob(f"pr{number}-{on}/*")):
                frames.append(compared(load(folder)).assign(pr=number, run=run, command=folder.name))
                machines.append(f"{run[0].upper()}{run[1:]}: {_machine(folder)}")
                methods.append(f"labbook replay pr{number} --on {on}  # " + ". ".join(runs.about([folder])))
    show_ours(NOTE.format(". ".join(dict.fromkeys(machines))), methods)
    return completed(pd.concat(frames, ignore_index=True), dict.fromkeys(OUTPUTS, ()))


def _machine(folder: Path) -> str:
    record = runs.read_record(folder) or {}
    processor = "{cpu}, {cores} cores".format(**record["machine"])
    return ", ".join(record["launches"][0]["devices"]) or processor
