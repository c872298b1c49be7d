"""Split text into numbered pieces: cleaned lines, and the JSON objects and SQL rows among them."""

import html
import re
from collections.abc import Iterator

from benchdata.text import sql
from benchdata.text.json_objects import Piece, read_objects, with_json_nan

NOISE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]"  # a terminal's colours
    r"|[\x00-\x08\x0b-\x1f\x7f\ufeff\u200b]"  # invisible characters
    r"|\*\*|~~[^~]{1,40}~~"  # Markdown's bold marks, and `~~text that was struck out~~`
    r"|</?(?:b|strong|code|pre|table|thead|tbody|tr)>"
)
MARGIN = re.compile(
    r"(?: *+>)*+ ?"  # quote marks: `> > `
    r"(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z )?"  # a CI log's time: `2026-01-02T03:04:05.678Z `
    r"(?:[\w.-]{1,60}[-_]\d+ +\| (?=\||\{))?"  # a container's name: `bench-1  | `
    r'(?:[^|,\t{".]{0,200}+\.{4,}+(?=[|"a-z]))?'  # dots of progress: `loading.....`
)
HTML_ENTITY = re.compile(r"&(?:plusmn|nbsp|#177);")
HTML_CELL_BORDER = re.compile(r"(?:</t[dh]>\s*+)?<t[dh]\b[^<>]*+>|</t[dh]>")  # `</td><td align="right">`
FULL_WIDTH = {0xFEE0 + code: chr(code) for code in range(33, 127)}
LOOK_ALIKES = {0xA0: " ", 0x2212: "-"} | FULL_WIDTH


def split_pieces(text: str) -> Iterator[Piece]:
    """Yield each line, JSON object or SQL row, with the number of the line on which it starts."""
    raw_lines = re.split(r"\r*+\n|\r++", text) if "\r" in text else text.split("\n")
    lines = [with_json_nan(_clean(line)) for line in raw_lines]
    index = 0
    while index < len(lines):
        if row := sql.inserted_row(lines[index]):
            yield index + 1, row
            index += 1
        else:
            objects, next_index = read_objects(lines, index)
            yield from objects or [(index + 1, lines[index])]
            index = next_index


def _clean(line: str) -> str:
    """Remove a line's colours, margin and markup, and replace look-alike signs."""
    line = NOISE.sub("", line)
    line = HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if not line.isascii():
        line = line.translate(LOOK_ALIKES)
    if "</t" in line:
        line = HTML_CELL_BORDER.sub(" | ", line)
    margin = MARGIN.match(line)
    return line[margin.end() :] if margin and margin[0].strip() else line
