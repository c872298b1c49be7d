"""Our recorded replays on real llama.cpp, beside the posted results."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchdata import InputError
from benchdata.comparison import DEFAULT_THRESHOLD, Comparison, compare
from benchdata.formats import runs
from benchdata.formats.defaults import with_defaults
from benchdata.formats.run_record import Machine
from benchdata.reading import expanded, load, runs_among, subfolders
from benchdata.show.run_facts import about_runs
from labbook.locations import DATA
from labbook.notebook.loading import Paths
from labbook.notebook.notes import YOUR_FILES, show_origin, show_ours
from labbook.notebook.posts import with_usual_columns
from labbook.notebook.setups import TOOL_OUTPUTS, HowToRead, find_post, posted_setups, read_setups
from labbook.parameters import as_list, as_number

REPLAYS = DATA / "recorded" / "replays"
BACKENDS = {"vulkan": "Vulkan", "cpu": "CPU"}  # as in a folder's name, and as in a sentence
RUN_COLOURS = {"posted": "grey", "our Vulkan": "#4B2E9E", "our CPU": "#C2408A"}  # unlike any side or phase
NOTE = (
    "Posted rows are derived from the post. Ours are measured by us, with real llama.cpp, stand-in models "
    "and 95\N{NO-BREAK SPACE}% intervals. {machines}."
)


def load_replays(*numbers: int, threshold: float | str = DEFAULT_THRESHOLD) -> pd.DataFrame:
    """Return the compared rows of these pull requests, as posted and as we replayed them.

    - numbers: the pull requests, such as 12627.
    - threshold: changes within so many percent count as the same.

    The column `pr` has the number, and `run` says `posted`, `our Vulkan` or `our CPU`. In our rows,
    `command` has the name of the command in the replay's recipe.
    """
    percent = as_number("threshold", threshold)

    def compared_rows(measurements: pd.DataFrame) -> pd.DataFrame:
        return compare(with_defaults(measurements, "fa"), threshold=percent).rows

    frames, machines, commands = [], [], []
    for number in numbers:
        posted, _ = read_setups(posted_setups(find_post(number)), TOOL_OUTPUTS, (), HowToRead())
        frames.append(compared_rows(posted).assign(pr=number, run="posted"))
        for backend, name in BACKENDS.items():
            for folder in sorted(REPLAYS.glob(f"pr{number}-{backend}/*")):
                rows = compared_rows(load(folder))
                frames.append(rows.assign(pr=number, run=f"our {name}", command=folder.name))
                machines.append(f"Our {name}: {_describe_machine(folder)}")
                about = ". ".join(about_runs(folder))
                commands.append(f"labbook replay pr{number} --on {backend}  # {about}")
    show_ours(NOTE.format(machines=". ".join(dict.fromkeys(machines))), commands)
    return with_usual_columns(pd.concat(frames, ignore_index=True), dict.fromkeys(TOOL_OUTPUTS, ()))


def load_runs(
    folder: Paths,
    *,
    threshold: float | str = DEFAULT_THRESHOLD,
    title: str = "",
    needed: Collection[str] = (),
) -> dict[str, Comparison]:
    """Compare the two sides of each run of a replay, and show a note that says whose results they are.

    - folder: that of `labbook replay`, with a run's folder for each command.
    - threshold: changes within so many percent count as the same.
    - title: a name for this run, which becomes the title of its page.
    - needed: the commands without which the folder is refused.

    Returns each `Comparison` under the name of its command.
    """
    parents = [expanded(path) for path in as_list(folder)]
    folders = [run for parent in parents if parent.is_dir() for run in subfolders(parent) if runs.run_at(run)]
    if not folders:
        raise InputError(f"{folder!r} holds no run. Give the folder that labbook replay wrote.")
    if missing := [name for name in needed if name not in {run.name for run in folders}]:
        raise InputError(
            f"{folder!r} has no run named {', '.join(missing)}. Finish its replay, or replay into a new "
            "--out. labbook compare opens each run that it has."
        )
    comparisons = {run.name: compare(run, threshold=as_number("threshold", threshold)) for run in folders}

    problems = [
        replace(problem, message=f"{name}: {problem.message}")
        for name, comparison in comparisons.items()
        for problem in comparison.problems
    ]
    origin = YOUR_FILES
    if folders[0].is_relative_to(REPLAYS):
        origin = f"Measured by us, with real llama.cpp on {_describe_machine(folders[0])}."
    show_origin(origin, origin, folders, title, problems, with_facts=False)
    return comparisons


def _describe_machine(folder: Path) -> str:
    """Name the GPUs that a recorded run used, or else its processor."""
    [run] = runs_among(folder)
    machine = run.record.machine or Machine()
    gpus = [device for device in run.record.launches[0].devices if device != machine.cpu]
    return ", ".join(gpus) or f"{machine.cpu}, {machine.cores} cores"
