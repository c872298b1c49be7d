"""Cut one line of a table into cells."""

import csv
import re

from benchdata.text.numbers import ARROW, FIGURE
from benchdata.text.side_words import names_side

RULE = re.compile(r"[\s|:+=-]*")
LONE_RESULT = re.compile(r"±|\| *(pp|tg) ?\d")
DIFF_MARKS = {"-": "before", "+": "after"}


def split(line: str, separator: str) -> list[str]:
    if separator not in line or len(line) > csv.field_size_limit():
        return [line]
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        return [cell.replace("\\|", "|").strip().strip("`") for cell in cells]
    if separator == "  ":
        return re.split(r" {2,}", line.strip())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def fitted(line: str, separator: str, count: int) -> list[str]:
    """The cells of a table that has `count` columns, without what runs into the line from outside."""
    cells = split(line, separator)
    while len(cells) > count and not cells[-1]:
        cells.pop()
    if separator != "|" or len(cells) <= count:
        return cells
    starts, ends = line.lstrip().startswith("|"), line.rstrip().endswith("|")
    inside, outside = (cells[:count], cells[count:]) if starts else (cells[-count:], cells[:-count])
    words = " ".join(outside)
    mark = DIFF_MARKS.get(words, words.strip("<-: "))
    if len(outside) == 1 and names_side(mark) and words != "main:":
        return [f"{inside[0]} ({mark})", *inside[1:]]
    return inside if starts != ends and not any(map(is_figure, outside)) else cells


def is_figure(cell: str) -> bool:
    """Not a commit such as 1234567 or 12e4567, which a title may be."""
    return bool(FIGURE.fullmatch(ARROW.split(cell)[0])) and not re.fullmatch(r"[0-9a-f]{7,}", cell)


def divider(line: str) -> str:
    """The words of a row that has only one, such as `| master | | |`; any other line as it is."""
    filled = [cell for cell in split(line, "|") if cell] if re.fullmatch(r"\|.*\|\s*", line) else []
    is_label = len(filled) == 1 and not LONE_RESULT.search(line) and not re.fullmatch(r"[\d.,]+", filled[0])
    return filled[0] if is_label else line


def stacked(upper: list[str], lower: list[str]) -> list[str] | None:
    """The titles of a header on two lines, whose upper titles each span several columns."""
    if sum(map(bool, upper)) < 2 or any(map(is_figure, upper)):
        return None
    if len(upper) < len(lower):
        plain = next(place for place, cell in enumerate([*lower, "end"]) if cell)
        span, uneven = divmod(len(lower) - plain, max(1, len(upper) - plain))
        upper = [] if uneven else upper[:plain] + [title for title in upper[plain:] for _ in range(span)]
    if len(upper) != len(lower):
        return None
    titles, spanning = [], ""
    for above, below in zip(upper, lower, strict=True):
        spanning = above or spanning
        adds_nothing = not below.strip("-") or above.endswith(below.strip("()[]"))  # as in a row of units
        titles.append(above if adds_nothing else f"{spanning} {below}".strip())
    return titles
