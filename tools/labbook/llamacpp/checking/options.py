"""A timed command's options, and how a build's llama-perplexity spells them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from labbook.llamacpp.commands import Command

# The options that the check itself reads, each with its other spellings. All take a value.
SPELLINGS = {
    "-m": ["--model"],
    "-hf": ["-hfr", "--hf-repo"],
    "-hff": ["--hf-file"],
    "-hft": ["--hf-token"],
    "-ctk": ["--cache-type-k"],
    "-ctv": ["--cache-type-v"],
    "-fa": ["--flash-attn"],
    "-b": ["--batch-size"],
    "-ub": ["--ubatch-size"],
    "-t": ["--threads"],
    "-ngl": ["--n-gpu-layers", "--gpu-layers"],
    "-dev": ["--device"],
    "-ts": ["--tensor-split"],
    "-ot": ["--override-tensor"],
    "-fitt": ["--fit-target"],
    "--rpc": ["-rpc"],
    "--override-kv": [],
    "--lora": [],
}
USUAL_FLAGS = {other: flag for flag, others in SPELLINGS.items() for other in others}
USUAL_FLAGS["-nopo"] = "--no-op-offload"

# The check takes the amount of work from what the command printed.
WORK = """-p --prompt --n-prompt -n --n-gen --n-predict --predict -d --n-depth -pg -npp -ntg -npl -tgs
    -c --ctx-size -f --file -bf --binary-file"""
REPORTING = """-r --repetitions -o --output -oe --output-err --output-format -v --verbose -lv --verbosity
    --progress --perf --no-perf --display-prompt --no-display-prompt --simple-io --color -co"""
SCHEDULING = "--delay --prio --poll -C --cpu-mask --cpu-strict --warmup --no-warmup"
LOADING = "-mmp --mmap --no-mmap --mlock -dio --direct-io -lm --load-mode"
CHATTING = """-cnv --conversation -no-cnv --no-conversation -st --single-turn -sys --system-prompt
    --jinja --no-jinja --chat-template -s --seed --temp --top-k --top-p --ignore-eos"""
HARMLESS = {flag for group in (WORK, REPORTING, SCHEDULING, LOADING, CHATTING) for flag in group.split()}
OVERRIDDEN = ("-np", "--parallel")  # llama-perplexity lists these, and then sets them itself

FLAG = re.compile(r"--?[A-Za-z]")  # and so no negative number
FLAGS_IN_HELP = re.compile(r"(?m)^ {0,12}(-[\w-]+(?:, *-[\w-]+)*)( \S)?")  # `-t, --threads N   how many`
ON, OFF = ("", "1", "on", "true"), ("0", "off", "false")


class Option(NamedTuple):
    flag: str
    value: str = ""  # empty for a switch

    def __str__(self) -> str:
        return f"{self.flag} {self.value}".strip()


def read_options(command: Command) -> list[Option]:
    """List those of a command's options that may change what it computes. A stray word is a flag too."""
    options: list[Option] = []
    for word in command.tool_arguments:
        if FLAG.match(word):
            flag, _, value = word.partition("=")
            flag = flag.replace("_", "-") if flag.startswith("--") else flag
            options.append(Option(USUAL_FLAGS.get(flag, flag), value))
        elif options and not options[-1].value:
            options[-1] = Option(options[-1].flag, word)
        else:
            options.append(Option(word))
    return [
        option for option in options if option.flag not in HARMLESS and not option.flag.startswith("--log-")
    ]


def read_help(text: str) -> dict[str, bool]:
    """Tell for each flag of a program whether it takes a value, by what its `--help` prints."""
    listed = {
        flag.strip(): bool(value) for flags, value in FLAGS_IN_HELP.findall(text) for flag in flags.split(",")
    }
    return dict.fromkeys(SPELLINGS, True) | listed


def spell(option: Option, takes_value: Mapping[str, bool]) -> list[str] | None:
    """Write an option for a program with these flags, or return None if it has no such option.

    llama-bench gives a value to what the other programs have as a switch. Until August 2025, `-fa` was
    such a switch.
    """
    flag, value = option
    if flag not in takes_value or flag in OVERRIDDEN:
        return None
    if takes_value[flag]:
        return [flag, value] if value else None
    if value in ON:
        return [flag]
    if value in OFF:
        negations = [f"--no-{flag.lstrip('-')}", f"-no{flag}"]
        return [negation for negation in negations if negation in takes_value][:1]
    return [] if value == "auto" else None
