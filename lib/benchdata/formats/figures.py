"""What all readers share: a result's figure, or the fault that stands in its place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from benchdata.problems import Kind, Problem
from benchdata.table import LAST_DIGIT, TESTS_OF, USUAL_LAST_DIGIT, Record, is_setting
from benchdata.text.numbers import EMPTY, FAILED, Unreadable, is_measured, read_number_cell

FAULT = "The fault"  # a record's kind of problem and its message; no column can have this name

Found = tuple[int, Record]  # a measurement or a fault, with the number of the line on which it stands


@dataclass(frozen=True)
class TableReader:
    """Reads the rows of one table.

    - measure: returns the records in a row.
    - setting_names: the columns in which people may leave a cell blank, or name a side.
    - is_for_programs: whether it is a CSV of fields, whose rows do not belong together as a table's do.
    """

    measure: Callable[[Record], list[Record]]
    setting_names: Sequence[str] = ()
    is_for_programs: bool = False


def fault(kind: Kind, message: str) -> Record:
    """Return a record that becomes a problem. Settings that are added to it say which row it concerns."""
    return {FAULT: (kind, message)}


def as_problem(record: Record, source: str, line_number: int) -> Problem:
    kind, message = record[FAULT]
    names = [name for name in record if is_setting(name) or name in ("tool", "phase", TESTS_OF)]
    row = {name: record[name] for name in names if name != FAULT} if "tool" in record else {}
    if kind is Kind.NOTE:  # one is enough for a table
        line_number = record.get("info_table", line_number)
    return Problem(kind, message, source, line_number, record.get("side"), row)


def found_at(line_number: int, read: Callable[..., list[Record]], *arguments: Any) -> list[Found]:
    """Call a reader, and place its records on a line. If it cannot read them, place a fault there."""
    try:
        records = read(*arguments)
    except Unreadable as error:
        records = [fault(Kind.NOT_READ, str(error))]
    return [(line_number, record) for record in records]


def is_note(record: Record) -> bool:
    return FAULT in record and record[FAULT][0] is Kind.NOTE


def is_measurement(record: Record) -> bool:
    return FAULT not in record and is_measured(record.get("value", math.nan))


def read_figure(cell: str) -> Record:
    """Return a cell's value and spread, and its unit if it has one. A gap gives nothing, and OOM a fault."""
    if EMPTY.fullmatch(cell):
        return {}
    if FAILED.fullmatch(cell):
        return fault(Kind.NOT_MEASURED, f"it says {cell!r}")
    try:
        number = read_number_cell(cell)
    except Unreadable as error:
        return fault(Kind.NOT_READ, str(error))
    # A single repetition prints `± 0.00`: its spread is unknown, not zero.
    figure: Record = {"value": number.value, "stddev": number.deviation or None}
    if number.deviation == 0:
        figure["info_printed_stddev"] = 0
    if number.last_digit != USUAL_LAST_DIGIT:
        figure[LAST_DIGIT] = number.last_digit
    if number.unit:
        figure["unit"] = number.unit
    return figure


def read_figure_in(unit: str, cell: Any) -> Record:
    """Read a cell of a tool's column, which has one unit."""
    figure = {"unit": unit} | read_figure(str(cell))
    if figure["unit"] != unit:
        return fault(Kind.NOT_READ, f"the cell says {figure['unit']}, but its column says {unit}")
    return figure


def reporting_empty_row(records: list[Record]) -> list[Record]:
    """Return a row's records. A gap may stand beside a figure, but a row of gaps was not measured."""
    if any(FAULT in record or is_measurement(record) for record in records):
        return records
    return [record | fault(Kind.NOT_MEASURED, "the row holds no number above zero") for record in records]
