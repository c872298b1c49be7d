"""Split a command as a person types it. No shell ever sees it."""

import math
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from benchdata import InputError
from benchdata.show.privacy import without_secrets

QUOTED = r"""'([^']*)'|"([^"]*)\""""
WORD = re.compile(rf"""(?:[^\s'"]|{QUOTED})++""")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SHELL_SYNTAX = re.compile(r"\|\|?$|&&?$|;$|[12&]?>|<")
# Programs that start another on this machine, whose name follows their own options.
WRAPPERS = {
    "env",
    "taskset",
    "nice",
    "ionice",
    "chrt",
    "numactl",
    "setarch",
    "stdbuf",
    "nohup",
    "timeout",
    "time",
}
BENCHMARK_NAME = re.compile("llama|bench|backend-ops")
# These print through a thread that they do not wait for. On a busy machine, they can exit 0 without their
# results, so such a launch is made again. llama-perplexity does the same.
CAN_LOSE_LAST_LINES = {"llama-batched-bench", "llama-cli", "llama-completion"}
ATTEMPTS_FOR_LOST_LINES = 8


@dataclass(frozen=True)
class Command:
    """A command's words and variables. Its *program* is the first word, or the one behind any wrappers."""

    words: list[str]
    environment: dict[str, str]
    hidden_prefixes: tuple[str, ...] = ()  # the program gets no variable whose name starts with one

    @property
    def program(self) -> str:
        return self.words[self._program_index()]

    @property
    def program_name(self) -> str:
        return Path(self.program).name.removesuffix(".exe")

    @property
    def arguments(self) -> list[str]:
        return self.words[self._program_index() + 1 :]

    @property
    def tool_name(self) -> str:
        """The program's name, where `llama bench` of llama.cpp's single program counts as `llama-bench`."""
        return "-".join([self.program_name, *self.arguments[: self._subcommands()]])

    @property
    def tool_arguments(self) -> list[str]:
        return self.arguments[self._subcommands() :]

    @property
    def whole_environment(self) -> dict[str, str]:
        """Our own variables and the command's, as its first word gets them."""
        variables = os.environ | self.environment
        return {name: value for name, value in variables.items() if not name.startswith(self.hidden_prefixes)}

    @property
    def variables(self) -> dict[str, str]:
        """The variables that the command sets for its program, in front or through `env`."""
        assignments = filter(ASSIGNMENT.match, self.words[: self._program_index()])
        return self.environment | dict(word.split("=", 1) for word in assignments)

    def values_of(self, *flags: str) -> list[str]:
        """Return the value of each of these options among the arguments. A bare switch has the value 1."""
        values = []
        for word, next_word in pairwise([*self.arguments, "--"]):
            flag, has_value, value = word.partition("=")
            if flag in flags and has_value:
                values.append(value)
            elif flag in flags:
                values.append("1" if re.match(r"-\D", next_word) else next_word)
        return values

    def with_program(self, program: Path) -> Self:
        return replace(self, words=[*self.words[: self._program_index()], str(program), *self.arguments])

    def with_arguments(self, arguments: Sequence[str]) -> Self:
        return replace(self, words=[*self.words[: self._program_index() + 1], *arguments])

    def with_variable(self, name: str, value: str) -> Self:
        words = [f"{name}={value}" if word.startswith(f"{name}=") else word for word in self.words]
        return replace(self, words=words, environment=self.environment | {name: value})

    def without_options(self, *flags: str) -> Self:
        """Drop these options from the arguments, each with its value."""
        kept, is_dropping = [], False
        for word in self.arguments:
            if re.match(r"-\D", word):
                is_dropping = word.partition("=")[0].replace("_", "-") in flags
            if not is_dropping:
                kept.append(word)
        return self.with_arguments(kept)

    def without_variables(self, *prefixes: str) -> Self:
        """Keep these variables from the program, whether they are exported, in front or set by `env`."""
        words = [word for word in self.words if not (word.startswith(prefixes) and ASSIGNMENT.match(word))]
        return replace(self, words=words, hidden_prefixes=prefixes)

    def _subcommands(self) -> int:
        return 1 if self.program_name == "llama" else 0

    def _program_index(self) -> int:
        if Path(self.words[0]).name not in WRAPPERS:
            return 0
        for index, word in enumerate(self.words):
            name = Path(word).name
            if name in WRAPPERS or word.startswith("-") or ASSIGNMENT.match(word):
                continue
            if BENCHMARK_NAME.search(name) or shutil.which(word):  # and so no option's value, such as 0-3
                return index
        return 0


def parse_command(typed: str) -> Command:
    """Split a typed command into its words and its environment variables.

    Quotes group words, a leading `NAME=value` sets a variable, an unquoted `~` expands, and a backslash
    is itself. `shlex` would not do: it cannot tell `"~"` from `~`, or `'|'` from `|`.
    """
    words: list[str] = []
    environment = {}
    for word in _split_keeping_quotes(typed):
        if not words and ASSIGNMENT.match(word):
            name, _, value = word.partition("=")
            environment[name] = _unquote(value)
        else:
            words.append(_unquote_argument(word))
    if not words:
        raise InputError(f"The command {without_secrets(typed)!r} names no program.")
    return Command(words, environment)


def split_words(typed: str) -> list[str]:
    """Split typed options into words, with the quoting rules of `parse_command`."""
    return [_unquote_argument(word) for word in _split_keeping_quotes(typed)]


def quote_word(word: str) -> str:
    """Quote a word, if need be, so that `parse_command` gives it back as it is."""
    if re.fullmatch(r"[\w./:-]+", word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def expected_rows(command: Command) -> int | None:
    """Count the rows that a command asks of batched-bench. Return None for any other command."""
    next_word = dict(pairwise(command.words))
    options = ("-npp", "-ntg", "-npl")
    if not all(option in next_word for option in options):
        return None
    return math.prod(len(next_word[option].split(",")) for option in options)


def _split_keeping_quotes(typed: str) -> list[str]:
    line = re.sub(r"\s\\\r?\n", " ", typed)  # a backslash at the end of a line continues it
    if WORD.sub("", line).strip():
        raise InputError(f"A quote is not closed in: {without_secrets(typed)}")
    words = [match[0] for match in WORD.finditer(line)]
    for word in words:
        if SHELL_SYNTAX.match(word):
            raise InputError(
                f"Commands run without a shell, so {word} cannot work. Put it in a script, or in quotes."
            )
    return words


def _unquote_argument(word: str) -> str:
    """Unquote a word. In `--model=~/m.gguf`, the value's `~` expands too."""
    if option := re.match(r"--[\w-]+=", word):
        return option[0] + _unquote(word[option.end() :])
    return _unquote(word)


def _unquote(word: str) -> str:
    """Remove a word's quotes, and expand a leading `~`. A quoted `~` stays, for the far end of an ssh."""
    bare = re.sub(QUOTED, lambda inside: inside[1] or inside[2] or "", word)
    return os.path.expanduser(bare) if word.startswith("~") else bare  # noqa: PTH111 (keeps the spelling)
