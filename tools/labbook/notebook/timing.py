"""Our own measurements for a notebook: made on this machine, or else as we recorded them."""

import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.reading import load
from benchdata.show import html
from benchdata.table import drop_empty_columns
from labbook import bench
from labbook.errors import RunError
from labbook.locations import DATA
from labbook.notebook.notes import show, show_ours
from labbook.parameters import as_counts, as_flag

RECORDED = DATA / "recorded"
REPETITIONS = 9


def measure(experiment: str, live: Any = True, **sizes: Any) -> pd.DataFrame:
    """One of `labbook bench`'s experiments, on this CPU with these sizes, and as recorded on a GPU.

    The column `machine` says `CPU` or `GPU`. Without `live` or Numba, the CPU's rows are recorded too.
    """
    is_live = can_measure(live)
    runs = on_both_machines(
        experiment, {n: as_counts(f"live_{n}", size) for n, size in sizes.items()}, is_live
    )
    show_ours(origin(runs, is_live), commands(runs))
    return runs


def can_measure(live: Any) -> bool:
    return as_flag("live", live) and find_spec("numba") is not None


def on_both_machines(experiment: str, sizes: dict[str, Any], is_live: bool) -> pd.DataFrame:
    bench.defaults(experiment, "cpu")  # refuses an unknown name
    cpu, gpu = (RECORDED / device / f"{experiment}.csv" for device in ("cpu", "gpu"))
    ours = bench.run(experiment, sizes, repetitions=REPETITIONS) if is_live else load(cpu)
    on_gpu = load(gpu).assign(machine="GPU") if gpu.exists() else None
    return drop_empty_columns(pd.concat([ours.assign(machine="CPU"), on_gpu]))


def origin(runs: pd.DataFrame, is_live: bool) -> str:
    cpu, last = runs.iloc[0], runs.iloc[-1]
    gpu = f" GPU: recorded, on {last['device']}." if last["machine"] == "GPU" else ""
    return (
        f"Measured by us, with our own kernels. CPU: {'as this notebook ran' if is_live else 'recorded'}, on "
        f"{cpu['device']} with {cpu['threads']:.0f} threads.{gpu}"
    )


def commands(runs: pd.DataFrame) -> list[str]:
    return [
        f"{row.info_command}  # {row.info_versions}" for row in runs.drop_duplicates("machine").itertuples()
    ]


def launch_batched_bench(
    before: str, after: str, *, recorded: str, folder: Any = "", live: Any = True
) -> pd.DataFrame:
    """llama-batched-bench on a tiny model with each side's flags: three launches a side, in turn.

    It is looked for in `folder`, or on PATH. Without it, or without `live`, the `recorded` file stands in.
    """
    from labbook.llamacpp.experiment import run_in_turn
    from labbook.llamacpp.model import write_tiny_model

    program = shutil.which("llama-batched-bench", path=Path(str(folder)).expanduser() if folder else None)
    if folder and not program:
        raise InputError(f"llama_cpp: there is no llama-batched-bench in {folder}.")
    if program and as_flag("live", live):
        with tempfile.TemporaryDirectory() as scratch:
            start = f'"{program}" -m "{write_tiny_model(Path(scratch, "tiny.gguf"))}"'
            try:
                sides = run_in_turn(
                    f"{start} {before}", f"{start} {after}", Path(scratch, "run"), 3, 7, quiet=True
                )
            except RunError as error:
                show(html.warnings([f"The llama.cpp here did not get through. {str(error).splitlines()[0]}"]))
            else:
                ran = [f"llama-batched-bench -m tiny.gguf {flags}" for flags in (before, after)]
                show_ours("Measured as this notebook ran, with llama.cpp on this machine's CPU.", ran)
                return load(sides)
    runs = load(RECORDED / recorded)
    where = f"{runs['info_versions'][0]}, on {runs['info_hardware'][0]}"
    show_ours(f"Recorded by us: {where}.", list(runs["info_command"].unique()))
    return runs.sort_values("side", ascending=False, kind="stable", ignore_index=True)  # before first
