"""A side's llama-perplexity, on our own text."""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from labbook.llamacpp.checking.options import Option, read_help, spell
from labbook.llamacpp.checking.readings import Reading
from labbook.llamacpp.checking.setups import VARIABLE_PREFIX, ModelSetup, is_llama_bench
from labbook.llamacpp.checking.tools import LOG_FILE, PERPLEXITY, CannotCheck, Checker, TimedSide
from labbook.llamacpp.commands import ATTEMPTS_FOR_LOST_LINES
from labbook.locations import DATA

TEXT = DATA / "check-text.txt"
TOKENS_PER_COPY = 256  # of context; the tool wants text for two contexts, with any tokenizer
MEAN_DIVERGENCE = re.compile(r"Mean\s+KLD:\s*(-?(?:\d+\.\d+|nan|inf))\S*\s")
SAME_TOP_TOKEN = re.compile(r"Same top p:\s*(\d+\.\d+)")
USAGE_ERROR = re.compile(r"(?m)^error(?:: (?:invalid|unknown)| while handling) argument")


class ToolFailed(CannotCheck):
    """llama-perplexity took its arguments, and then crashed or gave no result."""


class Divergence(NamedTuple):
    mean: float  # the KL divergence
    same_top_percent: float | None  # None if that line was lost
    sequences: int  # how many it read at once; old builds read one


class Heads(NamedTuple):
    """The shape of a model's attention, by which llama.cpp picks its kernels."""

    size: int = 64
    group: int = 2  # query heads to a KV head

    def __str__(self) -> str:
        return f"a tiny stand-in with heads of {self.size}"


class Perplexity:
    """Saves a side's predictions for each next token, and holds its own to saved ones."""

    def __init__(self, checker: Checker, side: TimedSide) -> None:
        self.checker = checker
        self.name = side.name
        self.heads_by_model: dict[str, Heads] = {}
        self.command = side.perplexity_command()
        if is_llama_bench(side.command):  # which does not obey them
            self.command = self.command.without_variables(VARIABLE_PREFIX)

    @cached_property
    def takes_value(self) -> dict[str, bool]:
        _, text = self.checker.launch(self.command, ["--help"])
        return read_help(text)

    def unknown_options(self, setup: ModelSetup) -> list[Option]:
        return [option for option in setup.options if spell(option, self.takes_value) is None]

    def save(self, setup: ModelSetup, reading: Reading) -> Path:
        """Write the predictions to a file, in place of any earlier ones, and return its path."""
        text, predictions = self.checker.scratch / "text.txt", self.checker.scratch / "predictions.kld"
        text.write_bytes(TEXT.read_bytes() * math.ceil(reading.context * reading.sequences / TOKENS_PER_COPY))
        predictions.unlink(missing_ok=True)
        self._read(setup, reading, ["-f", str(text), "--kl-divergence-base", str(predictions)])
        if not predictions.is_file():
            raise ToolFailed(f"{PERPLEXITY} of {self.name!r} saved no predictions; see {LOG_FILE}.")
        return predictions

    def compare(self, setup: ModelSetup, reading: Reading, predictions: Path) -> Divergence:
        """Return how far this side's predictions are from saved ones."""
        for _ in range(ATTEMPTS_FOR_LOST_LINES):
            text = self._read(setup, reading, ["--kl-divergence-base", str(predictions), "--kl-divergence"])
            if found := MEAN_DIVERGENCE.search(text):
                mean = float(found[1])
                same_top = SAME_TOP_TOKEN.search(text)
                return Divergence(
                    0 if mean <= 0 else mean,  # by the rounding of the saved predictions
                    float(same_top[1]) if same_top else None,
                    _largest("n_seq", text) or 1,
                )
        # Its exit status is 0 after most errors, so only a result shows that it worked.
        raise ToolFailed(f"{PERPLEXITY} of {self.name!r} printed no result; see {LOG_FILE}.")

    def heads(self, setup: ModelSetup) -> Heads:
        """Load a model, and read the shape of its attention from the log."""
        if setup.model not in self.heads_by_model:
            self.heads_by_model[setup.model] = self._load_heads(setup)
        return self.heads_by_model[setup.model]

    def _load_heads(self, setup: ModelSetup) -> Heads:
        _, text = self.checker.launch(self.command, [*self._spell(setup), "-v"])
        keys, values = _largest("n_embd_head_k", text), _largest("n_embd_head_v", text)
        group = _largest("n_gqa", text)
        return Heads(keys, group) if keys and keys == values and group else Heads()

    def _spell(self, setup: ModelSetup) -> list[str]:
        options = setup.without("-b", "-ub").options
        return [word for option in options for word in spell(option, self.takes_value) or []]

    def _read(self, setup: ModelSetup, reading: Reading, options: list[str]) -> str:
        context, sequences, batch = reading
        sizes = ["-c", context, "-b", context * sequences, "-ub", batch, "--chunks", sequences]
        outcome, text = self.checker.launch(self.command, [*self._spell(setup), *map(str, sizes), *options])
        if outcome.failure:
            error = CannotCheck if USAGE_ERROR.search(text) else ToolFailed
            raise error(f"{PERPLEXITY} of {self.name!r} {outcome.failure}; see {LOG_FILE}.")
        return text


def _largest(name: str, log: str) -> int:
    """Return a log's number of this name, or the largest if it lists one for each layer; 0 for none."""
    found = re.search(rf"\b{name} *= *(\d+|\[[\d, ]+)", log)
    return max(map(int, re.findall(r"\d+", found[1] if found else "")), default=0)
