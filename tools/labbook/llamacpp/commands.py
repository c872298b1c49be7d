"""Split a command as a person types it. No shell ever sees it."""

import math
import os
import re
from dataclasses import dataclass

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
    """Quotes group words, a leading `NAME=value` sets the environment, `~` expands, `\\` is itself."""
    words: list[str] = []
    environment = {}
    for word in _quoted_words(typed):
        if not words and (name := ASSIGNMENT.match(word)):
            environment[name[0][:-1]] = _plain(word[name.end() :])
        else:
            words.append(_argument(word))
    if not words:
        raise InputError(f"The command {typed!r} names no program.")
    return Command(words, environment)


def split_words(typed: str) -> list[str]:
    """The same for options alone."""
    return list(map(_argument, _quoted_words(typed)))


def quoted(word: object) -> str:
    """What `parse_command` takes for this one word."""
    return (
        str(word) if re.fullmatch(r"[\w./:-]+", str(word)) else "'" + str(word).replace("'", "'\"'\"'") + "'"
    )


def expected_rows(command: Command) -> int | None:
    """How many rows batched-bench was asked for. It leaves out those that do not fit, without a word."""
    options = dict(zip(command.words, command.words[1:], strict=False))
    lists = [options.get(name) for name in ("-npp", "-ntg", "-npl")]
    return None if None in lists else math.prod(len(str(values).split(",")) for values in lists)


def _quoted_words(typed: str) -> list[str]:
    line = re.sub(r"\s\\\r?\n", " ", typed)
    if WORD.sub("", line).strip():
        raise InputError(f"A quote is not closed in: {typed}")
    words = [match[0] for match in WORD.finditer(line)]
    for word in filter(SHELL_SYNTAX.match, words):
        raise InputError(
            f"Commands run without a shell, so {word} cannot work. Put it in a script, or in quotes."
        )
    return words


def _argument(word: str) -> str:
    option, value = re.split(r"(?<==)", word, maxsplit=1) if re.match(r"--[\w-]+=", word) else ("", word)
    return option + _plain(value)


def _plain(word: str) -> str:
    """A quoted ~ stays, for the far end of an ssh."""
    bare = re.sub(QUOTED, lambda inside: inside[1] or inside[2] or "", word)
    return os.path.expanduser(bare) if word.startswith("~") else bare  # noqa: PTH111 (keeps the spelling)
