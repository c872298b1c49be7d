"""Read from a benchmark's command the set-ups in which it runs a model, in llama-perplexity's words."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from benchdata.settings import SETTINGS
from labbook.llamacpp.commands import Command

LLAMA_PROGRAM = re.compile("llama|bench")  # unlike ssh or a shell, whose arguments may mean anything
NUMBER = re.compile(r"(?<!\d)-?\d+")  # -1, or either end of the range 2-6
FA_WORDS = {"0": "off", "false": "off", "1": "on", "true": "on", "-1": "auto"}
# The options that decide which code does the work, each with its other spellings.
COUNTS = {"-t": ["--threads"], "-ub": ["--ubatch-size"], "-ngl": ["--n-gpu-layers", "--gpu-layers"]}
CHOICES = {
    "-dev": ["--device"],
    "-sm": ["--split-mode"],
    "-mg": ["--main-gpu"],
    "-ts": ["--tensor-split"],
    "-ot": ["--override-tensor"],
    "-ncmoe": ["--n-cpu-moe"],
    "-hff": ["--hf-file"],
    "-hft": ["--hf-token"],
}
BENCH_SEPARATORS = {"-dev": "/", "-ts": "/", "-ot": ";"}  # llama-perplexity takes commas


@dataclass(frozen=True)
class Setup:
    """A model, and how it is run."""

    model: tuple[str, str]  # the option and its value
    type_k: str = "f16"
    type_v: str = "f16"
    fa: str = "auto"
    others: tuple[str, ...] = ()  # the options for threads and devices

    @property
    def numbers(self) -> tuple[object, ...]:
        """What two set-ups must share in order to compute the same."""
        return self.model, self.type_k, self.type_v

    def arguments(self, has_bare_fa: bool) -> list[str]:
        """Spell the set-up out. Until August 2025, `-fa` took no value."""
        words = [*self.model, "-ctk", self.type_k, "-ctv", self.type_v, *self.others]
        if not has_bare_fa:
            return [*words, "-fa", self.fa]
        return [*words, "-fa"] if self.fa == "on" else words


def read_setups(command: Command) -> list[Setup]:
    """List a set-up for each model, cache type and `-fa` of a command. It is empty if no model is named."""
    if not LLAMA_PROGRAM.search(command.program_name):
        return []
    models = [("-m", str(Path(file).resolve())) for file in _values(command, "-m", "--model")]
    models += [("-hf", name) for name in _values(command, "-hf", "-hfr", "--hf-repo")]
    key_types = _values(command, "-ctk", "--cache-type-k") or ["f16"]
    value_types = _values(command, "-ctv", "--cache-type-v") or ["f16"]
    switches = [FA_WORDS.get(value, value) for value in _values(command, "-fa", "--flash-attn")]
    if not switches:  # llama-bench's default has changed over time, so both are checked
        switches = ["off", "on"] if _is_llama_bench(command) else ["auto"]

    others = _other_options(command)
    setups = [Setup(*choice, others) for choice in product(models, key_types, value_types, switches)]
    can_run = [setup for setup in setups if setup.fa != "off" or not is_quantised(setup.type_v)]
    return list(dict.fromkeys(can_run))


def is_quantised(cache_type: str) -> bool:
    """Tell whether a cache type is one in which llama.cpp keeps V only under flash attention."""
    return cache_type not in ("f32", "f16", "bf16")


def _other_options(command: Command) -> tuple[str, ...]:
    """Take the largest of each count, which reaches the most code, and the last of each other choice."""
    words = []
    for flag, spellings in COUNTS.items():
        counts = NUMBER.findall(" ".join(_values(command, flag, *spellings)))
        if counts:
            words += [flag, max(counts, key=int)]
    if _is_llama_bench(command) and "-ngl" not in words:  # old builds of llama-perplexity offload nothing
        words += ["-ngl", str(SETTINGS["ngl"].defaults[0])]
    for flag, spellings in CHOICES.items():
        values = _values(command, flag, *spellings)
        if values and values[-1] != "auto":
            words += [flag, values[-1].replace(BENCH_SEPARATORS.get(flag, ","), ",")]
    if _values(command, "-nkvo", "--no-kv-offload")[-1:] == ["1"]:
        words.append("-nkvo")
    return tuple(words)


def _values(command: Command, *flags: str) -> list[str]:
    """Return an option's values. llama-bench runs each of a list, and the other tools take the last."""
    given = command.values_of(*flags)
    if _is_llama_bench(command):
        return [value for listed in given for value in listed.split(",")]
    return given[-1:]


def _is_llama_bench(command: Command) -> bool:
    return "bench" in command.program_name and "batched" not in command.program_name
