"""Find experiments by name, check their options, run them and label their measurements."""

import inspect
import platform
import secrets
import shlex
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.problems import Kind, Problem, add_problems
from benchdata.table import Record, column, to_frame
from labbook.bench import experiments
from labbook.bench.batched import batched, times_to_rates
from labbook.bench.device import Device
from labbook.bench.ggml import against_ggml
from labbook.bench.peers import WORKS, peers
from labbook.bench.roofline import roofline
from labbook.bench.timing import HELD_UP, TrialGroups, time_in_turn
from labbook.parameters import as_counts, coerce_like


@dataclass(frozen=True)
class Experiment:
    """`make_trials` takes a device. Its keywords are the experiment's options, with defaults for a CPU."""

    make_trials: Callable[..., TrialGroups]
    gpu_defaults: Record = field(default_factory=dict)  # larger sizes, which include the posted ones
    convert_rows: Callable[[list[Record]], list[Record]] | None = None  # if it does not report us/run
    times_torch: bool = False


EXPERIMENTS = {
    "softmax": Experiment(
        experiments.softmax,
        {"rows": [32], "length": [64, 256, 1024, 4096, 16384, 65536], "workers": [1, 2, 8, 32]},
    ),
    "update-interval": Experiment(
        experiments.update_interval, {"kv": [16384], "update_every": [1, 4, 16, 32, 64, 128]}
    ),
    "leftovers": Experiment(experiments.leftovers),
    "rows": Experiment(experiments.rows, {"queries": 512, "depth": 4096}),
    "split-k": Experiment(experiments.split_k),
    "pieces": Experiment(
        experiments.pieces, {"splits": [1, 2, 4, 8, 16, 32, 64, 128, 256], "kv_heads": [1, 8, 128]}
    ),
    "batched": Experiment(batched, {"npp": [8192]}, convert_rows=times_to_rates),
    "vector-kernel": Experiment(
        experiments.vector_kernel, {"npp": [8192], "npl": [1, 2, 3, 4, 6, 8, 16, 32]}
    ),
    "roofline": Experiment(roofline, {"kv": [256, 4096, 16384]}),
    "peers": Experiment(peers, {"work": WORKS}, times_torch=True),
    "ggml": Experiment(against_ggml),
}
LAUNCH = f"run-{secrets.token_hex(4)}"  # whatever one process measures is one launch
MAX_HELD_UP = 0.7  # of the rounds; with one busy core of two it is 0.9 or more, and with none about 0.1
DISTURBED = "Other programs kept the CPU so busy that these timings say little about the kernels."


def defaults(name: str, device: str) -> Record:
    """Return the options of the experiment `name`, with their defaults on the `cpu` or the `gpu`."""
    if name not in EXPERIMENTS:
        raise InputError(f"{name!r} is no experiment. Choose from {', '.join(EXPERIMENTS)}.")
    experiment = EXPERIMENTS[name]
    _device, *parameters = inspect.signature(experiment.make_trials).parameters.values()
    options = {parameter.name: parameter.default for parameter in parameters}
    if device == "gpu":
        options |= experiment.gpu_defaults
    return options


def catalogue(device: str) -> str:
    """List each experiment with its options, and their defaults on the `cpu` or the `gpu`."""
    lines = []
    for name, experiment in EXPERIMENTS.items():
        options = " ".join(_format_option(key, value) for key, value in defaults(name, device).items())
        lines.append(f"{name:<17}{experiment.make_trials.__doc__}")
        lines.append(textwrap.indent(textwrap.fill(options, 83), " " * 17))
    return "\n".join(lines)


def run(
    names: str | Sequence[str],
    options: Mapping[str, Any] | None = None,
    *,
    device: str = "cpu",
    repetitions: int = 15,
) -> pd.DataFrame:
    """Time our own kernels, and return the measurements in the form that `labbook.read` gives.

    Args:
        names: One experiment or several, such as "split-k". `labbook bench` lists them.
        options: Sizes in place of the defaults, such as {"kv": [4096]}. Each goes to the experiments
            that have it.
        device: "cpu" or "gpu".
        repetitions: The samples of each variant. Its value is their median.
    """
    names = [names] if isinstance(names, str) else names
    options_by_name = _assign_options(names, options or {}, device)
    has_torch = find_spec("torch") is not None
    machine = _open_device(device, has_torch and any(EXPERIMENTS[name].times_torch for name in names))

    records = []
    with warnings.catch_warnings(record=True, action="default", category=UserWarning) as caught:
        for name, given in options_by_name.items():
            experiment = EXPERIMENTS[name]
            command = _format_command(name, given, device, repetitions)
            for trials in experiment.make_trials(machine, **(defaults(name, device) | given)):
                rows = time_in_turn(machine, trials, repetitions)
                if experiment.convert_rows:
                    rows = experiment.convert_rows(rows)
                labels = _labels(name, machine, command, has_torch and experiment.times_torch)
                records += [labels | _round_floats(row) for row in rows]
    measurements = to_frame(records)
    notes = [str(warning.message) for warning in caught]
    if is_disturbed(measurements):
        notes.append(f"{DISTURBED} Time them again when the machine is idle.")
    return add_problems(measurements, [Problem(Kind.NOTE, note) for note in notes])


def is_disturbed(measurements: pd.DataFrame) -> bool:
    """Tell whether some variant was timed mostly while other programs kept our threads waiting."""
    return bool((column(measurements, HELD_UP) > MAX_HELD_UP).any())


def _assign_options(names: Sequence[str], options: Mapping[str, Any], device: str) -> dict[str, Record]:
    """Give each experiment the options that it has, converted to the types of its defaults."""
    defaults_by_name = {name: defaults(name, device) for name in names}
    known = dict.fromkeys(key for own in defaults_by_name.values() for key in own)
    if unknown := [key for key in options if key not in known]:
        raise InputError(f"{unknown[0]!r} is no option of these experiments. Choose from {', '.join(known)}.")
    return {
        name: {key: _convert_option(key, value, own[key]) for key, value in options.items() if key in own}
        for name, own in defaults_by_name.items()
    }


def _convert_option(name: str, given: Any, default: Any) -> Any:
    if type(default) is not int:
        return coerce_like(default, name, given)
    counts = as_counts(name, given)
    if len(counts) > 1:
        raise InputError(f"{name} takes one number here, not {given!r}.")
    return counts[0]


def _format_option(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"{name}={value}".lower()


def _format_command(name: str, options: Record, device: str, repetitions: int) -> str:
    words = ["labbook", "bench", name, "--device", device, "--repetitions", str(repetitions)]
    for key, value in options.items():
        words += ["-p", _format_option(key, value)]
    return shlex.join(words)


def _open_device(device: str, times_torch: bool) -> Device:
    if device not in ("cpu", "gpu"):
        raise InputError(f"device must be cpu or gpu, not {device!r}.")
    import_module(f"labbook.kernels.{device}")  # says which packages are missing
    if device == "gpu":
        from labbook.bench.gpu import Gpu

        return Gpu()
    from labbook.bench.cpu import Cpu

    return Cpu(times_torch)


def _labels(name: str, machine: Device, command: str, times_torch: bool) -> Record:
    """Return the columns that say where an experiment's rows come from."""
    packages = ["numpy", *machine.packages]
    if times_torch and "torch" not in packages:
        packages.append("torch")
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{package} {version(package)}" for package in packages]
    return {
        "source": name,
        "tool": "labbook-bench",
        "launch": LAUNCH,
        "experiment": name,
        **machine.settings,
        "info_cores": machine.cores,
        "info_test_time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "info_versions": ", ".join(versions),
        "info_command": command,
    }


def _round_floats(row: Record) -> Record:
    return {name: float(f"{cell:.5g}") if isinstance(cell, float) else cell for name, cell in row.items()}
