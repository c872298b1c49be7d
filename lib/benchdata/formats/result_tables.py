"""Tables of results: llama-bench's, batched-bench's, sweep-bench's, and those that people make."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from benchdata.formats import backend_ops, batched_bench
from benchdata.table import INFO, LAST_DIGIT, STATED_BASELINE, USUAL_LAST_DIGIT, Record
from benchdata.text.captions import Caption, split_unit
from benchdata.text.marks import MARKED
from benchdata.text.numbers import (
    ARROW,
    FIGURE,
    Unreadable,
    count,
    first_number,
    is_measured,
    read_figure,
    typed_direction,
    written_unit,
)
from benchdata.text.result_columns import Column, is_ratio, is_statistic, result_columns
from benchdata.text.side_words import Direction, direction, names_side, parse_label
from benchdata.text.spellings import as_settings, setting_value
from benchdata.text.workloads import OTHER_MEASURE, TEST, named_time, named_work, phase_of_time
from benchdata.units import is_time, unit_name

FAILURE = "failure"  # in a record without a figure: what its cell says instead, such as OOM
BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]{1,60})[)\]]")
OPERATION = re.compile(r"[A-Z][A-Z0-9_]+\(\w+=.*\)")
EMPTY = re.compile(r"\W*|x|n/?a|skip\D*", re.IGNORECASE)
FAILED = re.compile(
    r"\W*(?:(?:cuda )?oom|out of v?(?:memory|ram)|fail|crash|error|segfault|time ?out)\D*", re.I
)
SHARE = re.compile(r"[-+~≈]?[\d.,]+(?: ?± ?[\d.,]+)? ?[%x×](?!\w).*")
SHARE_NAME = re.compile(r"\b(?:share|hits?|accept(?:ance|ed)?|utili[sz]ation)\b", re.IGNORECASE)
UNIT_COLUMNS = ("unit", "units", "metric", "measure")
COMPARE_SCRIPT_TITLE = re.compile(r"(?:t/s|[kMGT]?FLOPS|Bandwidth \(GB/s\)) \S+")
SAY_WHAT = "give --unit and --test, as in --unit t/s --test tg128"


@dataclass(frozen=True)
class ResultTable:
    """Reads the rows of one table."""

    titles: dict[str, str]
    columns: dict[str, Column]
    caption: Caption

    @cached_property
    def settings(self) -> list[str]:
        """The columns that say what was measured."""
        others = {name: title for name, title in self.titles.items() if name not in self.columns}
        return [name for name, title in others.items() if not is_ratio(title) and not is_statistic(title)]

    def measure(self, row: Record) -> list[Record]:
        """Return a measurement for each of the row's results; none for a row of other figures."""
        if self._is_no_speed(row):
            return []
        self._check_thousands(row)
        cells = {name: row[name] for name in self.settings}
        asides = {
            INFO + name: setting_value(cell) for name, cell in row.items() if name not in cells | self.columns
        }
        mark = _take_mark(cells)
        row_unit = _take_unit(cells)
        described = self._describe(cells, has_unit=bool(row_unit) or self._has_written_unit(row))
        described |= asides | self._stated_baseline(row)

        records: list[Record] = []
        for name, column in self.columns.items():
            cell, record = str(row[name]), self._with_work(described, column)
            record |= {"side": column.side or mark} | ({MARKED: True} if mark else {})
            if FAILED.fullmatch(cell):
                records.append(record | {"value": math.nan, FAILURE: cell})
            elif not self._is_gap(cell, column):
                records += self._read_cell(cell, record, self._unit_of(column, row_unit), row)
        if not any(is_measured(record["value"]) or FAILURE in record for record in records):
            raise Unreadable("the row holds no figure above zero")
        return records

    def _is_no_speed(self, row: Record) -> bool:
        """Shares, memory and perplexity beside the results are none of them."""
        label = str(row.get("test", ""))
        if any(column.work for column in self.columns.values()) or self._has_written_unit(row):
            return False
        if TEST.search(label):
            return False
        if OTHER_MEASURE.search(label) or SHARE_NAME.search(label) or is_ratio(label):
            return split_unit(label)[0] is None
        cells = [str(row[name]) for name in self.columns if not EMPTY.fullmatch(str(row[name]))]
        if cells and all(map(SHARE.fullmatch, cells)) and named_work(label)[0] is None:
            return True
        has_unit = any(column.any_unit for column in self.columns.values()) or self.caption.unit()
        return "test" not in row and not has_unit and self.caption.is_of_other_measure

    def _has_written_unit(self, row: Record) -> bool:
        return any(written_unit(str(row[name])) for name in self.columns)

    def _is_gap(self, cell: str, column: Column) -> bool:
        """Beside other results, a cell may be empty. So may any cell of a column that is no sure result."""
        if len(self.columns) == 1:
            return False
        is_sure = column.unit or column.work or names_side(column.side or "")
        return bool(EMPTY.fullmatch(cell)) or not (is_sure or FIGURE.fullmatch(ARROW.split(cell)[0]))

    def _check_thousands(self, row: Record) -> None:
        """Beside `980`, the figure `1.050` is more likely to be 1050."""
        for name, column in self.columns.items():
            cell = str(row[name])
            if re.fullmatch(r"[1-9]\.\d{3}", cell):
                alike = (n for n, c in self.columns.items() if (c.work, c.unit) == (column.work, column.unit))
                if any(re.fullmatch(r"\d{3,}", str(row[other])) for other in alike):
                    raise Unreadable(
                        f"{cell} could be {cell.replace('.', '')}; leave out thousands separators"
                    )

    def _describe(self, cells: Record, has_unit: bool) -> Record:
        """Return a row's tool and settings, with its test where it names one."""
        case = next((name for name, cell in cells.items() if OPERATION.fullmatch(str(cell))), None)
        if case or "op" in cells:
            return backend_ops.describe(
                {"op" if name == case else name: cell for name, cell in cells.items()}
            )
        have_work = [column.work for column in self.columns.values() if not column.metric or column.work]
        if have_work and all(have_work) and batched_bench.is_its_row(cells):
            return batched_bench.describe(cells)
        if (have_work and all(have_work)) or "test" not in cells:
            return {"tool": "llama-bench"} | as_settings(cells)

        label = str(cells.pop("test"))
        work, rest = named_work(label)
        metric, rest = named_time(rest)
        is_unnamed = work is None and not (metric or has_unit or self.caption.given.test)
        if is_unnamed or (work and work.get("pp") == work.get("tg") == 0):
            raise Unreadable(
                f"{label!r} is not a test such as pp512 or tg128 @ d4096; --test can say which it is"
            )
        if not has_unit and (OTHER_MEASURE.search(rest) or re.search(r"[(\[]\w+/\w+[)\]]", rest)):
            raise Unreadable(f"{label!r} is not a speed or a time")
        named = {"variant": cells.get("variant", rest.strip(" ,")), "metric": metric or cells.get("metric")}
        return as_settings(cells | named) | {"tool": "llama-bench"} | _with_depth(work or {}, cells)

    def _with_work(self, described: Record, column: Column) -> Record:
        """Add what the column says, and the caption's test where neither row nor column names one."""
        named = {"heading": column.heading, "metric": column.metric}
        record = described | {name: words for name, words in named.items() if words}
        if column.work:
            return record | _with_depth(column.work, described)
        if "phase" in record:
            return record
        phase = phase_of_time(record.get("metric", ""))
        work = {"phase": phase} if phase else self.caption.work() or {"phase": "both"}
        return record | _with_depth(work, described)

    def _unit_of(self, column: Column, row_unit: str | None) -> str | None:
        """Return the unit that the table's titles give a cell."""
        if row_unit and column.unit and row_unit != column.unit:
            raise Unreadable(f"the row says {row_unit}, but its column says {column.unit}")
        beside = {
            c.any_unit for c in self.columns.values() if (c.work, c.metric) == (column.work, column.metric)
        }
        beside.discard(None)
        is_uniform = len(beside) == 1 and ("test" not in self.titles or column.unit_in_cells is None)
        return row_unit or column.unit or (beside.pop() if is_uniform else None)

    def _read_cell(self, cell: str, record: Record, unit: str | None, row: Record) -> list[Record]:
        """A cell such as `10.0 → 12.5` holds both sides."""
        parts = ARROW.split(cell)
        sides = ["before", "after"] if len(parts) == 2 else [record["side"]] * len(parts)
        records = []
        for side, figure in zip(sides, map(read_figure, parts), strict=True):
            own_unit = figure.unit or written_unit(cell) or unit or self._unstated_unit(record, row)
            if own_unit == "us" and record["phase"] == "op":
                own_unit = "us/run"
            if "metric" in record and not is_time(own_unit) and named_time(record["metric"])[0]:
                raise Unreadable(f"{record['metric']!r} is a time, and has no unit such as ms; give --unit")
            # A single repetition prints `± 0.00`: its spread is unknown, not zero.
            measured = {
                "side": side,
                "value": figure.value,
                "unit": own_unit,
                "stddev": figure.deviation or None,
            }
            if figure.deviation == 0:
                measured["info_printed_stddev"] = 0
            if figure.last_digit != USUAL_LAST_DIGIT:
                measured[LAST_DIGIT] = figure.last_digit
            records.append(record | measured)
        return records

    def _unstated_unit(self, record: Record, row: Record) -> str:
        """The figures of a test or phase are t/s, unless something says or suggests otherwise."""
        if unit := self.caption.unit():
            return unit
        names_work = "test" in self.titles or "pp" in record or any(c.work for c in self.columns.values())
        if record["phase"] == "op" or not names_work:
            raise Unreadable(f"nothing says what the figures measure; {SAY_WHAT}")
        if self.caption.doubts_rates():
            raise Unreadable(
                "the text speaks of times or other measures, and the table has no unit; give --unit"
            )
        if unknown := self._unknown_unit():
            raise Unreadable(f"{unknown!r} is not a unit that is known; if it is no unit, give --unit")
        if self._suggests_less_is_better(row):
            raise Unreadable("the table has no unit, and suggests that less is better; give --unit")
        return "t/s"

    def _suggests_less_is_better(self, row: Record) -> bool:
        """Look for a ↓ beside a test or title, and for a typed speedup that runs against the figures."""
        if any("↓" in label for label in [str(row.get("test")), *self.titles.values()]):
            return True
        figures = {direction(c.side or ""): first_number(str(row[name])) for name, c in self.columns.items()}
        change = figures.get(Direction.CHANGE, math.nan) - figures.get(Direction.BASELINE, math.nan)
        ratios = [name for name, title in self.titles.items() if is_ratio(title)]
        typed = [typed_direction(str(row[name]), is_factor=name.startswith("speed")) for name in ratios]
        return len(self.columns) == 2 and any(sign * change < 0 for sign in typed)

    def _unknown_unit(self) -> str | None:
        """Find a word in brackets that all result columns share, as in `master (J)` and `PR (J)`."""
        in_brackets = [set(BRACKETS.findall(self.titles[name])) for name in self.columns]
        shared = set.intersection(*in_brackets)
        return next(
            (word for word in sorted(shared) if not re.search(r"\d", word) and not names_side(word)), None
        )

    def _stated_baseline(self, row: Record) -> Record:
        """compare-llama-bench.py prints the baseline, then the change, then the second over the first."""
        names = list(self.columns)
        has_its_titles = all(COMPARE_SCRIPT_TITLE.fullmatch(self.titles[name]) for name in names)
        if len(names) != 2 or list(self.titles)[-3:] != [*names, "speedup"] or not has_its_titles:
            return {}
        left, right, typed = (first_number(str(row[name])) for name in [*names, "speedup"])
        is_reversed = abs(typed * right - left) + 0.01 * left < abs(typed * left - right)
        return {} if is_reversed else {STATED_BASELINE: self.columns[names[0]].side}


def recognise(titles: dict[str, str], rows: list[Record], caption: Caption) -> ResultTable | None:
    """Return a reader for this table, if it is one of results. `rows` are its first."""
    columns = result_columns(titles, rows, bool(rows) and caption.announces_results)
    if not columns:
        return None
    found = columns.values()
    names_tests = "test" in titles or any(c.work and (c.unit or "pp" in c.work) for c in found)
    has_room_for_test = len(titles) > len(columns)
    all_are_telling = all(c.unit or c.work or (has_room_for_test and names_side(c.side or "")) for c in found)
    has_sides = len(columns) > 1 and (all_are_telling or "op" in titles)
    has_speeds = any(c.any_unit == "t/s" or (c.any_unit and (c.holds_times or "op" in titles)) for c in found)
    if names_tests or has_sides or (rows and (has_speeds or caption.announces_results)):
        return ResultTable(titles, columns, caption)
    return None


def _with_depth(work: Record, cells: Record) -> Record:
    """A column `depth` outweighs the depth in a test's name, which is 0 where it has none."""
    if cells.get("depth") and not work.get("depth"):
        return work | {"depth": count(cells["depth"])}
    return work


def _take_unit(cells: Record) -> str | None:
    """Return the unit that a row gives itself, beside its test or in a column, and take it out."""
    for name in UNIT_COLUMNS:
        cell = str(cells.get(name, ""))
        if unit := unit_name(cell):
            del cells[name]
            return unit
        if cell and (name.startswith("unit") or OTHER_MEASURE.search(cell)):
            raise Unreadable(f"{cell!r} is not the unit of a speed or a time")
    for name in ("test", "metric", "measure"):
        unit, rest = split_unit(str(cells.get(name, "")))
        if unit:
            cells[name] = re.sub(r"[(\[] *(?:in *)?[)\]]", "", rest).strip()
            return unit
    return None


def _take_mark(cells: Record) -> str | None:
    """Return the side that a cell names, by itself or in brackets. It is taken out of the cell."""
    for name, cell in cells.items():
        if not isinstance(cell, str) or len(cell) >= 200 or not re.search("[A-Za-z]{2}", cell):
            continue
        in_brackets = [(found[1], cell.replace(found[0], "")) for found in BRACKETS.finditer(cell)]
        for words, left_over in [(cell, ""), *in_brackets]:
            label = parse_label(words)
            if label.side and not label.rest:
                cells[name] = left_over
                return label.side
    return None
