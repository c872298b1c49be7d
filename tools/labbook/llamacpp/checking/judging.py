"""Hold the change's predictions to the baseline's, and tell a fault from rounding."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labbook.llamacpp.checking.perplexity import Divergence, Heads, Perplexity, ToolFailed
from labbook.llamacpp.checking.readings import Reading, describe
from labbook.llamacpp.checking.setups import ModelSetup
from labbook.llamacpp.checking.tools import (
    PERPLEXITY,
    CannotCheck,
    Checker,
    TimedOut,
    TimedSide,
    run_one_code,
)
from labbook.llamacpp.processes import find_benchmark

TOLERANCE = 3  # times the yardstick
LAST_DIGIT = 1e-6  # of a printed divergence
LARGEST_YARDSTICK = 0.1  # a baseline that is further from itself is broken, and would let any change pass
SMALL_BATCH, LARGE_BATCH = 64, 256  # below the first, llama.cpp takes other kernels than for the second


class Differs(Exception):
    """The change computes something else, or fails where the baseline does not. The message says where."""


@dataclass(frozen=True)
class Trial:
    """One reading by both sides. `reader` names the model for a message."""

    reader: str
    before: ModelSetup
    after: ModelSetup
    reading: Reading

    @property
    def baselines_reading(self) -> Reading:
        """The same work, in batches that are as large as the baseline's own options make them."""
        is_full = self.reading.batch == self.after.largest_batch
        limit = self.before.largest_batch
        return self.reading._replace(batch=limit if is_full else min(self.reading.batch, limit))

    def __str__(self) -> str:
        return f"where {self.reader} read {describe([self.reading])}, with {self.after}"


@dataclass(frozen=True)
class Passed:
    """A trial's divergence, and the baseline's from itself if that was needed to excuse it."""

    trial: Trial
    divergence: float
    yardstick: float | None


class Judge:
    """The llama-perplexity of the baseline, and that of one other side."""

    def __init__(self, checker: Checker, baseline: TimedSide, change: TimedSide) -> None:
        self.scratch = checker.scratch
        self.before, self.after = Perplexity(checker, baseline), Perplexity(checker, change)
        has_one_tool = find_benchmark(self.before.command).samefile(find_benchmark(self.after.command))
        if has_one_tool and not find_benchmark(baseline.command).samefile(find_benchmark(change.command)):
            raise CannotCheck(f"Each program needs a {PERPLEXITY} of its own build, and they share one.")
        self.has_one_code = run_one_code(self.before.command, self.after.command)

    def tiny_model(self, heads: Heads) -> Path:
        from labbook.llamacpp.models.stand_ins import write_check_model  # gguf is slow to import

        path = self.scratch / f"tiny-{heads.size}-{heads.group}.gguf"
        return path if path.exists() else write_check_model(path, heads.size, heads.group)

    def measure(self, trial: Trial) -> tuple[Divergence, Path]:
        """Return the change's divergence and the baseline's predictions. If it alone fails, it `Differs`."""
        predictions = self.before.save(trial.before, trial.baselines_reading)
        try:
            return self.after.compare(trial.after, trial.reading, predictions), predictions
        except (ToolFailed, TimedOut) as failure:
            # The file may be at fault, as on a full disk. Then the baseline fails on it too.
            self.before.compare(trial.before, trial.baselines_reading, predictions)
            if trial.before.model != trial.after.model:  # which may have another vocabulary
                raise
            raise Differs(f"{failure} That was {trial}.") from None

    def judge_all(self, trials: Iterable[Trial]) -> str:
        """Say what the trials covered and found. One that cannot be judged hides no difference in another."""
        passed, obstacles = [], []
        for trial in trials:
            try:
                passed.append(self._judge(trial))
            except CannotCheck as obstacle:
                obstacles.append(obstacle)
        if obstacles:
            raise obstacles[0]
        return _describe_passed(passed)

    def _judge(self, trial: Trial) -> Passed:
        """Raise `Differs` unless the change's divergence is as small as rounding makes one."""
        (divergence, _, sequences), predictions = self.measure(trial)
        yardstick = None
        if not is_allowed(divergence, 0):
            yardstick = self._excuse(trial, divergence, predictions)
        if sequences < trial.reading.sequences:
            raise CannotCheck(f"This {PERPLEXITY} cannot compare several sequences at once, as were timed.")
        return Passed(trial, divergence, yardstick)

    def _excuse(self, trial: Trial, divergence: float, predictions: Path) -> float:
        """Find a yardstick that allows this divergence, or raise."""
        yardstick = choose_yardstick(divergence, self._yardsticks(trial, predictions), str(trial))
        if is_allowed(divergence, yardstick):
            return yardstick
        found = f"The mean KL divergence from the baseline is {divergence:.6f}, {trial}."
        if math.isfinite(divergence) and (self._is_change_of_fa(trial) or self._is_change_of_batch(trial)):
            raise CannotCheck(f"{found} No other build can say which of the two is right.")
        raise Differs(f"{found} {describe_yardstick(yardstick)}")

    def _yardsticks(self, trial: Trial, predictions: Path) -> Iterator[float]:
        """Yield the divergences of right code that rounds differently: the baseline's on its other paths.

        A path that is itself the change cannot judge that change.
        """
        setup, reading = trial.before, trial.baselines_reading
        as_prompt = reading._replace(batch=LARGE_BATCH)
        switched = setup.with_value("-fa", "on" if setup["-fa"] == "off" else "off")
        if not self._is_change_of_fa(trial) and not setup.needs_flash_attention:
            with suppress(ToolFailed):  # some set-ups, such as -sm tensor, refuse the switch
                yield self.before.compare(switched, as_prompt, predictions).mean
        if not self._is_change_of_batch(trial):
            other_batches = as_prompt if reading.batch < SMALL_BATCH else reading._replace(batch=1)
            yield self.before.compare(setup, other_batches, predictions).mean
        if setup.needs_flash_attention:  # both paths get a plain V, or this would measure its quantisation
            with suppress(ToolFailed):
                plain = self.before.save(setup.with_value("-ctv", "f16"), as_prompt)
                yield self.before.compare(switched.with_value("-ctv", "f16"), as_prompt, plain).mean

    def _is_change_of_fa(self, trial: Trial) -> bool:
        return self.has_one_code and (trial.before["-fa"] == "off") != (trial.after["-fa"] == "off")

    def _is_change_of_batch(self, trial: Trial) -> bool:
        is_small = [reading.batch < SMALL_BATCH for reading in (trial.reading, trial.baselines_reading)]
        return self.has_one_code and is_small[0] != is_small[1]


def _describe_passed(passed: list[Passed]) -> str:
    """Say what each model read, and what the largest divergence was."""
    sentences = []
    for reader in dict.fromkeys(one.trial.reader for one in passed):
        readings = [one.trial.reading for one in passed if one.trial.reader == reader]
        sentences.append(f"{reader.capitalize()} read {describe(readings)}.")
    if any(one.trial.reading.sequences > 1 and one.trial.after.has_unified_cache for one in passed):
        sentences.append("In the unified cache, each batch held tokens of one sequence.")
    worst = max(passed, key=lambda one: one.divergence)
    sentences.append(f"The mean KL divergence from the baseline is {worst.divergence:.6f}, at worst.")
    if worst.yardstick is not None:
        sentences.append(describe_yardstick(worst.yardstick))
    return " ".join(sentences)


def is_allowed(divergence: float, yardstick: float) -> bool:
    """Tell whether rounding explains a divergence. It explains none that is no number."""
    return divergence <= TOLERANCE * max(yardstick, LAST_DIGIT)


def choose_yardstick(divergence: float, yardsticks: Iterable[float], where: str) -> float:
    """Measure yardsticks until one allows this divergence, and return the largest."""
    largest = 0.0
    for yardstick in yardsticks:
        is_enough = is_allowed(divergence, yardstick)
        if not math.isfinite(yardstick) or (is_enough and yardstick > LARGEST_YARDSTICK):
            raise CannotCheck(f"The baseline differs from itself by {yardstick:.6f}, {where}.")
        if is_enough:
            return yardstick
        largest = max(largest, yardstick)
    return largest


def describe_yardstick(yardstick: float) -> str:
    allowed = TOLERANCE * max(yardstick, LAST_DIGIT)
    return f"The baseline's own rounding gives {yardstick:.6f}, which allows {allowed:.6f}."
