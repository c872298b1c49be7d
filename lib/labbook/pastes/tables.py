"""Follow the tables in a text: find each header, and cut the lines below it into named cells."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass

from labbook.measurements import Record
from labbook.pastes.headerless import guess_titles
from labbook.pastes.numbers import ARROW, FIGURE, Unreadable, with_points
from labbook.pastes.side_words import role
from labbook.pastes.spellings import name_columns

SEPARATORS = ["|", "\t", ";", ",", "  "]
RULE = re.compile(r"[\s|:+=-]*")
SUMMARY_ROW = re.compile(r'[\s|"]*+(?:total|sum|average|avg|mean|geo(?:metric )?mean)[\s":]*[|,;\t]', re.I)
LONE_RESULT = re.compile(r"±|\| *(pp|tg) ?\d")
DIFF_MARKS = {"-": "before", "+": "after"}


@dataclass(frozen=True)
class Header:
    """A table's separator, its columns' titles by our names for them, and its first line."""

    separator: str
    titles: dict[str, str]
    line: int


class Tables:
    def __init__(self, is_known: Callable[[dict[str, str]], bool]) -> None:
        self.is_known = is_known
        self.header: Header | None = None
        self.previous = ""  # may be the upper line of a header
        self.has_gap = False  # whether a blank line or a label has come since the last row

    def take_header(self, line: str, number: int) -> bool:
        """Start a new table, if some separator cuts this line into titles that a reader knows."""
        if RULE.fullmatch(line):
            self.has_gap |= not line.strip()
            return False
        previous, self.previous = self.previous, line
        for separator in (s for s in SEPARATORS if s in line):
            cells = split(line, separator)
            if any(_is_figure(cell) or re.search(r"\d\.\d+ ?(t/s|±)", cell) for cell in cells):
                return False  # a row, however else it could be cut
            if len(cells) < 2:
                continue
            stacked = _stacked(split(previous, separator), cells)
            is_whole = len(set(cells)) == len(cells) and all(cells[1:])
            for titles in [cells, stacked] if is_whole else [stacked, cells]:
                if titles and self.is_known(named := name_columns(tuple(titles))):
                    self.header, self.has_gap = Header(separator, named, number), False
                    return True
        return False

    def next_row(self, line: str) -> Record | None:
        """The line's cells by name, if it fits the latest header."""
        cells = self.header and _cells(line, self.header)
        if not self.header or not cells or len(cells) != len(self.header.titles) or self._sums_up(line):
            return None
        self.has_gap, self.previous = False, ""
        return dict(zip(self.header.titles, with_points(cells), strict=True))

    def row(self, line: str, number: int) -> Record | None:
        """The same, also for a row that was pasted without its header. None where the line is no row."""
        if (row := self.next_row(line)) or self._sums_up(line):
            return row
        if self.header and (cells := _cells(line, self.header)):
            if not (self.has_gap and self._guess_header(line, number)):
                raise Unreadable(f"{len(cells)} cells under a header of {len(self.header.titles)}")
        elif not self._guess_header(line, number):
            return None
        assert self.header
        return dict(zip(self.header.titles, with_points(split(line, self.header.separator)), strict=True))

    def _sums_up(self, line: str) -> bool:
        """Whether this is a row such as `Total`, and not a saved row from a file of that name."""
        return bool(SUMMARY_ROW.match(line)) and not (self.header and "source" in self.header.titles)

    def _guess_header(self, line: str, number: int) -> bool:
        for separator in (s for s in ("|", "\t", "  ") if s in line):
            if titles := guess_titles(with_points(split(line, separator))):
                self.header, self.has_gap = Header(separator, name_columns(tuple(titles)), number), False
                return True
        return False


def split(line: str, separator: str) -> list[str]:
    if separator not in line or len(line) > csv.field_size_limit():
        return [line]
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        return [cell.replace("\\|", "|").strip().strip("`") for cell in cells]
    if separator == "  ":
        return re.split(r" {2,}", line.strip())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def divider(line: str) -> str:
    """The words of a row that has only one, such as `| master | | |`; any other line as it is."""
    filled = [cell for cell in split(line, "|") if cell] if line.startswith("|") else []
    return filled[0] if len(filled) == 1 and not LONE_RESULT.search(line) else line


def _is_figure(cell: str) -> bool:
    """Not a commit such as 1234567 or 12e4567, which a title may be."""
    return bool(FIGURE.fullmatch(ARROW.split(cell)[0])) and not re.fullmatch(r"[0-9a-f]{7,}", cell)


def _cells(line: str, header: Header) -> list[str] | None:
    """A row's cells; None for a log line."""
    cells, count = split(line, header.separator), len(header.titles)
    if len(cells) < 2 or not any(map(_is_figure, cells)):
        return None
    while len(cells) > count and not cells[-1]:
        cells.pop()
    if header.separator != "|":
        return None if 2 * len(cells) <= count else cells
    starts, ends = line.lstrip().startswith("|"), line.rstrip().endswith("|")
    if len(cells) == count + 1 and (starts != ends or role(cells[-1])):  # a log's words, or a side's
        outside = cells.pop(-1 if starts else 0)
        mark = DIFF_MARKS.get(outside, outside.strip("<-: "))
        if role(mark) and outside != "main:":
            cells[0] += f" ({mark})"
    elif len(cells) > count and "ot" in header.titles:  # the tool does not escape a pattern's pipes
        first = list(header.titles).index("ot")
        last = first + len(cells) - count + 1
        cells[first:last] = ["|".join(cells[first:last])]
    return cells if starts or len(cells) == count else None


def _stacked(upper: list[str], lower: list[str]) -> list[str] | None:
    """The titles of a header on two lines, whose upper titles each span several columns."""
    if sum(map(bool, upper)) < 2 or any(map(_is_figure, upper)):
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
