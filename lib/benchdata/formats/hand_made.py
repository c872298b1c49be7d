"""The tables that people make. Their unit is written down, or asked for."""

import re
from dataclasses import dataclass
from functools import cached_property

from benchdata.formats import backend_ops, batched_bench
from benchdata.formats.figures import FAULT, TableReader, fault, read_figure, reporting_empty_row
from benchdata.problems import Kind
from benchdata.table import HAND_MADE, INFO, TESTS_OF, Record
from benchdata.text.captions import Caption
from benchdata.text.numbers import ARROW, EMPTY, FAILED, Unreadable, starts_with_number, written_unit
from benchdata.text.result_columns import Column, is_peak, is_ratio, result_columns
from benchdata.text.spellings import as_settings, setting_value
from benchdata.text.workloads import (
    MEMORY_UNIT,
    OTHER_MEASURE,
    QUALITY,
    TEST,
    names_other_measure,
    phase_of_time,
    split_time_name,
    split_unit,
    split_work,
    with_depth,
)
from benchdata.units import is_time, unit_name

OTHER_MEASURE_NOTE = fault(Kind.NOTE, "figures that are neither speeds nor times are not compared.")
NO_UNIT = fault(Kind.NO_UNIT, "nothing says whether these figures are speeds or times")
LABEL_COLUMNS = ("test", "metric", "measure")
UNIT_COLUMNS = ("unit", "units", "metric", "measure")
QUOTIENT_IN_BRACKETS = re.compile(r"[(\[]\w+/\w+[)\]]")  # `(J/token)`
OPERATION = re.compile(r"[A-Z][A-Z0-9_]+\(\w+=.*\)")  # `SOFT_MAX(type=f32,ne=[4096,1,1,1])`
SHARE = re.compile(r"[-+~≈]?[\d.,]+(?: ?± ?[\d.,]+)? ?[%x×](?!\w).*")  # `87.5 %` or `1.3x`
SHARE_NAME = re.compile(r"\b(?:share|hits?|accept(?:ance|ed)?|utili[sz]ation)\b", re.IGNORECASE)
AMOUNT_OF_MEMORY = re.compile(r"[~≈]?[\d.,]+ ?[kmg]i?b(?![\w/]).*", re.IGNORECASE)  # `5120 MiB`


@dataclass(frozen=True)
class HandMadeTable:
    """Reads the rows of one table. `titles` has all of its columns, and `columns` those with results."""

    titles: dict[str, str]
    columns: dict[str, Column]
    caption: Caption

    @cached_property
    def setting_names(self) -> list[str]:
        """The columns that say what was measured."""
        others = {name: title for name, title in self.titles.items() if name not in self.columns}
        return [name for name, title in others.items() if not is_ratio(title) and not is_peak(title)]

    def measure(self, row: Record) -> list[Record]:
        """Return a record for each of a row's results. A row of shares, memory or such gives a note."""
        row = {name: "" if cell is None else str(cell) for name, cell in row.items()}
        if self._is_other_measure(row):
            return [OTHER_MEASURE_NOTE]
        self._check_thousands(row)
        row_unit, settings = _split_off_unit({name: row[name] for name in self.setting_names})
        shared = self._describe_row(settings, has_unit=bool(row_unit) or self._has_unit_in_cell(row))
        shared |= {TESTS_OF: shared["tool"], "tool": HAND_MADE} | self._other_cells(row)

        records = []
        for name, column in self.columns.items():
            record = self._with_column(shared, column)
            for figure in self._read_cell(row[name], column):
                records.append(self._with_unit(record | figure, column, row_unit))
        return reporting_empty_row(records) + self._notes_on_peaks()

    # Which rows and cells hold results

    def _is_other_measure(self, row: Record) -> bool:
        """Tell whether a row holds neither speeds nor times, but shares, memory or perplexity."""
        label = " ".join(row[name] for name in row if name in LABEL_COLUMNS + UNIT_COLUMNS)
        cells = [row[name] for name in self.columns if not EMPTY.fullmatch(row[name])]
        if self._has_unit_in_cell(row) or split_unit(label)[0] or not cells:
            return False
        if all(map(AMOUNT_OF_MEMORY.fullmatch, cells)) or MEMORY_UNIT.search(label):
            return True
        if TEST.search(label):  # a share of a test may be its speed, relative to another
            return self._is_bare and self.caption.states_memory()
        if all(map(SHARE.fullmatch, cells)) and split_work(label)[0] is None:
            return True
        if not label and self._is_bare and self.setting_names:
            label = row[self.setting_names[0]]
            if self.caption.names_unit():  # a row `Memory` may then be a speed's
                return bool(QUALITY.search(label) or MEMORY_UNIT.search(label))
        if names_other_measure(label) or SHARE_NAME.search(label) or is_ratio(label):
            return True
        if any(column.work for column in self.columns.values()):
            return self._is_bare and self.caption.states_memory()
        return self._is_bare and self.caption.names_other_measure()

    @cached_property
    def _is_bare(self) -> bool:
        return not any(column.any_unit for column in self.columns.values())

    def _has_unit_in_cell(self, row: Record) -> bool:
        return any(written_unit(row[name]) for name in self.columns)

    def _check_thousands(self, row: Record) -> None:
        """Refuse `1.050` beside `980`, where it is more likely to be 1050."""
        for name, column in self.columns.items():
            cell = row[name]
            if not re.fullmatch(r"[1-9]\.\d{3}", cell):
                continue
            for other_name, other in self.columns.items():
                is_comparable = (other.work, other.unit) == (column.work, column.unit)
                if is_comparable and re.fullmatch(r"\d{3,}", row[other_name]):
                    whole = cell.replace(".", "")
                    raise Unreadable(f"{cell} could be {whole}; leave out thousands separators")

    def _notes_on_peaks(self) -> list[Record]:
        titles = [title for name, title in self.titles.items() if name not in self.columns and is_peak(title)]
        return [fault(Kind.NOTE, f"the column {title!r} is not compared.") for title in titles]

    # What was measured

    def _describe_row(self, settings: Record, has_unit: bool) -> Record:
        """Return a row's settings, its test where it names one, and the tool that has such tests."""
        op_column = next((name for name, cell in settings.items() if OPERATION.fullmatch(cell)), None)
        if op_column or "op" in settings:
            renamed = {"op" if name == op_column else name: cell for name, cell in settings.items()}
            return backend_ops.describe(renamed)
        works = [column.work for column in self.columns.values() if column.work or not column.metric]
        columns_name_work = bool(works) and all(works)
        if columns_name_work and ("B" in settings or "n_kv" in settings):
            return batched_bench.describe(settings)
        if columns_name_work or "test" not in settings:
            return {"tool": "llama-bench"} | as_settings(settings)
        return self._describe_test_row(settings, has_unit)

    def _describe_test_row(self, settings: Record, has_unit: bool) -> Record:
        """Describe a row by its cell `test`, such as `tg128`, `pp512 cold` or `TTFT`."""
        label = settings.pop("test")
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
        return as_settings(settings) | {"tool": "llama-bench"} | with_depth(work or {}, settings)

    def _with_column(self, shared: Record, column: Column) -> Record:
        """Add what the column says, and the caption's test where neither row nor column names one."""
        record = shared | {"side": column.side}
        if column.heading:
            record["heading"] = column.heading
        if column.metric:
            record["metric"] = f"{column.metric} {shared.get('metric', '')}".strip()
        if column.work:
            work = column.work
        elif "phase" in record:
            return record
        elif phase := phase_of_time(str(record.get("metric", ""))):
            work = {"phase": phase}
        else:
            work = self.caption.work() or {"phase": "both"}
        return record | with_depth(work, shared)

    def _other_cells(self, row: Record) -> Record:
        """Return the typed speedups and the peaks of a row, as `info_…`."""
        names = [name for name in row if name not in self.columns and name not in self.setting_names]
        return {INFO + name: setting_value(row[name]) for name in names}

    # Values and their units

    def _read_cell(self, cell: str, column: Column) -> list[Record]:
        """Return a cell's figure. A cell such as `10.0 → 12.5 ms` has one for each side."""
        is_surely_result = len(self.columns) == 1 or column.unit or column.work or column.has_side_word
        if not is_surely_result and not starts_with_number(cell) and not FAILED.fullmatch(cell):
            return []
        parts = ARROW.split(cell)
        if len(parts) != 2:
            return [read_figure(cell)]
        shared = {"unit": written_unit(cell)}
        return [
            shared | read_figure(part) | {"side": side}
            for side, part in zip(["before", "after"], parts, strict=True)
        ]

    def _with_unit(self, record: Record, column: Column, row_unit: str | None) -> Record:
        """Give a figure the unit of its cell, row, column or caption. If none is stated, it is a fault."""
        if FAULT in record or "value" not in record:
            return record
        names_time = bool(split_time_name(str(record.get("metric", "")))[0])
        unit = record.get("unit") or self._unit_in_titles(column, row_unit) or self.caption.unit(names_time)
        if not unit:
            return record | NO_UNIT
        if names_time and not is_time(unit):
            raise Unreadable(f"{record['metric']!r} is a time, and {unit} is no unit of one")
        return record | {"unit": "us/run" if unit == "us" and record["phase"] == "op" else unit}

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


def reader_for(titles: dict[str, str], first_rows: list[Record], caption: Caption) -> TableReader | None:
    """Return a reader if this is a table of results, or one of another measure, whose rows give a note."""
    if table := table_of(titles, first_rows, caption):
        return TableReader(table.measure, table.setting_names)
    if first_rows and _holds_other_measure(titles, first_rows, caption):
        return TableReader(lambda row: [OTHER_MEASURE_NOTE])
    return None


def table_of(titles: dict[str, str], first_rows: list[Record], caption: Caption) -> HandMadeTable | None:
    """Find the columns of results, and return None if this is no table of them."""
    is_announced = bool(first_rows) and caption.announces_results()
    columns = result_columns(titles, first_rows, is_announced)
    if not columns:
        return None
    has_speeds = bool(first_rows) and any(_has_speed_unit(column, titles) for column in columns.values())
    if is_announced or has_speeds or _names_tests(titles, columns) or _compares_sides(titles, columns):
        return HandMadeTable(titles, columns, caption)
    return None


def _holds_other_measure(titles: dict[str, str], rows: list[Record], caption: Caption) -> bool:
    """Tell whether the caption or a title names one. A ± under any other title may be a speed's."""
    names = [name for name, title in titles.items() if OTHER_MEASURE.search(title)]
    has_other_spread = any("±" in row[name] for row in rows for name in titles if name not in names)
    return caption.names_other_measure() or (bool(names) and not has_other_spread)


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


def _split_off_unit(settings: Record) -> tuple[str | None, Record]:
    """Return the unit that a row gives itself, in a column or beside its test, and the row without it."""
    for name in UNIT_COLUMNS:
        cell = settings.get(name, "")
        if unit := unit_name(cell):
            return unit, {other: value for other, value in settings.items() if other != name}
        if cell and name.startswith("unit"):
            raise Unreadable(f"{cell!r} is not the unit of a speed or a time")
    for name in LABEL_COLUMNS:
        unit, rest = split_unit(settings.get(name, ""))
        if unit:
            return unit, settings | {name: re.sub(r"[(\[] *(?:in *)?[)\]]", "", rest).strip()}  # of `(in ms)`
    return None, settings
