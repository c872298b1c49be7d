"""Follow the tables in a text: find each header, and tell its rows from the other lines below it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from benchdata.settings import Role, role_of
from benchdata.table import Record
from benchdata.text.cells import RULE, fit_cells, holds_only_changes, split_cells
from benchdata.text.numbers import TYPED_CHANGE, Unreadable, is_number, table_decimal_mark, with_points
from benchdata.text.spellings import name_columns
from benchdata.text.titles import guess_titles, join_header_lines, with_test_title
from benchdata.text.workloads import TEST

Reader = TypeVar("Reader")

SEPARATORS = ["|", "\t", ";", ",", "  "]
HEADERLESS_SEPARATORS = ["|", "\t", "  "]
MAX_LINES_AHEAD = 200
DITTO_MARKS = {'"', "''", "〃", "^", "↑", "same", "ditto"}
UNDERLINE = re.compile(r"[\s|:]*+-[\s:-]*+\|[\s|:-]*+$")  # `| --- | ---: |`
# `| Total | 1.50 |` or `geomean,1.50`
SUMMARY_ROW = re.compile(r'[\s|"]*+(?:total|sum|average|avg|mean|geo(?:metric )?mean)[\s":]*[|,;\t]', re.I)
LOG_LINE = re.compile(r"\s*+[\w.\[\]-]++ *+: ")  # `load_tensors: `
LOGGED_NUMBER = re.compile(r" = (?: +\d|\d+\.\d)")  # `total time = 900.50 ms`
RESULT = re.compile(r"\d\.\d+ ?(t/s|±)")  # `74.95 t/s` or `74.95 ±`
LLAMA_BENCH_HEADER_END = re.compile(r"\| +t/s \|\s*$")


@dataclass
class Table(Generic[Reader]):
    """One table in a text. `titles` maps our names for its columns to their titles as written."""

    reader: Reader
    separator: str
    titles: dict[str, str]
    first_line: int
    decimal_mark: str | None
    first_settings: Record | None = None
    last_settings: Record | None = None
    lines_by_settings: dict[str, int] = field(default_factory=dict)  # where each combination first stood

    @property
    def width(self) -> int:
        return len(self.titles)

    def fill_blanks(self, row: Record, setting_names: list[str], line_number: int) -> Record:
        """Fill a row's blank settings and ditto marks from the row above.

        A blank means "none" where the first row is blank too, or where the row would else come twice.
        """
        own = {name: row[name] for name in setting_names}
        self.first_settings = self.first_settings or dict(own)
        above = self.last_settings or dict(own)
        filled = dict(own)
        for name in setting_names:
            if own[name].lower() in DITTO_MARKS:
                own[name] = filled[name] = above[name]
            elif not own[name] and self.first_settings[name] and role_of(name) is not Role.REMARK:
                filled[name] = above[name]
        is_duplicate = self.lines_by_settings.setdefault(str(filled), line_number) != line_number
        self.last_settings = own if is_duplicate else filled
        return row | self.last_settings


class TableFinder(Generic[Reader]):
    """Takes a text line by line, and keeps track of the table that those lines belong to.

    - reader_by_titles: returns the reader of a tool's fixed format, given the titles; or None.
    - reader_by_rows: returns the reader of any other table, given its titles and first rows; or None.
    - lines: the whole text by line number, for looking ahead.
    """

    def __init__(
        self,
        reader_by_titles: Callable[[dict[str, str]], Reader | None],
        reader_by_rows: Callable[[dict[str, str], list[Record]], Reader | None],
        lines: Mapping[int, str],
    ) -> None:
        self.reader_by_titles = reader_by_titles
        self.reader_by_rows = reader_by_rows
        self.lines = lines
        self.current: Table[Reader] | None = None
        self.previous_line = ""  # may be the upper line of a header
        self.has_gap = False  # whether a blank line or a label has come since the last row

    def take_header(self, line: str, line_number: int) -> bool:
        """Start a new table if this line is a header that some reader knows. Return whether it was."""
        if RULE.fullmatch(line):
            if not line.strip():
                self.has_gap = True
            return False
        line_above, self.previous_line = self.previous_line, line
        line_below = self.lines.get(line_number + 1, "")
        is_underlined = bool(UNDERLINE.match(line_below))
        if self._is_damaged_row(line, line_below, is_underlined) or holds_only_changes(line):
            return False
        for separator in SEPARATORS:
            if separator not in line:
                continue
            cells = split_cells(line, separator)
            if _holds_results(line, cells, is_underlined):
                return False  # however else it could be cut
            if separator != "|" and LOGGED_NUMBER.search(line):
                return False  # only pipes can set a header off from a log that runs into it
            if len(cells) > 1 and self._try_header(line, line_above, separator, line_number):
                return True
        if is_underlined and self.has_gap and "|" in line:
            self.current = None  # a table of something else
        return False

    def take_plain_row(self, line: str) -> Record | None:
        """Return a line's cells by column, if it holds a number and fits the current table."""
        cells = self._row_cells(line)
        return self._take_cells(cells) if any(map(is_number, cells)) else None

    def take_any_row(self, line: str, line_number: int) -> Record | None:
        """Return a line's cells by column, also if it has no number or was pasted without its header.

        Return None for a line that is no row. Raise Unreadable for a row of the wrong width.
        """
        cells = self._row_cells(line)
        if row := self._take_cells(cells):
            return row
        is_result = not self._is_summary(line) and not holds_only_changes(line)
        may_start_table = is_result and (self.has_gap or not cells)
        if may_start_table and self._try_without_header(line, line_number):
            return self._take_cells(self._row_cells(line))
        if self.current and cells:
            raise Unreadable(f"{len(cells)} cells under a header of {self.current.width}")
        return None

    def closes_its_rows(self, line: str) -> bool:
        """Tell whether this is a row of llama-bench's, which ends every whole row with a pipe."""
        if not self.current or not LLAMA_BENCH_HEADER_END.search(self.lines[self.current.first_line]):
            return False
        return len(split_cells(line, "|")) == self.current.width

    # Headers

    def _is_damaged_row(self, line: str, line_below: str, is_underlined: bool) -> bool:
        """Tell whether a line belongs to the current table, although it may lack numbers or cells."""
        if not self.current:
            return False
        if not is_underlined and "test" in self.current.titles and _names_one_test(self._row_cells(line)):
            return True
        table_goes_on = not self.has_gap and self._has_table_width(line_below)
        return table_goes_on and not self._has_table_width(line)

    def _has_table_width(self, line: str) -> bool:
        if not self.current or RULE.fullmatch(line):
            return False
        return len(fit_cells(line, self.current.separator, self.current.width)) == self.current.width

    def _try_header(self, line: str, line_above: str, separator: str, line_number: int) -> bool:
        """Start a table whose header is this line, alone or together with the line above."""
        cells = split_cells(line, separator)
        rows = self._rows_from(line_number + 1, separator)
        first_row = rows[0] if rows else []
        if separator != "|" and len(cells) < 4 and not first_row:
            return False  # a phrase with a comma
        if separator == "  " and len(first_row) == len(cells) + 1 and line.startswith(" "):
            cells = ["", *cells]  # the first column has no title
        elif separator == "|":  # a log may run into the header; the line below has the true width
            line_below = self.lines.get(line_number + 1, "")
            is_rule = "|" in line_below and RULE.fullmatch(line_below)
            width = len(split_cells(line_below, "|") if is_rule else first_row or cells)
            if width < len(cells):
                cells = fit_cells(line, "|", width)

        joined = join_header_lines(split_cells(line_above, separator), cells)
        stands_alone = len(set(cells)) == len(cells) and all(cells[1:])
        candidates = [cells, joined] if stands_alone else [joined, cells]
        return any(self._try_titles(titles, rows, separator, line_number) for titles in candidates if titles)

    def _try_without_header(self, line: str, line_number: int) -> bool:
        """Start a table at this row, if its cells show what its header was."""
        for separator in HEADERLESS_SEPARATORS:
            if separator in line and (titles := guess_titles(with_points(split_cells(line, separator)))):
                rows = self._rows_from(line_number, separator)
                return self._try_titles(titles, rows, separator, line_number)
        return False

    def _try_titles(self, written: list[str], rows: list[list[str]], separator: str, first_line: int) -> bool:
        """Start a table with these titles and first rows, if a reader knows it."""
        titles = name_columns(tuple(written))
        reader = self.reader_by_titles(titles)
        if reader is None:
            whole_rows = [cells for cells in rows if len(cells) == len(written)]
            titles = name_columns(tuple(with_test_title(written, whole_rows)))
            named_rows = [dict(zip(titles, cells, strict=True)) for cells in whole_rows]
            reader = self.reader_by_rows(titles, named_rows)
        if reader is None:
            return False
        self.current = Table(reader, separator, titles, first_line, table_decimal_mark(rows))
        self.has_gap = False
        return True

    def _rows_from(self, first_line: int, separator: str) -> list[list[str]]:
        """Return the cells of the lines from this one on, for as long as they hold numbers or a test."""
        rows = []
        for line_number in range(first_line, first_line + MAX_LINES_AHEAD - 1):
            line = self.lines.get(line_number, "")
            if RULE.fullmatch(line):
                continue
            cells = split_cells(line, separator)
            lacks_its_number = _names_one_test(cells) and not TYPED_CHANGE.search(line)
            if len(cells) < 2 or not (any(map(is_number, cells)) or lacks_its_number):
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

    def _looks_like_row(self, line: str, cells: list[str], table: Table[Reader]) -> bool:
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

    def _take_cells(self, cells: list[str]) -> Record | None:
        """Accept cells as the current table's next row, if they are as many as its columns."""
        if not self.current or len(cells) != self.current.width:
            return None
        self.has_gap = False
        self.previous_line = ""
        return dict(zip(self.current.titles, with_points(cells, self.current.decimal_mark), strict=True))

    def _is_summary(self, line: str) -> bool:
        """Tell whether this is a row such as `Total`, and not a saved row from a file of that name."""
        is_saved = self.current is not None and "source" in self.current.titles
        return not is_saved and bool(SUMMARY_ROW.match(line))


def _holds_results(line: str, cells: list[str], is_underlined: bool) -> bool:
    """Tell whether a line has numbers that rule it out as a header."""
    numbers = [cell for cell in cells if is_number(cell)]
    if is_underlined:  # a title may then be a whole number, such as 4090
        numbers = [cell for cell in numbers if "." in cell]
    return bool(numbers or RESULT.search(line))


def _names_one_test(cells: list[str]) -> bool:
    return sum(bool(TEST.fullmatch(cell)) for cell in cells) == 1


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
