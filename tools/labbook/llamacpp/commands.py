"""Split a command as a person types it. No shell ever sees it."""

import math
import os
import re
from dataclasses import dataclass
from itertools import pairwise

from benchdata import InputError

QUOTED = r"""'([^']*)'|"([^"]*)\""""
WORD = re.compile(rf"""(?:[^\s'"]|{QUOTED})++""")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SHELL_SYNTAX = re.compile(r"\|\|?$|&&?$|;$|[12&]?>|<")


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str]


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
        raise InputError(f"The command {typed!r} names no program.")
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
        raise InputError(f"A quote is not closed in: {typed}")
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
