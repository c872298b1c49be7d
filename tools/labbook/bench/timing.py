"""A fair race: check every variant, warm it up, then time them in turn."""

import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchdata.table import Record
from labbook.bench.device import Device, Draw
from labbook.errors import RunError


@dataclass(frozen=True)
class Trial:
    """One variant on one workload. Trials that are to be compared go in one race."""

    settings: Record
    call: Callable[..., Any] = tuple
    draw: Draw = tuple
    error: Callable[[Any], float] | None = None  # of a call's result, as a share of the largest output
    details: Record = field(default_factory=dict)
    stopwatch: Callable[[], float] | None = None  # in place of the device's


def race(device: Device, trials: Sequence[Trial], repetitions: int) -> list[Record]:
    """A measurement for each trial: the median time of a call, and the samples' deviation."""
    errors = [_checked(device, trial) for trial in trials]  # this also compiles
    stopwatches = [trial.stopwatch or device.stopwatch(trial.call, trial.draw) for trial in trials]
    samples: list[list[float]] = [[] for _ in trials]
    shuffle = random.Random(0)
    for _ in range(repetitions):
        for place in shuffle.sample(range(len(trials)), len(trials)):
            samples[place].append(1e6 * stopwatches[place]())
    return [
        {"phase": "op", "unit": "us/run", "value": statistics.median(times), "repetitions": repetitions}
        | {"stddev": statistics.stdev(times) if repetitions > 1 else None, "info_error": error}
        | trial.settings
        | trial.details
        for trial, times, error in zip(trials, samples, errors, strict=True)
    ]


def _checked(device: Device, trial: Trial) -> float | None:
    result = trial.call(*trial.draw())
    error = trial.error(result) if trial.error else None
    if error is not None and not error <= device.tolerance:  # so that nan fails too
        raise RunError(f"{trial.settings} is off by {error:.1e} of the largest output; it was not timed.")
    return error
