"""Find experiments by name, check their options, run them and label their measurements."""

import inspect
import platform
import secrets
import shlex
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.problems import Kind, Problem, add_problems
from benchdata.table import Record, to_frame
from labbook.bench import experiments
from labbook.bench.batched import as_rates, batched
from labbook.bench.device import Device
from labbook.bench.peers import WORKS, against_ggml, peers
from labbook.bench.timing import race
from labbook.parameters import as_counts, coerce_like

EXPERIMENTS: dict[str, Callable[..., experiments.Races]] = {
    "softmax": experiments.softmax,
    "update-interval": experiments.update_interval,
    "leftovers": experiments.leftovers,
    "rows": experiments.rows,
    "split-k": experiments.split_k,
    "pieces": experiments.pieces,
    "batched": batched,
    "vector-kernel": experiments.vector_kernel,
    "peers": peers,
    "ggml": against_ggml,
}
# The functions' defaults suit a small CPU. A GPU takes these instead, which include the posted sizes.
GPU_DEFAULTS: dict[str, Record] = {
    "softmax": {"rows": [32], "length": [64, 256, 1024, 4096, 16384, 65536], "workers": [1, 2, 8, 32]},
    "update-interval": {"kv": [16384], "update_every": [1, 4, 16, 32, 64, 128]},
    "rows": {"queries": 512, "depth": 4096},
    "pieces": {"splits": [1, 2, 4, 8, 16, 32, 64, 128, 256], "kv_heads": [1, 8, 128]},
    "batched": {"npp": [8192]},
    "vector-kernel": {"npp": [8192], "npl": [1, 2, 3, 4, 6, 8, 16, 32]},
    "peers": {"work": WORKS},
}
LAUNCH = f"run-{secrets.token_hex(4)}"  # whatever one process measures is one launch


def defaults(name: str, device: str) -> Record:
    if name not in EXPERIMENTS:
        raise InputError(f"{name!r} is no experiment. Choose from {', '.join(EXPERIMENTS)}.")
    _, *parameters = inspect.signature(EXPERIMENTS[name]).parameters.values()
    return {p.name: p.default for p in parameters} | (GPU_DEFAULTS.get(name, {}) if device == "gpu" else {})


def catalogue(device: str) -> str:
    """Each experiment with its options."""
    lines = []
    for name, function in EXPERIMENTS.items():
        options = " ".join(_spelled(*option) for option in defaults(name, device).items())
        lines += [f"{name:<17}{function.__doc__}", textwrap.indent(textwrap.fill(options, 83), " " * 17)]
    return "\n".join(lines)


def run(
    names: str | Sequence[str],
    options: Mapping[str, Any] | None = None,
    *,
    device: str = "cpu",
    repetitions: int = 15,
) -> pd.DataFrame:
    """The measurements of these experiments. Each option goes to those that have it."""
    known = {name: defaults(name, device) for name in ([names] if isinstance(names, str) else names)}
    choice = dict.fromkeys(key for keys in known.values() for key in keys)
    for key in set(options or {}).difference(choice):
        raise InputError(f"{key!r} is no option of these experiments. Choose from {', '.join(choice)}.")
    given = {
        name: {key: _checked(own[key], key, value) for key, value in (options or {}).items() if key in own}
        for name, own in known.items()
    }
    machine, records = _open(device, "peers" in known), []
    with warnings.catch_warnings(record=True, action="default", category=UserWarning) as caught:
        for name, own in given.items():
            command = ["labbook", "bench", name, "--device", device, "--repetitions", str(repetitions)]
            command += [word for option in own.items() for word in ("-p", _spelled(*option))]
            for trials in EXPERIMENTS[name](machine, **known[name] | own):
                timed = race(machine, trials, repetitions)
                labels = _labels(name, machine) | {"info_command": shlex.join(command)}
                rows = as_rates(timed) if name == "batched" else timed
                records += [labels | _rounded(row) for row in rows]
    return add_problems(to_frame(records), [Problem(Kind.NOTE, str(warning.message)) for warning in caught])


def _checked(default: Any, name: str, given: Any) -> Any:
    if type(default) is not int:
        return coerce_like(default, name, given)
    first, *more = as_counts(name, given)
    if more:
        raise InputError(f"{name} takes one number here, not {given!r}.")
    return first


def _spelled(name: str, value: Any) -> str:
    return f"{name}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}".lower()


def _open(device: str, wants_peer: bool) -> Device:
    if device not in ("cpu", "gpu"):
        raise InputError(f"device must be cpu or gpu, not {device!r}.")
    import_module(f"labbook.kernels.{device}")  # says what is missing
    if device == "gpu":
        from labbook.bench.gpu import Gpu

        return Gpu()
    from labbook.bench.cpu import Cpu

    return Cpu(has_peer=wants_peer and find_spec("torch") is not None)


def _labels(name: str, machine: Device) -> Record:
    peer = ["torch"] if name == "peers" and find_spec("torch") else []
    packages = [f"{used} {version(used)}" for used in dict.fromkeys(["numpy", *machine.packages, *peer])]
    return {
        **{"source": name, "tool": "labbook-bench", "launch": LAUNCH, "experiment": name, **machine.settings},
        "info_cores": machine.cores,
        "info_test_time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "info_versions": ", ".join([f"Python {platform.python_version()}", *packages]),
    }


def _rounded(row: Record) -> Record:
    return {name: float(f"{cell:.5g}") if isinstance(cell, float) else cell for name, cell in row.items()}
