"""Find the JSON objects in a text, also among log lines and in an array that was never closed."""

import json
import re
from collections.abc import Iterator

from benchdata.table import Record

DEEPEST = 100
OPENING = re.compile(r'\{\s*+(?:"[^"]{0,200}+"\s*+:|$)')
CONTINUES = re.compile(r'\s*+(?:["{}\]]|(?:\[|[-+\d.eE]++|null|true|false),?\s*+$)')
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]')
NOT_A_NUMBER = re.compile(r'(?<=": )-?(?:nan(?:\(ind\))?|inf)\b')  # as C prints them
DECODER = json.JSONDecoder(strict=False)

Pieces = Iterator[tuple[int, str | Record]]


class TooDeep(ValueError):
    """Brackets are nested past the limit."""


class Gatherer:
    """Takes a text line by line, and looks at each character once."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []  # of the object that is open
        self.depth = 0

    def take(self, number: int, line: str) -> Pieces:
        """The objects that end in this line, or the line itself if it is part of none."""
        if line.startswith('{"'):
            yield from self.give_up()
        if line.lstrip()[: DEEPEST + 1].count("[") > DEEPEST:
            raise TooDeep(number)
        if self.lines and not CONTINUES.match(line):
            yield number, line
            return
        start = 0
        while self.lines or (opening := OPENING.search(line, start)):
            start = start if self.lines else opening.start()  # type: ignore[union-attr]
            end = self._closing(number, line, start)
            self.lines.append((number, line[start:end]))
            if end is None:
                return
            yield from self._decode()
            start = end
        if start == 0:
            yield number, line

    def give_up(self) -> Pieces:
        """A broken object's lines are ordinary text, and are reported if they held a result."""
        lines, self.lines, self.depth = self.lines, [], 0
        yield from lines

    def _closing(self, number: int, line: str, start: int) -> int | None:
        for token in TOKEN.finditer(line, start):
            self.depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if self.depth > DEEPEST:
                raise TooDeep(number)
            if self.depth == 0:
                return token.end()
        return None

    def _decode(self) -> Pieces:
        try:
            found = DECODER.decode(NOT_A_NUMBER.sub("NaN", "\n".join(line for _, line in self.lines)))
        except ValueError:
            yield from self.give_up()
        else:
            yield self.lines[0][0], found
            self.lines = []
