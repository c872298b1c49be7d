"""Split text into numbered pieces: cleaned lines, and the JSON objects and SQL rows among them."""

import html
import re
from collections.abc import Iterator

from benchdata.table import Record
from benchdata.text import sql
from benchdata.text.json_objects import Gatherer

NOISE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ufeff\u200b]|\*\*|~~[^~]{1,40}~~"
    r"|</?(?:b|strong|code|pre|table|thead|tbody|tr)>"
)
# What stands before every line: quote marks, a CI log's time, a container's name. Or dots of progress.
MARGIN = re.compile(
    r"(?: *+>)*+ ?(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z )?(?:[\w.-]{1,60}[-_]\d+ +\| (?=\||\{))?"
    r'(?:[^|,\t{".]{0,200}+\.{4,}+(?=[|"a-z]))?'
)
LOOK_ALIKES = {0xA0: " ", 0x2212: "-"} | {0xFEE0 + code: chr(code) for code in range(33, 127)}  # full-width


def pieces(text: str) -> Iterator[tuple[int, str | Record]]:
    """Each line or object, with the number of the line on which it starts."""
    objects = Gatherer()
    lines = re.split(r"\r*+\n|\r++", text) if "\r" in text else text.split("\n")
    for number, raw in enumerate(lines, 1):
        if rows := sql.inserted_rows(line := clean(raw)):
            yield from ((number, row) for row in rows)
        else:
            yield from objects.take(number, line)
    yield from objects.give_up()


def clean(line: str) -> str:
    """A line without colours, margins, markup and look-alike signs."""
    line = NOISE.sub("", line)
    line = re.sub(r"&(?:plusmn|nbsp|#177);", lambda entity: html.unescape(entity[0]), line)
    line = line if line.isascii() else line.translate(LOOK_ALIKES)
    if "</t" in line:  # a row of an HTML table
        line = re.sub(r"(?:</t[dh]>\s*+)?<t[dh]\b[^<>]*+>|</t[dh]>", " | ", line)
    margin = MARGIN.match(line)
    return line[margin.end() :] if margin and margin[0].strip() else line
