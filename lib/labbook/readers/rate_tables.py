"""Tables of results: llama-bench's, batched-bench's, sweep-bench's, and those that merge two sides."""

import re

from labbook.measurements import INFO, Record
from labbook.pastes.marks import MARKED
from labbook.pastes.numbers import ARROW, FIGURE, Unreadable, count, mean_and_deviation
from labbook.pastes.result_columns import (
    TEST,
    UNIT,
    Column,
    is_ratio,
    is_statistic,
    named_work,
    result_columns,
)
from labbook.pastes.side_words import parse_label, role
from labbook.pastes.spellings import as_settings, holds_measurement, setting_value
from labbook.readers import backend_ops, batched_bench

BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]{1,60})[)\]]")
OPERATION = re.compile(r"[A-Z][A-Z0-9_]+\(\w+=.*\)")
GAP = re.compile(r"\W*|x|n/?a|(oom|fail|crash|error|skip|time ?out)\D*", re.IGNORECASE)  # not measured


def knows(titles: dict[str, str]) -> bool:
    columns = result_columns(tuple(titles.items())).values()
    if "test" in titles or any(c.work and (c.unit or "pp" in c.work) for c in columns):
        return bool(columns)
    has_room_for_test = len(titles) > len(columns)
    is_telling = [c.unit or c.work or (has_room_for_test and role(c.side or "")) for c in columns]
    return len(columns) > 1 and (all(is_telling) or "op" in titles)


def assumes_unit(titles: dict[str, str]) -> bool:
    """Whether no title says that the figures are t/s."""
    return not any(column.unit for column in result_columns(tuple(titles.items())).values())


def check_titles(titles: dict[str, str]) -> None:
    """A test whose only column is no speed, such as `pp512 (ms)`, must not vanish."""
    covered = [column.work for column in result_columns(tuple(titles.items())).values()]
    for name, title in titles.items():
        is_other_measure = TEST.search(title) and holds_measurement(name) and not is_ratio(title)
        if is_other_measure and named_work(title)[0] not in covered:
            raise Unreadable(f"the column {title!r} is not a speed")


def settings(titles: dict[str, str]) -> list[str]:
    """The columns that say what was measured."""
    columns = result_columns(tuple(titles.items()))
    return [n for n, title in titles.items() if not (n in columns or is_ratio(title) or is_statistic(title))]


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    """A measurement for each of the row's results."""
    columns = result_columns(tuple(titles.items()))
    cells = {name: row[name] for name in settings(titles)}
    asides = {INFO + n: setting_value(cell) for n, cell in row.items() if n not in columns and n not in cells}
    _check_plausible(row, columns)
    mark = _take_mark(cells)
    shared = _describe(cells, columns)
    records = []
    for name, column in columns.items():
        both = ARROW.split(cell := str(row[name]))
        is_sure = column.unit or column.work or role(column.side or "")
        if len(columns) > 1 and (GAP.fullmatch(cell) or not (is_sure or FIGURE.fullmatch(both[0]))):
            continue  # the row's other figures will lack a partner
        sides = ["before", "after"] if len(both) == 2 else [column.side or mark] * len(both)
        for side, figure in zip(sides, both, strict=True):
            record = shared | (column.work or {}) | asides | _figure(figure, column, shared) | {"side": side}
            extras = {"heading": column.heading, MARKED: bool(mark)}
            records.append(record | {key: value for key, value in extras.items() if value})
    return records


def _check_plausible(row: Record, columns: dict[str, Column]) -> None:
    """Signs that the figures do not mean what they seem to."""
    for unit in (str(row[name]) for name in ("unit", "units", "metric", "measure") if name in row):
        if holds_measurement(unit.lower()) and not UNIT.search(unit):
            raise Unreadable(f"{unit!r} is not a speed")
    for name, column in columns.items():
        if re.fullmatch(r"[1-9]\.\d{3}", cell := str(row[name])):
            rivals = (str(row[other]) for other in columns if columns[other].work == column.work)
            if any(re.fullmatch(r"\d{3,}", rival) for rival in rivals):
                raise Unreadable(f"{cell} could be {cell.replace('.', '')}; leave out thousands separators")


def _describe(cells: Record, columns: dict[str, Column]) -> Record:
    """The tool and the settings of a row."""
    case = next((name for name, cell in cells.items() if OPERATION.fullmatch(str(cell))), None)
    if case or "op" in cells:
        return backend_ops.describe({"op" if name == case else name: cell for name, cell in cells.items()})
    if all(column.work for column in columns.values()):
        if batched_bench.is_its_row(cells):
            return batched_bench.describe(cells)
        return {"tool": "llama-bench"} | as_settings(cells)
    name = next(
        (n for n in ["test", *cells] if n in cells and (n == "test" or _is_test(str(cells[n])))), None
    )
    if name is None:  # a comparison that does not say of what
        if not all(column.unit for column in columns.values()):
            raise Unreadable("the row names no test such as pp512, and no column says t/s")
        return {"tool": "llama-bench", "phase": "both"} | as_settings(cells)
    test = str(cells.pop(name))
    work, rest = named_work(UNIT.sub("", test).replace("()", ""))
    if work and holds_measurement(rest.lower()):
        raise Unreadable(f"{test!r} is not a speed")
    if work is None or work.get("pp") == work.get("tg") == 0:
        raise Unreadable(f"{test!r} is not a test such as pp512 or tg128 @ d4096")
    stated = {"depth": count(cells.pop("depth"))} if cells.get("depth") else {}
    return (
        as_settings(cells | {"variant": cells.get("variant", rest)}) | {"tool": "llama-bench"} | work | stated
    )


def _is_test(cell: str) -> bool:
    """`tg128`, or `prompt eval (t/s)`."""
    return bool(TEST.fullmatch(cell) or (UNIT.search(cell) and named_work(cell)[0]))


def _take_mark(cells: Record) -> str | None:
    """The side that a cell names, by itself or in brackets. It is taken out of the cell."""
    for name, cell in cells.items():
        if isinstance(cell, str) and len(cell) < 200 and re.search("[A-Za-z]{2}", cell):
            for words, left in [
                (cell, ""),
                *((m[1], cell.replace(m[0], "")) for m in BRACKETS.finditer(cell)),
            ]:
                label = parse_label(words)
                if label.side and not label.rest:
                    cells[name] = left
                    return label.side
    return None


def _figure(cell: str, column: Column, shared: Record) -> Record:
    """A single repetition prints `± 0.00`: its spread is unknown, not zero."""
    value, deviation, written = mean_and_deviation(cell)
    unit = column.unit or written or ("t/s" if shared.get("phase") != "op" else None)
    if unit is None or written not in (None, unit):
        raise Unreadable(f"the unit of {cell!r} is {'not stated' if unit is None else f'not {unit}'}")
    figure = {"value": value, "unit": unit, "stddev": deviation or None}
    return figure | ({"info_printed_stddev": 0} if deviation == 0 else {})
