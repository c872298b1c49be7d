"""Tables of results: llama-bench's, batched-bench's, sweep-bench's, and those that people make."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from benchdata.formats import backend_ops, batched_bench
from benchdata.table import INFO, LAST_DIGIT, STATED_BASELINE, USUAL_LAST_DIGIT, Record
from benchdata.text.captions import Caption
from benchdata.text.headings import SIDE_FROM_CELL
from benchdata.text.numbers import (
    ARROW,
    NumberCell,
    Unreadable,
    count,
    first_number,
    is_measured,
    read_number_cell,
    starts_with_number,
    typed_direction,
    written_unit,
)
from benchdata.text.result_columns import Column, is_ratio, is_statistic, result_columns
from benchdata.text.side_words import Direction, direction, names_side, parse_label
from benchdata.text.spellings import as_settings, setting_value
from benchdata.text.workloads import (
    OTHER_MEASURE,
    TEST,
    phase_of_time,
    split_time_name,
    split_unit,
    split_work,
)
from benchdata.units import is_time, unit_name

FAILURE = "failure"  # in a record without a value: what its cell says instead, such as OOM
MAX_SIDE_CELL_LENGTH = 200
UNIT_COLUMNS = ("unit", "units", "metric", "measure")
IN_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]{1,60})[)\]]")  # ` (PR)` or ` [master]`
QUOTIENT_IN_BRACKETS = re.compile(r"[(\[]\w+/\w+[)\]]")  # `(J/token)`
OPERATION = re.compile(r"[A-Z][A-Z0-9_]+\(\w+=.*\)")  # `SOFT_MAX(type=f32,ne=[4096,1,1,1])`
EMPTY = re.compile(r"\W*|x|n/?a|skip\D*", re.IGNORECASE)  # `-`, `n/a` or `skipped`
# `OOM`, `out of VRAM`, `crashed` or `timeout`
FAILED = re.compile(
    r"\W*(?:(?:cuda )?oom|out of v?(?:memory|ram)|fail|crash|error|segfault|time ?out)\D*", re.I
)
SHARE = re.compile(r"[-+~≈]?[\d.,]+(?: ?± ?[\d.,]+)? ?[%x×](?!\w).*")  # `87.5 %` or `1.3x`
SHARE_NAME = re.compile(r"\b(?:share|hits?|accept(?:ance|ed)?|utili[sz]ation)\b", re.IGNORECASE)
# `t/s master` or `GFLOPS my-branch`
COMPARE_SCRIPT_TITLE = re.compile(r"(?:t/s|[kMGT]?FLOPS|Bandwidth \(GB/s\)) \S+")


@dataclass(frozen=True)
class ResultTable:
    """Reads the rows of one table. `titles` has all of its columns, and `columns` those with results."""

    titles: dict[str, str]
    columns: dict[str, Column]
    caption: Caption

    @cached_property
    def setting_names(self) -> list[str]:
        """The columns that say what was measured."""
        others = {name: title for name, title in self.titles.items() if name not in self.columns}
        return [name for name, title in others.items() if not is_ratio(title) and not is_statistic(title)]

    def measure(self, row: Record) -> list[Record]:
        """Return a measurement for each of the row's results; none for a row of shares, memory or such."""
        if self._is_other_measure(row):
            return []
        self._check_thousands(row)
        settings = {name: row[name] for name in self.setting_names}
        row_side = _pop_side(settings)
        row_unit = _pop_unit(settings)
        shared = self._describe_row(settings, has_unit=bool(row_unit) or self._has_unit_in_cell(row))
        shared |= self._other_cells(row)
        shared |= self._stated_baseline(row)
        if row_side:
            shared[SIDE_FROM_CELL] = True

        records: list[Record] = []
        for name, column in self.columns.items():
            cell = str(row[name])
            record = self._with_column(shared, column) | {"side": column.side or row_side}
            if FAILED.fullmatch(cell):
                records.append(record | {"value": math.nan, FAILURE: cell})
            elif not self._is_gap(cell, column):
                records += self._read_cell(cell, record, self._unit_in_titles(column, row_unit), row)
        if not any(is_measured(record["value"]) or FAILURE in record for record in records):
            raise Unreadable("the row holds no number above zero")
        return records

    # Which rows and cells hold results

    def _is_other_measure(self, row: Record) -> bool:
        """Tell whether a row holds neither speeds nor times, but shares, memory or perplexity."""
        label = str(row.get("test", ""))
        columns = self.columns.values()
        if any(column.work for column in columns) or self._has_unit_in_cell(row) or TEST.search(label):
            return False
        if OTHER_MEASURE.search(label) or SHARE_NAME.search(label) or is_ratio(label):
            unit, _ = split_unit(label)
            return unit is None
        cells = [str(row[name]) for name in self.columns if not EMPTY.fullmatch(str(row[name]))]
        if cells and all(map(SHARE.fullmatch, cells)) and split_work(label)[0] is None:
            return True
        has_unit = any(column.any_unit for column in columns) or self.caption.unit()
        return "test" not in row and not has_unit and self.caption.names_other_measure()

    def _is_gap(self, cell: str, column: Column) -> bool:
        """Tell whether a cell may be passed over, which it may only beside other results."""
        if len(self.columns) == 1:
            return False
        if EMPTY.fullmatch(cell):
            return True
        is_surely_result = column.unit or column.work or column.has_side_word
        return not is_surely_result and not starts_with_number(cell)

    def _check_thousands(self, row: Record) -> None:
        """Refuse `1.050` beside `980`, where it is more likely to be 1050."""
        for name, column in self.columns.items():
            cell = str(row[name])
            if not re.fullmatch(r"[1-9]\.\d{3}", cell):
                continue
            for other_name, other in self.columns.items():
                is_comparable = (other.work, other.unit) == (column.work, column.unit)
                if is_comparable and re.fullmatch(r"\d{3,}", str(row[other_name])):
                    whole = cell.replace(".", "")
                    raise Unreadable(f"{cell} could be {whole}; leave out thousands separators")

    # What was measured

    def _describe_row(self, settings: Record, has_unit: bool) -> Record:
        """Return a row's tool and settings, with its test where it names one."""
        op_column = next((name for name, cell in settings.items() if OPERATION.fullmatch(str(cell))), None)
        if op_column or "op" in settings:
            renamed = {"op" if name == op_column else name: cell for name, cell in settings.items()}
            return backend_ops.describe(renamed)
        works = [column.work for column in self.columns.values() if column.work or not column.metric]
        columns_name_work = bool(works) and all(works)
        if columns_name_work and batched_bench.is_its_row(settings):
            return batched_bench.describe(settings)
        if columns_name_work or "test" not in settings:
            return {"tool": "llama-bench"} | as_settings(settings)
        return self._describe_test_row(settings, has_unit)

    def _describe_test_row(self, settings: Record, has_unit: bool) -> Record:
        """Describe a row by its cell `test`, such as `tg128`, `pp512 cold` or `TTFT`."""
        label = str(settings.pop("test"))
        work, rest = split_work(label)
        metric, rest = split_time_name(rest)
        is_unknown = not (work or metric or has_unit or self.caption.given.test)
        has_no_tokens = work is not None and work.get("pp") == work.get("tg") == 0
        if is_unknown or has_no_tokens:
            raise Unreadable(
                f"{label!r} is not a test such as pp512 or tg128 @ d4096; --test can say which it is"
            )
        if not has_unit and (OTHER_MEASURE.search(rest) or QUOTIENT_IN_BRACKETS.search(rest)):
            raise Unreadable(f"{label!r} is not a speed or a time")
        settings.setdefault("variant", rest.strip(" ,"))
        if metric:
            settings["metric"] = metric
        return as_settings(settings) | {"tool": "llama-bench"} | _with_depth(work or {}, settings)

    def _with_column(self, shared: Record, column: Column) -> Record:
        """Add what the column says, and the caption's test where neither row nor column names one."""
        record = dict(shared)
        if column.heading:
            record["heading"] = column.heading
        if column.metric:
            record["metric"] = column.metric
        if column.work:
            work = column.work
        elif "phase" in record:
            return record
        elif phase := phase_of_time(record.get("metric", "")):
            work = {"phase": phase}
        else:
            work = self.caption.work() or {"phase": "both"}
        return record | _with_depth(work, shared)

    def _other_cells(self, row: Record) -> Record:
        """Return the typed speedups and statistics of a row, as `info_…`."""
        names = [name for name in row if name not in self.columns and name not in self.setting_names]
        return {INFO + name: setting_value(row[name]) for name in names}

    def _stated_baseline(self, row: Record) -> Record:
        """Name the baseline in compare-llama-bench.py's table: baseline, change, and second over first."""
        names = list(self.columns)
        has_its_titles = all(COMPARE_SCRIPT_TITLE.fullmatch(self.titles[name]) for name in names)
        if len(names) != 2 or list(self.titles)[-3:] != [*names, "speedup"] or not has_its_titles:
            return {}
        left, right, speedup = (first_number(str(row[name])) for name in [*names, "speedup"])
        error_as_printed = abs(speedup * left - right)
        error_if_reversed = abs(speedup * right - left)
        if error_if_reversed + 0.01 * left < error_as_printed:
            return {}
        return {STATED_BASELINE: self.columns[names[0]].side}

    # Values and their units

    def _read_cell(self, cell: str, record: Record, unit_in_titles: str | None, row: Record) -> list[Record]:
        """Complete a record with its cell's value. A cell such as `10.0 → 12.5` holds both sides."""
        parts = ARROW.split(cell)
        sides = ["before", "after"] if len(parts) == 2 else [record["side"]] * len(parts)
        records = []
        for side, part in zip(sides, parts, strict=True):
            number = read_number_cell(part)
            unit = number.unit or written_unit(cell) or unit_in_titles or self._unstated_unit(record, row)
            if unit == "us" and record["phase"] == "op":
                unit = "us/run"
            if "metric" in record and not is_time(unit) and split_time_name(record["metric"])[0]:
                raise Unreadable(f"{record['metric']!r} is a time, and has no unit such as ms; give --unit")
            records.append(record | {"side": side, "unit": unit} | _value_fields(number))
        return records

    def _has_unit_in_cell(self, row: Record) -> bool:
        return any(written_unit(str(row[name])) for name in self.columns)

    def _unit_in_titles(self, column: Column, row_unit: str | None) -> str | None:
        """Return the unit of a cell's row or column, or else the one unit of the columns like it."""
        if row_unit and column.unit and row_unit != column.unit:
            raise Unreadable(f"the row says {row_unit}, but its column says {column.unit}")
        if row_unit or column.unit:
            return row_unit or column.unit
        if "test" in self.titles and column.unit_in_cells:  # each row may then have its own
            return None
        units = {
            other.any_unit
            for other in self.columns.values()
            if other.any_unit and (other.work, other.metric) == (column.work, column.metric)
        }
        return units.pop() if len(units) == 1 else None

    def _unstated_unit(self, record: Record, row: Record) -> str:
        """Return the caption's unit, or else t/s for a test or phase, unless something casts doubt on it."""
        if unit := self.caption.unit():
            return unit
        columns_name_work = any(column.work for column in self.columns.values())
        names_work = "test" in self.titles or "pp" in record or columns_name_work
        if record["phase"] == "op" or not names_work:
            raise Unreadable(
                "nothing says what the numbers measure; give --unit and --test, as in --unit t/s --test tg128"
            )
        if self.caption.doubts_rates():
            raise Unreadable(
                "the text speaks of times or other measures, and the table has no unit; give --unit"
            )
        if unknown := self._unknown_unit():
            raise Unreadable(f"{unknown!r} is not a unit that is known; if it is no unit, give --unit")
        if self._suggests_less_is_better(row):
            raise Unreadable("the table has no unit, and suggests that less is better; give --unit")
        return "t/s"

    def _unknown_unit(self) -> str | None:
        """Find a word in brackets that all result columns share, as in `master (J)` and `PR (J)`."""
        in_brackets = [set(IN_BRACKETS.findall(self.titles[name])) for name in self.columns]
        for word in sorted(set.intersection(*in_brackets)):
            if not re.search(r"\d", word) and not names_side(word):
                return str(word)
        return None

    def _suggests_less_is_better(self, row: Record) -> bool:
        """Look for a ↓ beside a test or title, and for a typed speedup that runs against the numbers."""
        if any("↓" in label for label in [str(row.get("test")), *self.titles.values()]):
            return True
        if len(self.columns) != 2:
            return False
        values = {}
        for name, column in self.columns.items():
            values[direction(column.side or "")] = first_number(str(row[name]))
        rise = values.get(Direction.CHANGE, math.nan) - values.get(Direction.BASELINE, math.nan)
        ratios = [name for name, title in self.titles.items() if is_ratio(title)]
        signs = [typed_direction(str(row[name]), is_factor=name.startswith("speed")) for name in ratios]
        return any(sign * rise < 0 for sign in signs)


def recognise(titles: dict[str, str], first_rows: list[Record], caption: Caption) -> ResultTable | None:
    """Return a reader for this table, if it is one of results."""
    is_announced = bool(first_rows) and caption.announces_results()
    columns = result_columns(titles, first_rows, is_announced)
    if not columns:
        return None
    has_speeds = bool(first_rows) and any(_has_speed_unit(column, titles) for column in columns.values())
    if is_announced or has_speeds or _names_tests(titles, columns) or _compares_sides(titles, columns):
        return ResultTable(titles, columns, caption)
    return None


def _has_speed_unit(column: Column, titles: dict[str, str]) -> bool:
    """Tell whether a column's unit shows results. GB/s and FLOPS may just as well describe hardware."""
    if column.quantity in ("bytes per second", "arithmetic"):
        return "op" in titles
    return column.quantity is not None


def _names_tests(titles: dict[str, str], columns: dict[str, Column]) -> bool:
    """Tell whether a table has a column of tests, or one with a title such as `tg128` or `decode t/s`."""
    if "test" in titles:
        return True
    return any(column.work and (column.unit or "pp" in column.work) for column in columns.values())


def _compares_sides(titles: dict[str, str], columns: dict[str, Column]) -> bool:
    """Tell whether a table has several result columns, of which each title tells what it holds."""
    if len(columns) < 2:
        return False
    has_row_labels = len(titles) > len(columns)
    return "op" in titles or all(
        column.unit or column.work or (has_row_labels and column.has_side_word) for column in columns.values()
    )


def _value_fields(number: NumberCell) -> Record:
    # A single repetition prints `± 0.00`: its spread is unknown, not zero.
    fields: Record = {"value": number.value, "stddev": number.deviation or None}
    if number.deviation == 0:
        fields["info_printed_stddev"] = 0
    if number.last_digit != USUAL_LAST_DIGIT:
        fields[LAST_DIGIT] = number.last_digit
    return fields


def _with_depth(work: Record, settings: Record) -> Record:
    """Take the depth from a column `depth`, where the test's name has none."""
    if settings.get("depth") and not work.get("depth"):
        return work | {"depth": count(settings["depth"])}
    return work


def _pop_unit(settings: Record) -> str | None:
    """Return the unit that a row gives itself, beside its test or in a column, and take it out."""
    for name in UNIT_COLUMNS:
        cell = str(settings.get(name, ""))
        if unit := unit_name(cell):
            del settings[name]
            return unit
        if cell and (name.startswith("unit") or OTHER_MEASURE.search(cell)):
            raise Unreadable(f"{cell!r} is not the unit of a speed or a time")
    for name in ("test", "metric", "measure"):
        unit, rest = split_unit(str(settings.get(name, "")))
        if unit:
            settings[name] = re.sub(r"[(\[] *(?:in *)?[)\]]", "", rest).strip()  # what is left of `(in ms)`
            return unit
    return None


def _pop_side(settings: Record) -> str | None:
    """Return the side that a cell names, by itself or in brackets, and take it out of that cell."""
    for name, cell in settings.items():
        if not isinstance(cell, str) or len(cell) >= MAX_SIDE_CELL_LENGTH:
            continue
        if not re.search("[A-Za-z]{2}", cell):  # a quick way past cells with numbers
            continue
        in_brackets = [(match[1], cell.replace(match[0], "")) for match in IN_BRACKETS.finditer(cell)]
        for words, left_over in [(cell, ""), *in_brackets]:
            label = parse_label(words)
            if label.side and not label.rest:
                settings[name] = left_over
                return label.side
    return None
