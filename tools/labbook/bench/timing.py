"""Time variants of a kernel fairly: check each, warm it up, and then sample them in turn."""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchdata.table import Record
from labbook.bench.device import Device, GetInputs, Stopwatch
from labbook.errors import RunError

MeasureError = Callable[[Any], float]  # takes a result, and gives its error as a share of the largest output
HELD_UP = "info_held_up"  # the share of rounds in which other programs kept the device from our work


@dataclass(frozen=True)
class Trial:
    """One variant on one workload. It needs a `call` for the device to time, or a `stopwatch` of its own."""

    settings: Record
    call: Callable[..., Any] | None = None
    get_inputs: GetInputs | None = None  # None for a call without arguments
    measure_error: MeasureError | None = None
    details: Record = field(default_factory=dict)  # info_ columns
    stopwatch: Stopwatch | None = None

    def inputs(self) -> tuple[Any, ...]:
        """Return the arguments for one call."""
        return self.get_inputs() if self.get_inputs else ()


TrialGroups = Iterator[list[Trial]]  # what an experiment yields: each list is timed in turn


def time_in_turn(device: Device, trials: Sequence[Trial], repetitions: int) -> list[Record]:
    """Return a measurement for each trial: the median time of a call, and the samples' deviation."""
    errors = [_check_result(device, trial) for trial in trials]  # this also compiles
    stopwatches = [_stopwatch(device, trial) for trial in trials]
    samples: list[list[float]] = [[] for _ in trials]
    shuffler = random.Random(0)
    held_up_rounds = 0
    for _ in range(repetitions):
        held_up_rounds += device.is_held_up()
        for index in shuffler.sample(range(len(trials)), len(trials)):
            samples[index].append(1e6 * stopwatches[index]())

    rows = []
    for trial, microseconds, error in zip(trials, samples, errors, strict=True):
        measurement = {
            "phase": "op",
            "unit": "us/run",
            "value": statistics.median(microseconds),
            "repetitions": repetitions,
            "stddev": statistics.stdev(microseconds) if repetitions > 1 else None,
            "info_error": error,
            HELD_UP: held_up_rounds / repetitions,
        }
        rows.append(measurement | trial.settings | trial.details)
    return rows


def _check_result(device: Device, trial: Trial) -> float | None:
    """Call a trial once. Return its error, if that can be measured, and refuse one that is too large."""
    if trial.call is None:
        return None
    result = trial.call(*trial.inputs())
    if trial.measure_error is None:
        return None
    error = trial.measure_error(result)
    if not error <= device.tolerance:  # so that nan fails too
        raise RunError(f"{trial.settings} is off by {error:.1e} of the largest output; it was not timed.")
    return error


def _stopwatch(device: Device, trial: Trial) -> Stopwatch:
    if trial.stopwatch:
        return trial.stopwatch
    assert trial.call, "a trial needs a call or a stopwatch"
    return device.stopwatch(trial.call, trial.inputs)
