"""Split a text into clean lines, and find the JSON objects and SQL rows among them."""

import html
import re
from collections.abc import Container

from benchdata.table import Record
from benchdata.text import sql
from benchdata.text.json_objects import Piece, read_objects, with_json_nan

MAX_LINE_LENGTH = 4000  # no tool prints a longer result, except as JSON or CSV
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


def clean_lines(text: str) -> list[str]:
    """Split a text into lines, without their colours, margins and markup."""
    raw_lines = re.split(r"\r*+\n|\r++", text) if "\r" in text else text.split("\n")
    return [with_json_nan(_clean(line)) for line in raw_lines]


def split_off_objects(
    lines: list[str], skipping: Container[int]
) -> tuple[list[tuple[int, Record]], dict[int, str]]:
    """Return the JSON objects and SQL rows, and all other lines. Each has its line's number, from 1."""
    pieces: list[Piece] = []
    index = 0
    while index < len(lines):
        if index + 1 in skipping:
            index += 1
        elif row := sql.inserted_row(lines[index]):
            pieces.append((index + 1, row))
            index += 1
        else:
            objects, next_index = read_objects(lines, index)
            pieces += objects or [(index + 1, lines[index])]
            index = next_index
    other_lines = {number: piece for number, piece in pieces if isinstance(piece, str)}
    return [(number, piece) for number, piece in pieces if not isinstance(piece, str)], other_lines


def _clean(line: str) -> str:
    """Remove a line's colours, margin and markup, and replace look-alike signs."""
    if (
        not line.isprintable() or "*" in line or "~" in line or "<" in line
    ):  # which spares most lines a search
        line = NOISE.sub("", line)
    if "&" in line:
        line = HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if not line.isascii():
        line = line.translate(LOOK_ALIKES)
    if "</t" in line:
        line = HTML_CELL_BORDER.sub(" | ", line)
    margin = MARGIN.match(line)
    return line[margin.end() :] if margin and margin[0].strip() else line
