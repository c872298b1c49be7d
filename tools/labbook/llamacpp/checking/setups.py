"""Read from a benchmark's command the set-ups in which it runs a model."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

from benchdata.settings import SETTINGS
from labbook.llamacpp.checking.options import Option, read_options
from labbook.llamacpp.commands import Command

LLAMA_PROGRAM = re.compile("llama|bench")  # unlike ssh or a shell, whose arguments may mean anything
MODEL_FLAGS = ("-m", "-hf")
OF_ONE_MODEL = re.compile(r"-m$|-hf|--lora|--override-kv|--control-vector|--shard|--ple")
DEFAULTS = {"-ctk": "f16", "-ctv": "f16", "-fa": "auto", "-b": "2048", "-ub": "512", "-t": "0"}
# What all programs but llama-bench also take from the environment.
VARIABLE_PREFIX = "LLAMA_ARG_"
VARIABLES = {
    "MODEL": "-m",
    "HF_REPO": "-hf",
    "HF_FILE": "-hff",
    "CACHE_TYPE_K": "-ctk",
    "CACHE_TYPE_V": "-ctv",
    "FLASH_ATTN": "-fa",
    "BATCH": "-b",
    "UBATCH": "-ub",
}
FA_WORDS = {"": "on", "0": "off", "false": "off", "1": "on", "true": "on", "-1": "auto"}
ALL_LAYERS = "999"
RANGE = re.compile(r"(\d+)-(\d+)(?:([+*])(\d+))?")  # llama-bench's `2-8`, `2-8+2` or `2-8*2`
SEPARATORS_BY_FLAG = {setting.bench_flag: setting.bench_separator for setting in SETTINGS.values()}


@dataclass(frozen=True)
class ModelSetup:
    """A model, and the options with which it is run."""

    options: tuple[Option, ...]

    def __getitem__(self, flag: str) -> str:
        """Return the value that counts for a flag: its last, or else its default."""
        return dict(self.options).get(flag, DEFAULTS.get(flag, ""))

    def __str__(self) -> str:
        return " ".join(str(option) for option in self.options if option.flag not in MODEL_FLAGS)

    @property
    def model(self) -> str:
        return self["-m"] or self["-hf"]

    @property
    def choice(self) -> list[str]:
        """What two set-ups must share in order to compute the same."""
        return [self[flag] for flag in (*MODEL_FLAGS, "-hff", "-ctk", "-ctv")]

    @property
    def largest_batch(self) -> int:
        return min(self.count("-b"), self.count("-ub"))

    @property
    def needs_flash_attention(self) -> bool:
        """llama.cpp keeps V in a quantised type only under flash attention."""
        return self["-ctv"] not in ("f32", "f16", "bf16")

    @property
    def has_unified_cache(self) -> bool:
        return any(option.flag in ("-kvu", "--kv-unified") for option in self.options)

    def count(self, flag: str) -> int:
        """Return a flag's number. For one that is not positive, llama.cpp takes its default."""
        return int(self[flag] if self[flag].isdecimal() and int(self[flag]) else DEFAULTS[flag])

    def without(self, *flags: str) -> Self:
        return type(self)(tuple(option for option in self.options if option.flag not in flags))

    def with_value(self, flag: str, value: str) -> Self:
        return type(self)((*self.without(flag).options, Option(flag, value)))

    def with_model(self, model: Path) -> Self:
        """Run another model in the same way, but for the options that belong to this one."""
        own = [option.flag for option in self.options if OF_ONE_MODEL.match(option.flag)]
        return self.without(*own).with_value("-m", str(model))


def read_setups(command: Command) -> list[ModelSetup]:
    """List the set-ups of a command: several for llama-bench's lists, and none if no model is named."""
    if not LLAMA_PROGRAM.search(command.program_name):
        return []
    options = read_options(command)
    combinations = (
        _bench_combinations(options) if is_llama_bench(command) else [_from_variables(command) + options]
    )
    setups = [ModelSetup(tuple(map(_in_usual_words, combination))) for combination in combinations]
    can_run = [setup for setup in setups if setup["-fa"] != "off" or not setup.needs_flash_attention]
    return [setup for setup in dict.fromkeys(can_run) if setup.model]


def is_llama_bench(command: Command) -> bool:
    return "bench" in command.tool_name and not re.search("batched|sweep", command.tool_name)


def _from_variables(command: Command) -> list[Option]:
    variables = os.environ | command.variables
    names = {f"{VARIABLE_PREFIX}{name}": flag for name, flag in VARIABLES.items()}
    return [Option(flag, variables[name]) for name, flag in names.items() if name in variables]


def _bench_combinations(options: list[Option]) -> list[list[Option]]:
    """llama-bench runs every combination of its lists. Its defaults are not llama-perplexity's."""
    listed: dict[str, list[Option]] = defaultdict(list)
    for flag, value in options:
        flag_of_list = "-m" if flag in MODEL_FLAGS else flag
        listed[flag_of_list] += [Option(flag, item) for item in _bench_values(flag, value)]
    listed.setdefault("-ctk", [Option("-ctk", "f16")])
    listed.setdefault("-ctv", [Option("-ctv", "f16")])
    listed.setdefault("-fa", [Option("-fa", "off"), Option("-fa", "on")])  # its default has changed over time
    if "-fitt" not in listed:
        listed.setdefault("-ngl", [Option("-ngl", ALL_LAYERS)])
    automatic = Option("-dev", "auto")
    return [[option for option in chosen if option != automatic] for chosen in product(*listed.values())]


def _bench_values(flag: str, text: str) -> list[str]:
    """Split a list of llama-bench, and write each value as the other programs take it."""
    if flag == "--rpc":  # all of its servers are used at once
        return [text]
    values = []
    for item in text.split(","):
        if span := RANGE.fullmatch(item):
            values += _spelled_out(span)
        elif flag == "-ngl" and item.startswith("-"):
            values.append(ALL_LAYERS)
        else:
            values.append(item.replace(SEPARATORS_BY_FLAG.get(flag, ","), ","))
    return values


def _spelled_out(span: re.Match[str]) -> list[str]:
    number, last, step = int(span[1]), int(span[2]), int(span[4] or 1)
    numbers = []
    while number <= last:
        numbers.append(str(number))
        number = max(number + 1, number * step if span[3] == "*" else number + step)
    return numbers


def _in_usual_words(option: Option) -> Option:
    if option.flag == "-m":
        return Option("-m", str(Path(option.value).resolve()))
    if option.flag == "-fa":
        return Option("-fa", FA_WORDS.get(option.value, option.value))
    return option
