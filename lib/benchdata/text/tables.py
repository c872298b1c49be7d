"""Follow the tables in a text: find each header, and tell its rows from the other lines below it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from benchdata.settings import SETTINGS, Role, role_of
from benchdata.table import Record
from benchdata.text.cells import RULE, fit_cells, holds_only_changes, split_cells, unwrap_label_row
from benchdata.text.numbers import (
    EMPTY,
    FAILED,
    TYPED_CHANGE,
    Unreadable,
    is_number,
    table_decimal_mark,
    with_points,
    written_unit,
)
from benchdata.text.spellings import name_columns
from benchdata.text.titles import guess_titles, join_header_lines, stands_alone, with_test_title
from benchdata.text.workloads import TEST

Reader = TypeVar("Reader")

SEPARATORS = ["|", "\t", ";", ",", "  "]
HEADERLESS_SEPARATORS = ["|", "\t", "  "]
MAX_LINES_AHEAD = 200
DITTO_MARKS = {'"', "''", "〃", "^", "↑", "same", "ditto"}
UNDERLINE = re.compile(r"[\s|:]*+-[\s:-]*+\|[\s|:-]*+$")  # `| --- | ---: |`
# `| Total | 1.50 |` or `geomean,1.50`
SUMMARY_ROW = re.compile(r'[\s|"]*+(?:total|sum|average|avg|mean|geo(?:metric )?mean)[\s":]*[|,;\t]', re.I)
LOG_LINE = re.compile(r"\s*+[\w.\[\]-]++ *+: ")  # `warning: `, from any program
RESULT = re.compile(r"\d\.\d+ ?(t/s|±)")  # `74.95 t/s` or `74.95 ±`
LLAMA_BENCH_HEADER_END = re.compile(r"\| +t/s \|\s*$")


@dataclass
class TextTable(Generic[Reader]):
    """One table in a text. `titles` maps our names for its columns to their titles as written."""

    reader: Reader
    separator: str
    titles: dict[str, str]
    first_line: int
    decimal_mark: str | None
    closes_its_rows: bool  # as llama-bench does, which ends every whole row with a pipe
    first_settings: Record | None = None
    last_settings: Record | None = None
    lines_by_settings: dict[str, int] = field(default_factory=dict)  # where each combination first stood

    @property
    def width(self) -> int:
        return len(self.titles)

    def fill_blanks(self, settings: Record, line_number: int) -> Record:
        """Fill a row's blank settings and ditto marks from the row above.

        A blank means "none" where the first row is blank too, or where the row would else come twice.
        """
        own = dict(settings)
        self.first_settings = self.first_settings or dict(own)
        above = self.last_settings or dict(own)
        filled = dict(own)
        for name in settings:
            if own[name].lower() in DITTO_MARKS:
                own[name] = filled[name] = above[name]
            elif not own[name] and self.first_settings[name] and role_of(name) is not Role.REMARK:
                filled[name] = above[name]
        is_duplicate = self.lines_by_settings.setdefault(str(filled), line_number) != line_number
        self.last_settings = own if is_duplicate else filled
        return self.last_settings


class TableFinder(Generic[Reader]):
    """Walks through a text, and keeps track of the table that each line belongs to.

    - tools_reader: returns the reader of a tool's table, given its titles and first rows; or None.
    - other_reader: does so for any other table, in which the column that names tests is called `test`.
    - lines: the text by line number.
    - unfinished_line: the number of the last line, if the text stops before that line's end.
    """

    def __init__(
        self,
        tools_reader: Callable[[dict[str, str], list[Record]], Reader | None],
        other_reader: Callable[[dict[str, str], list[Record]], Reader | None],
        lines: Mapping[int, str],
        unfinished_line: int | None,
    ) -> None:
        self.tools_reader = tools_reader
        self.other_reader = other_reader
        self.lines = list(lines.values())
        self.line_numbers = list(lines)
        self.unfinished_line = unfinished_line
        self.place = 0  # of the line that `walk` has come to
        self.current: TextTable[Reader] | None = None
        self.upper_header = ""  # the latest line that may be the first of a header's two
        self.has_gap = False  # whether a blank line or other text has come since the last row

    def walk(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number. A row that holds only a label comes as that label."""
        for place, line_number in enumerate(self.line_numbers):
            self.place = place
            if not self._is_underlined():
                self.lines[place] = unwrap_label_row(self.lines[place])
            yield line_number, self.lines[place]

    def take(self, may_be_header: bool) -> Record | None:
        """Return the line's cells by column, if it is a row. A header starts a new `current` table.

        Raise Unreadable for a row that is cut short, or has the wrong width.
        """
        line = self.lines[self.place]
        cells = self._row_cells(line)
        if self.current and len(cells) == self.current.width and any(map(is_number, cells)):
            return self._take_row(line, cells, self.current)
        if not may_be_header or self._take_header(line):
            return None

        cells = self._row_cells(line)  # the header of something else may have ended the table
        fits = self.current and len(cells) == self.current.width
        is_result = not self._is_summary(line) and not holds_only_changes(line)
        if not fits and is_result and (self.has_gap or not cells) and self._try_without_header(line):
            cells = self._row_cells(line)
        if self.current and cells:
            return self._take_row(line, cells, self.current)
        if "|" not in line and (not line.strip() or not RULE.fullmatch(line)):
            self.has_gap = True
        return None

    # Headers

    def _take_header(self, line: str) -> bool:
        """Start a new table if this line is a header that some reader knows. Return whether it was."""
        if RULE.fullmatch(line):
            return False
        line_above, self.upper_header = self.upper_header, line
        is_underlined = self._is_underlined()
        if self._is_damaged_row(line, is_underlined) or holds_only_changes(line):
            return False
        for separator in SEPARATORS:
            if separator not in line:
                continue
            cells = split_cells(line, separator)
            if _holds_results(line, cells, is_underlined):
                return False  # however else it could be cut
            if len(cells) > 1 and self._try_header(line, line_above, separator):
                return True
        if is_underlined and self.has_gap and "|" in line:
            self.current = None  # a table of something else
        return False

    def _line_below(self) -> str:
        return self.lines[self.place + 1] if self.place + 1 < len(self.lines) else ""

    def _is_underlined(self) -> bool:
        return bool(UNDERLINE.match(self._line_below()))

    def _is_damaged_row(self, line: str, is_underlined: bool) -> bool:
        """Tell whether a line belongs to the current table, although it may lack numbers or cells."""
        if not self.current:
            return False
        cells = self._row_cells(line)
        if not is_underlined and "test" in self.current.titles and _names_one_test(cells):
            return True
        if not is_underlined and _says_why_it_has_no_number(cells):
            return True
        table_goes_on = not self.has_gap and self._has_table_width(self._line_below())
        return table_goes_on and not self._has_table_width(line)

    def _has_table_width(self, line: str) -> bool:
        if not self.current or RULE.fullmatch(line):
            return False
        return len(fit_cells(line, self.current.separator, self.current.width)) == self.current.width

    def _try_header(self, line: str, line_above: str, separator: str) -> bool:
        """Start a table whose header is this line, alone or together with the line above."""
        cells = split_cells(line, separator)
        rows = self._rows_from(self.place + 1, separator)
        first_row = rows[0] if rows else []
        if separator != "|" and len(cells) < 4 and not first_row:
            return False  # a phrase with a comma
        if separator == "  " and len(first_row) == len(cells) + 1 and line.startswith(" "):
            cells = ["", *cells]  # the first column has no title
        elif separator == "|":  # a log may run into the header; the line below has the true width
            line_below = self._line_below()
            is_rule = "|" in line_below and RULE.fullmatch(line_below)
            width = len(split_cells(line_below, "|") if is_rule else first_row or cells)
            if width < len(cells):
                cells = fit_cells(line, "|", width)

        joined = join_header_lines(split_cells(line_above, separator), cells)
        candidates = [cells, joined] if stands_alone(cells) else [joined, cells]
        return any(self._try_titles(titles, rows, separator) for titles in candidates if titles)

    def _try_without_header(self, line: str) -> bool:
        """Start a table at this row, if its cells show what its header was."""
        for separator in HEADERLESS_SEPARATORS:
            if separator in line and (titles := guess_titles(with_points(split_cells(line, separator)))):
                return self._try_titles(titles, self._rows_from(self.place, separator), separator)
        return False

    def _try_titles(self, written: list[str], rows: list[list[str]], separator: str) -> bool:
        """Start a table with these titles and first rows, if a reader knows it."""
        whole_rows = [cells for cells in rows if len(cells) == len(written)]
        titles = name_columns(tuple(written))
        reader = self.tools_reader(titles, _by_column(titles, whole_rows))
        if reader is None:
            titles = name_columns(tuple(with_test_title(written, whole_rows)))
            reader = self.other_reader(titles, _by_column(titles, whole_rows))
        if reader is None:
            return False
        closes_its_rows = bool(LLAMA_BENCH_HEADER_END.search(self.lines[self.place]))
        first_line = self.line_numbers[self.place]
        self.current = TextTable(
            reader, separator, titles, first_line, table_decimal_mark(rows), closes_its_rows
        )
        self.has_gap = False
        return True

    def _rows_from(self, first_place: int, separator: str) -> list[list[str]]:
        """Return the cells of the lines from this one on, for as long as they look like rows."""
        rows = []
        for line in self.lines[first_place : first_place + MAX_LINES_AHEAD]:
            if RULE.fullmatch(line):
                continue
            cells = split_cells(line, separator)
            lacks_its_number = _names_one_test(cells) and not TYPED_CHANGE.search(line)
            is_row = any(map(is_number, cells)) or lacks_its_number or _says_why_it_has_no_number(cells)
            if len(cells) < 2 or not is_row:
                break
            rows.append(cells)
        return rows

    # Rows

    def _row_cells(self, line: str) -> list[str]:
        """Return the cells of a line that is meant as a row of the current table, however badly."""
        if not self.current or self._is_summary(line):
            return []
        cells = fit_cells(line, self.current.separator, self.current.width)
        if self.current.separator == "|":
            cells = _rejoin_tensor_pattern(cells, list(self.current.titles))
        if all(map(RULE.fullmatch, cells)):
            return []
        is_row = self._looks_like_row(line, cells, self.current)
        is_run_together = not is_row and not self.has_gap and _is_run_together(line, cells)
        return cells if is_row or is_run_together else []

    def _looks_like_row(self, line: str, cells: list[str], table: TextTable[Reader]) -> bool:
        has_number = any(map(is_number, cells))
        is_log = bool(LOG_LINE.match(line))
        if len(cells) == table.width:
            has_shape = True
        elif table.separator == "|":
            has_shape = line.lstrip().startswith("|")
        else:
            has_shape = len(cells) > table.width / 2 and has_number and not is_log
        if not has_shape:
            return False
        return has_number or (not is_log and (not self.has_gap or _names_one_test(cells)))

    def _take_row(self, line: str, cells: list[str], table: TextTable[Reader]) -> Record:
        if len(cells) != table.width:
            raise Unreadable(f"{len(cells)} cells under a header of {table.width}")
        self.has_gap = False
        self.upper_header = ""
        is_unclosed = line[0] in '|"' and line.rstrip()[-1] != line[0]
        should_be_closed = table.closes_its_rows and len(split_cells(line, "|")) == table.width
        if is_unclosed and (should_be_closed or self.line_numbers[self.place] == self.unfinished_line):
            raise Unreadable("the row is cut short")  # its last number may have lost digits
        return dict(zip(table.titles, with_points(cells, table.decimal_mark), strict=True))

    def _is_summary(self, line: str) -> bool:
        """Tell whether this row sums up the others. `MEAN` can be an operation, and `total 9 s` a result."""
        if not SUMMARY_ROW.match(line):
            return False
        if not self.current:
            return True
        first_column = next(iter(self.current.titles))
        is_no_such_value = first_column != "op" and first_column in (*SETTINGS, "test")
        return is_no_such_value and not any(map(written_unit, split_cells(line, self.current.separator)))


def _by_column(titles: dict[str, str], rows: list[list[str]]) -> list[Record]:
    return [dict(zip(titles, cells, strict=True)) for cells in rows]


def _holds_results(line: str, cells: list[str], is_underlined: bool) -> bool:
    """Tell whether a line has numbers that rule it out as a header."""
    numbers = [cell for cell in cells if is_number(cell)]
    if is_underlined:  # a title may then be a whole number, such as 4090
        numbers = [cell for cell in numbers if "." in cell]
    return bool(numbers or RESULT.search(line))


def _names_one_test(cells: list[str]) -> bool:
    return sum(bool(TEST.fullmatch(cell)) for cell in cells) == 1


def _says_why_it_has_no_number(cells: list[str]) -> bool:
    """Tell whether a row ends in a word such as `n/a` or `OOM`."""
    last = cells[-1] if cells else ""
    return bool(re.search(r"\w", last) and (EMPTY.fullmatch(last) or FAILED.fullmatch(last)))


def _rejoin_tensor_pattern(cells: list[str], names: list[str]) -> list[str]:
    """Put a cell such as `ffn_(up|down)=CPU` together again: llama-bench does not escape its pipes."""
    surplus = len(cells) - len(names)
    if surplus <= 0 or "ot" not in names:
        return cells
    start = names.index("ot")
    end = start + surplus + 1
    return [*cells[:start], "|".join(cells[start:end]), *cells[end:]]


def _is_run_together(line: str, cells: list[str]) -> bool:
    """Tell whether a line is a row that lost its separators: a test and a number, or only numbers."""
    words = re.split(r"[\s|;,]+", TEST.sub("", line).strip(" |"))
    if len(cells) + len(words) <= 2 or line.rstrip().endswith(":"):
        return False
    if TEST.search(line):
        return any(map(is_number, words))
    return all(map(is_number, words))
