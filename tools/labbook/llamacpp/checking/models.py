"""Check a model's output: the divergence of the change's predictions from the baseline's."""

import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchdata.formats.runs import Output
from labbook.llamacpp.checking.setups import Setup, is_quantised
from labbook.llamacpp.checking.tools import LOG_FILE, PERPLEXITY, CannotCheck, Finding, Sides
from labbook.llamacpp.commands import ATTEMPTS_FOR_LOST_LINES
from labbook.llamacpp.processes import find_benchmark
from labbook.locations import DATA

TEXT = DATA / "check-text.txt"
TEXT_COPIES = 4  # the tool wants text for two contexts, and reads the first
CONTEXT = "1024"  # its second half is scored, where the cache is long enough to be split among threads
ONE_TOKEN = ["-ub", "1"]  # sends the text through the kernels of generation
TOLERANCE = 3  # times the yardstick
LAST_DIGIT = 1e-6  # of a printed divergence
LARGEST_YARDSTICK = 0.1  # a baseline that is further from itself is broken, and would let any change pass
MEAN_DIVERGENCE = re.compile(r"Mean\s+KLD:\s*(-?(?:\d+\.\d+|nan|inf))\S*\s")
USAGE_ERROR = re.compile(r"(?:invalid|unknown) argument|error while handling argument")
OLD_FA_ERROR = re.compile(r"(?:invalid|unknown) argument: (?:on|off|auto)\b")


@dataclass(frozen=True)
class Divergence:
    """The mean KL divergence of one set-up on one path, and that of the baseline from itself."""

    where: str
    value: float
    yardstick: float

    @property
    def excess(self) -> float:
        """How many yardsticks the divergence is."""
        return self.value / max(self.yardstick, LAST_DIGIT) if math.isfinite(self.value) else math.inf

    def describe(self, where: str) -> str:
        return (
            f"The mean KL divergence from the baseline is {self.value:.6f}, {where}. "
            f"The baseline's own rounding gives {self.yardstick:.6f}, and {TOLERANCE} times that is allowed."
        )


class ChangeFailed(Exception):
    """The change's llama-perplexity failed where the baseline's had worked."""


def check_models(sides: Sides, before: list[Setup], after: list[Setup]) -> Finding:
    """Compare each set-up of the change with that of the baseline, up to the first that differs."""
    if not before or not after:
        raise CannotCheck("A command is neither test-backend-ops nor a llama.cpp program with -m MODEL.")
    if {setup.numbers for setup in before} != {setup.numbers for setup in after}:
        raise CannotCheck("The two commands choose different models or cache types.")

    with tempfile.TemporaryDirectory() as scratch:
        tool = Perplexity(sides, Path(scratch))
        try:
            return _judge(
                found for setup in after for found in _measure(tool, _partner_of(setup, before), setup)
            )
        except ChangeFailed as failure:
            return Finding(Output.DIFFERS, str(failure))


def _judge(divergences: Iterable[Divergence]) -> Finding:
    passed = []
    for divergence in divergences:
        if divergence.excess > TOLERANCE:
            return Finding(Output.DIFFERS, divergence.describe(divergence.where))
        passed.append(divergence)
    worst = max(passed, key=lambda divergence: divergence.excess)
    return Finding(Output.MATCHES, worst.describe("at worst"))


def _partner_of(setup: Setup, candidates: list[Setup]) -> Setup:
    """Choose the baseline's set-up with the same model and cache, and if possible the same `-fa`."""
    alike = [candidate for candidate in candidates if candidate.numbers == setup.numbers]
    return max(alike, key=lambda candidate: candidate.fa == setup.fa)


def _measure(tool: "Perplexity", before: Setup, after: Setup) -> Iterator[Divergence]:
    """Measure the change against the baseline's predictions for single tokens, and then for a prompt."""
    # The yardstick is right code that rounds differently: the baseline on a prompt, with -fa switched.
    switched = replace(before, fa="on" if before.fa == "off" else "off")
    if switched.fa == "off" and is_quantised(switched.type_v):
        switched = replace(switched, type_v="f16")
    where = f"with -fa {after.fa} -ctk {after.type_k} -ctv {after.type_v}"

    predictions = tool.save_predictions("before", before, ONE_TOKEN)
    yardstick = tool.divergence("before", switched, [], predictions)
    if not yardstick <= LARGEST_YARDSTICK:  # also if it is no number
        raise CannotCheck(f"The baseline differs from itself with -fa {switched.fa}, by {yardstick:.6f}.")
    if tool.is_one_program() and before.fa != after.fa:  # then that yardstick is the change itself
        unswitched = tool.divergence("before", before, [], predictions)
        if Divergence(where, yardstick, unswitched).excess > TOLERANCE:
            raise CannotCheck(
                f"Switching -fa diverges by {yardstick:.6f}, and no other build can judge that."
            )
    value = tool.divergence("after", after, ONE_TOKEN, predictions)
    yield Divergence(f"one token at a time {where}", value, yardstick)

    predictions = tool.save_predictions("before", before, [])
    value = tool.divergence("after", after, [], predictions)
    yield Divergence(f"on a prompt {where}", value, yardstick)


class Perplexity:
    """The llama-perplexity of each side, on our own text."""

    def __init__(self, sides: Sides, scratch: Path) -> None:
        self.sides = sides
        self.commands = sides.perplexity_commands()
        self.scratch = scratch
        self.sides_with_bare_fa: set[str] = set()

    def is_one_program(self) -> bool:
        before, after = map(find_benchmark, self.commands.values())
        return before.samefile(after)

    def save_predictions(self, side: str, setup: Setup, options: list[str]) -> Path:
        """Write a side's probabilities for each next token of the text to a file, and return its path."""
        text, predictions = self.scratch / "text.txt", self.scratch / "predictions.kld"
        text.write_bytes(TEXT.read_bytes() * TEXT_COPIES)
        predictions.unlink(missing_ok=True)
        self._launch(side, setup, [*options, "-f", str(text), "--kl-divergence-base", str(predictions)])
        return predictions

    def divergence(self, side: str, setup: Setup, options: list[str], predictions: Path) -> float:
        """Return the mean KL divergence of a side from saved predictions."""
        for _ in range(ATTEMPTS_FOR_LOST_LINES):
            text = self._launch(
                side, setup, [*options, "--kl-divergence-base", str(predictions), "--kl-divergence"]
            )
            if found := MEAN_DIVERGENCE.search(text):
                value = float(found[1])
                return 0 if value < 0 else value  # by the rounding of the saved predictions
        # Its exit status is 0 after most errors, so only a result shows that it worked.
        raise CannotCheck(f"{PERPLEXITY} of --{side} printed no result; see {LOG_FILE}.")

    def _launch(self, side: str, setup: Setup, options: list[str]) -> str:
        has_bare_fa = side in self.sides_with_bare_fa
        arguments = [*setup.arguments(has_bare_fa), "-c", CONTEXT, "-b", CONTEXT, "--chunks", "1", *options]
        outcome, text = self.sides.launch(self.commands[side], arguments)
        if not outcome.failure:
            return text
        if OLD_FA_ERROR.search(text) and not has_bare_fa:
            self.sides_with_bare_fa.add(side)
            return self._launch(side, setup, options)
        message = f"{PERPLEXITY} of --{side} {outcome.failure}; see {LOG_FILE}."
        if side == "after" and not USAGE_ERROR.search(text):
            raise ChangeFailed(message)
        raise CannotCheck(message)
