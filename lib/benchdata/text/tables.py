"""Follow the tables in a text: find each header, and tell its rows from the other lines below it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Generic, TypeVar

from benchdata.settings import Role, role_of
from benchdata.table import Record
from benchdata.text.captions import split_unit
from benchdata.text.cells import RULE, fitted, is_figure, split, stacked
from benchdata.text.headerless import guess_titles
from benchdata.text.numbers import Unreadable, table_decimal_mark, with_points
from benchdata.text.spellings import name_columns
from benchdata.text.workloads import PHASE, TEST, TIME_NAME

Reader = TypeVar("Reader")

SEPARATORS = ["|", "\t", ";", ",", "  "]
LOOK_AHEAD = 200  # lines
SUMMARY_ROW = re.compile(r'[\s|"]*+(?:total|sum|average|avg|mean|geo(?:metric )?mean)[\s":]*[|,;\t]', re.I)
LOG_LINE = re.compile(r"\s*+[\w.\[\]-]++ *+: ")
LOGGED_FIGURE = re.compile(r" = (?: +\d|\d+\.\d)")
DITTOS = {'"', "''", "〃", "^", "↑", "same", "ditto"}


@dataclass
class Table(Generic[Reader]):
    """A table's reader, its separator, its columns' titles by our names for them, and its first line."""

    reader: Reader
    separator: str
    titles: dict[str, str]
    line: int
    decimal_mark: str | None
    first: Record | None = None  # the settings of the first row
    above: Record | None = None
    seen: dict[str, int] = field(default_factory=dict)  # the line on which each set of them first stood

    def as_above(self, row: Record, settings: list[str], line: int) -> Record:
        """A blank setting repeats the one above.

        It means "none" where the first row is blank too, or where the row would then come twice.
        """
        own = {name: row[name] for name in settings}
        first, above = self.first or own, self.above or own
        own |= {name: above[name] for name, cell in own.items() if cell.lower() in DITTOS}
        filled = own | {n: above[n] for n in own if not own[n] and first[n] and role_of(n) is not Role.REMARK}
        self.first, self.above = first, filled if self.seen.setdefault(str(filled), line) == line else own
        return row | self.above


class Tables(Generic[Reader]):
    """`by_titles` finds the reader of a fixed format. `by_rows` finds one of any other table."""

    def __init__(
        self,
        by_titles: Callable[[dict[str, str]], Reader | None],
        by_rows: Callable[[dict[str, str], list[Record]], Reader | None],
        lines: Mapping[int, str],
    ) -> None:
        self.by_titles, self.by_rows, self.lines = by_titles, by_rows, lines
        self.current: Table[Reader] | None = None
        self.previous = ""  # may be the upper line of a header
        self.has_gap = False  # whether a blank line or a label has come since the last row

    def take_header(self, line: str, number: int) -> bool:
        """Start a new table, if some separator cuts this line into titles that a reader knows."""
        if RULE.fullmatch(line):
            self.has_gap |= not line.strip()
            return False
        previous, self.previous = self.previous, line
        is_underlined = bool(re.match(r"[\s|:]*+-[\s:-]*+\|[\s|:-]*+$", self.lines.get(number + 1, "")))
        own = self._cells(line)
        if not is_underlined and self.current and "test" in self.current.titles and _names_one_test(own):
            return False  # a row without figures
        if self._fits(self.lines.get(number + 1, "")) and not (self._fits(line) or self.has_gap):
            return False  # a broken row, below which the table goes on
        for separator in (s for s in SEPARATORS if s in line):
            cells = split(line, separator)
            # Above a rule, a title may be a number, such as 4090.
            figures = [cell for cell in cells if is_figure(cell) and ("." in cell or not is_underlined)]
            if figures or re.search(r"\d\.\d+ ?(t/s|±)", line):
                return False  # a row, however else it could be cut
            if separator != "|" and LOGGED_FIGURE.search(line):
                return False  # only pipes can set a header off from a log that runs into it
            if len(cells) > 1 and self._start(line, previous, separator, number):
                return True
        if is_underlined and self.has_gap and "|" in line:
            self.current = None  # a table of something else
        return False

    def next_row(self, line: str) -> Record | None:
        """The line's cells by name, if it holds a figure and fits the latest header."""
        cells = self._cells(line)
        return self._named(cells) if any(map(is_figure, cells)) else None

    def row(self, line: str, number: int) -> Record | None:
        """The same for any row, also one that was pasted without its header. None where the line is none."""
        cells = self._cells(line)
        if row := self._named(cells):
            return row
        if (self.has_gap or not cells) and not self._sums_up(line) and self._guess_header(line, number):
            return self._named(self._cells(line))
        if self.current and cells:
            raise Unreadable(f"{len(cells)} cells under a header of {len(self.current.titles)}")
        return None

    def is_cut_short(self, line: str) -> bool:
        """llama-bench closes every row. Without that pipe, its figure may have lost digits."""
        if not self.current or not re.search(r"\| +t/s \|\s*$", self.lines[self.current.line]):
            return False
        return len(split(line, "|")) == len(self.current.titles)

    def _fits(self, line: str) -> bool:
        if not self.current or RULE.fullmatch(line):
            return False
        width = len(self.current.titles)
        return len(fitted(line, self.current.separator, width)) == width

    def _start(self, line: str, previous: str, separator: str, number: int) -> bool:
        cells, first = split(line, separator), next(self._rows_below(number, separator), [])
        if separator != "|" and len(cells) < 4 and not first:
            return False  # a phrase with a comma
        if separator == "  " and len(first) == len(cells) + 1 and line.startswith(" "):
            cells = ["", *cells]
        elif separator == "|":  # a log may run into the header; the rule below it has the true width
            below = self.lines.get(number + 1, "")
            width = len(split(below, "|") if "|" in below and RULE.fullmatch(below) else first or cells)
            cells = fitted(line, "|", width) if width < len(cells) else cells
        both = stacked(split(previous, separator), cells)
        is_whole = len(set(cells)) == len(cells) and all(cells[1:])
        for titles in [cells, both] if is_whole else [both, cells]:
            if titles and self._open(separator, titles, number, number):
                return True
        return False

    def _guess_header(self, line: str, number: int) -> bool:
        for separator in (s for s in ("|", "\t", "  ") if s in line):
            if titles := guess_titles(with_points(split(line, separator))):
                return self._open(separator, titles, number, number - 1)
        return False

    def _open(self, separator: str, written: list[str], number: int, last_above: int) -> bool:
        """Make this the current table, if a reader knows it."""
        below = list(self._rows_below(last_above, separator))
        whole = [cells for cells in below if len(cells) == len(written)]
        titles = name_columns(tuple(written))
        reader = self.by_titles(titles)
        if reader is None:
            titles = name_columns(_with_test(written, whole))
            reader = self.by_rows(titles, [dict(zip(titles, cells, strict=True)) for cells in whole])
        if reader is None:
            return False
        self.current = Table(reader, separator, titles, number, table_decimal_mark(below))
        self.has_gap = False
        return True

    def _rows_below(self, number: int, separator: str) -> Iterator[list[str]]:
        """The cells of the next lines, as long as they hold figures."""
        below = (self.lines.get(number + step, "") for step in range(1, LOOK_AHEAD))
        rows = (split(line, separator) for line in below if not RULE.fullmatch(line))
        return takewhile(lambda cells: len(cells) > 1 and any(map(is_figure, cells)), rows)

    def _cells(self, line: str) -> list[str]:
        """The cells of a line that is meant as a row of the current table, however badly; else none."""
        if not self.current or self._sums_up(line):
            return []
        separator, names = self.current.separator, list(self.current.titles)
        cells = fitted(line, separator, len(names))
        if separator == "|" and len(cells) > len(names) and "ot" in names:  # a pattern's pipes are bare
            first = names.index("ot")
            last = first + len(cells) - len(names) + 1
            cells[first:last] = ["|".join(cells[first:last])]
        if all(map(RULE.fullmatch, cells)):
            return []
        has_figure, is_log = any(map(is_figure, cells)), bool(LOG_LINE.match(line))
        if separator == "|":
            is_row = line.lstrip().startswith("|") or len(cells) == len(names)
        else:
            is_row = len(cells) == len(names) or (2 * len(cells) > len(names) and has_figure and not is_log)
        if is_row and (has_figure or (not is_log and (not self.has_gap or _names_one_test(cells)))):
            return cells
        # Right below a row, it is enough that a line has a test and a number, or nothing but numbers.
        words = re.split(r"[\s|;,]+", TEST.sub("", line).strip(" |"))
        has_result = (any if TEST.search(line) else all)(map(is_figure, words)) and len(cells + words) > 2
        return cells if has_result and not self.has_gap and not line.rstrip().endswith(":") else []

    def _named(self, cells: list[str]) -> Record | None:
        if not self.current or len(cells) != len(self.current.titles):
            return None
        self.has_gap, self.previous = False, ""
        return dict(zip(self.current.titles, with_points(cells, self.current.decimal_mark), strict=True))

    def _sums_up(self, line: str) -> bool:
        """Whether this is a row such as `Total`, and not a saved row from a file of that name."""
        return bool(SUMMARY_ROW.match(line)) and not (self.current and "source" in self.current.titles)


def _names_one_test(cells: list[str]) -> bool:
    return sum(bool(TEST.fullmatch(cell)) for cell in cells) == 1


def _with_test(titles: list[str], rows: list[list[str]]) -> tuple[str, ...]:
    """The column that holds the tests is called that, whatever its title."""
    places = (place for cells in rows for place, cell in enumerate(cells) if names_result(cell))
    place = next(places, None)
    if place is None or "test" in map(str.lower, titles):
        return tuple(titles)
    return (*titles[:place], "test", *titles[place + 1 :])


def names_result(label: str) -> bool:
    """Tell whether this is a row's label such as `tg128`, `decode`, `TTFT` or `Throughput (t/s)`."""
    if len(label) > 100 or is_figure(label):
        return False
    unit, rest = split_unit(label)
    rest = rest.strip(" ()[],")
    return bool((unit and rest) or any(name.fullmatch(rest) for name in (TEST, PHASE, TIME_NAME)))
