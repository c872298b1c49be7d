"""Our own measurements for a notebook: made on this machine, or else as we recorded them."""

import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from timeit import timeit
from typing import Any

import pandas as pd
from filelock import BaseFileLock, FileLock

from benchdata import InputError
from benchdata.formats.run_record import AFTER, BEFORE
from benchdata.reading import load
from benchdata.table import drop_empty_columns
from labbook import bench
from labbook.bench.device import traced_peak
from labbook.bench.running import is_disturbed
from labbook.errors import RunError
from labbook.locations import DATA
from labbook.machine import processor
from labbook.notebook.notes import show_ours, warn
from labbook.parameters import as_counts, as_flag

Calls = Mapping[tuple[str, ...], Callable[[], Any]]

RECORDED = DATA / "recorded"
REPETITIONS = 9  # of each call of a kernel
ROUNDS = 5  # of a notebook's own functions
SAMPLE_SECONDS = 0.05  # for each of them in a round
ATTEMPTS = 2  # at a timing that is not disturbed
LAUNCHES = 3  # of llama-batched-bench, for each side
LAUNCH_SECONDS = 7  # a slower build would hold up the notebook


def measure(experiment: str, live: bool | str = True, **sizes: int | str | Sequence[int]) -> pd.DataFrame:
    """Time one of our experiments on this CPU, and add the rows that we recorded on a GPU.

    - experiment: a name that `labbook bench` takes, such as `softmax`.
    - live: if false, the CPU's rows are recorded ones too. So they are without Numba, or on a busy machine.
    - sizes: the values to time for each of the experiment's settings, as in `kv=[4096, 8192]`.

    Returns the measurements, with a column `machine` that says `CPU` or `GPU`.
    """
    is_wanted_live = as_flag("live", live) and find_spec("numba") is not None
    counts = {name: as_counts(f"live_{name}", size) for name, size in sizes.items()}
    bench.defaults(experiment, "cpu")  # refuses an unknown name

    timed = _time_undisturbed(experiment, counts) if is_wanted_live else None
    on_cpu = load(RECORDED / "cpu" / f"{experiment}.csv") if timed is None else timed
    frames = [on_cpu.assign(machine="CPU")]
    gpu_file = RECORDED / "gpu" / f"{experiment}.csv"
    if gpu_file.exists():
        frames.append(load(gpu_file).assign(machine="GPU"))

    runs = drop_empty_columns(pd.concat(frames))
    _show_machines(runs, is_live=timed is not None)
    return runs


def _time_undisturbed(experiment: str, sizes: Mapping[str, Sequence[int]]) -> pd.DataFrame | None:
    """Time an experiment. If other programs keep disturbing it, say so and return None."""
    with _turn_at_timing():
        for _ in range(ATTEMPTS):
            timed = bench.run(experiment, sizes, repetitions=REPETITIONS)
            if not is_disturbed(timed):
                return timed
    warn(
        "Other programs kept this CPU too busy for a usable timing, so our recorded run is shown, "
        "with its own sizes. Run this again when the machine is idle."
    )
    return None


def _turn_at_timing() -> BaseFileLock:
    """Return the lock that lets only one of this user's notebooks time anything at a time."""
    user = zlib.crc32(os.fsencode(os.path.expanduser("~")))  # noqa: PTH111 (not every user has a name)
    return FileLock(Path(tempfile.gettempdir(), f"labbook-timing-{user:x}.lock"))


def _show_machines(runs: pd.DataFrame, is_live: bool) -> None:
    machines = runs.drop_duplicates("machine").set_index("machine")
    cpu = machines.loc["CPU"]
    when = "as this notebook ran" if is_live else "recorded"
    sentence = "Measured by us, with our own kernels."
    sentence += f" CPU: {when}, on {cpu['device']} with {cpu['threads']:.0f} threads."
    if "GPU" in machines.index:
        sentence += f" GPU: recorded, on {machines.loc['GPU', 'device']}."
    show_ours(sentence, [f"{row.info_command}  # {row.info_versions}" for row in machines.itertuples()])


def time_calls(calls: Calls, live: bool | str, *, recorded: str) -> pd.DataFrame:
    """Time a notebook's own functions in turn, and find the most memory that each holds.

    - calls: each function without arguments, under a tuple of its labels.
    - live: if false, call nothing and load the recorded file.
    - recorded: a file in `DATA / "recorded"`, with the labels, the figures and the `machine`.

    Returns the shortest of each call's times in `ms` and its `peak MiB`, with the labels as the index.
    """
    if not calls or not all(isinstance(labels, tuple) for labels in calls):
        raise InputError('time_calls needs functions under tuples of labels, as in {("prompt", "plain"): f}.')
    if as_flag("live", live):
        with _turn_at_timing():
            figures = _time_in_turn(calls)
        origin = f"as this notebook ran, on {processor()}"
    else:
        table = pd.read_csv(RECORDED / recorded)
        figures = table.set_index(list(table.columns.drop(["ms", "peak MiB", "machine"])))
        if list(figures.index) != list(calls):
            raise InputError(f"{recorded} has the times of other calls. Set live to true, to time these.")
        origin = f"recorded on {figures.pop('machine').iloc[0]}, before any change of yours"
    show_ours(f"Measured by us, with this notebook's functions: {origin}.", [])
    return figures


def _time_in_turn(calls: Calls) -> pd.DataFrame:
    rounds = [[_shortest_seconds(call) for call in calls.values()] for _ in range(ROUNDS)]
    milliseconds = 1000 * pd.DataFrame(rounds).min().to_numpy()
    peaks = [traced_peak(call) / 2**20 for call in calls.values()]
    return pd.DataFrame({"ms": milliseconds, "peak MiB": peaks}, pd.MultiIndex.from_tuples(calls))


def _shortest_seconds(call: Callable[[], Any]) -> float:
    """Repeat a short call, so that what ran before it does not count."""
    samples: list[float] = []
    while sum(samples) < SAMPLE_SECONDS:
        samples.append(timeit(call, number=1))
    return min(samples)


def launch_batched_bench(
    before: str, after: str, *, recorded: str, folder: str | Path = "", live: bool | str = True
) -> pd.DataFrame:
    """Launch llama-batched-bench on a tiny model, three times for each side, in turn.

    - before, after: each side's flags, without the model.
    - recorded: a file in `DATA / "recorded"` to load instead, if the program is missing or fails.
    - folder: where llama-batched-bench is. Empty looks on PATH.
    - live: if false, launch nothing and load the recorded file.

    Returns the measurements of both sides.
    """
    program = shutil.which("llama-batched-bench", path=Path(str(folder)).expanduser() if folder else None)
    if folder and not program:
        raise InputError(
            f"There is no llama-batched-bench in {folder}. "
            "Set llama_cpp to the folder that holds it, or leave it empty to look on PATH."
        )
    if program and as_flag("live", live):
        try:
            return _launch_in_turn(program, before, after)
        except RunError as error:
            warn(f"The llama.cpp here did not get through, so our recorded run is shown. {error}")

    runs = load(RECORDED / recorded)
    first = runs.iloc[0]
    sentence = f"Recorded by us: {first['info_versions']}, on {first['info_hardware']}."
    show_ours(sentence, list(runs["info_command"].unique()))
    return runs.sort_values("side", ascending=False, kind="stable", ignore_index=True)  # "before" first


def _launch_in_turn(program: str, before: str, after: str) -> pd.DataFrame:
    with _turn_at_timing(), tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "tiny.gguf"), Path(scratch, "run")
        _run_labbook("tiny-model", str(model))
        command = f'"{program}" -m "{model}"'
        _run_labbook(
            "run",
            f"--before={command} {before}",
            f"--after={command} {after}",
            f"--launches={LAUNCHES}",
            "--no-check",
            f"--timeout={LAUNCH_SECONDS}",
            f"--out={out}",
        )
        runs = load([out / side for side in (BEFORE, AFTER)])
    commands = [f"llama-batched-bench -m tiny.gguf {flags}" for flags in (before, after)]
    show_ours("Measured as this notebook ran, with llama.cpp on this machine's CPU.", commands)
    return runs


def _run_labbook(*arguments: str) -> None:
    """Run a `labbook` command quietly. If it fails, raise RunError with the first line of its message."""
    command = [sys.executable, "-P", "-m", "labbook", *arguments]  # -P: import nothing from this folder
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        _progress, _, message = done.stderr.partition("labbook: ")
        first_line = message.partition("\n")[0]
        raise RunError(first_line or f"labbook {arguments[0]} exited with status {done.returncode}.")
