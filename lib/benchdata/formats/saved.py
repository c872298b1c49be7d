"""Measurements that `labbook read` wrote as CSV or JSON."""

import re
from typing import Any

from benchdata.problems import PROBLEMS
from benchdata.table import COLUMNS, COMMIT, PHASES, ROUND, STATED_BASELINE, Record
from benchdata.text.numbers import Unreadable, count, number, positive
from benchdata.text.spellings import setting_value

# These stay text, also where they look like numbers.
TEXT_COLUMNS = {
    "source",
    "tool",
    "unit",
    "side",
    "name",
    "model",
    "heading",
    "info_heading",
    COMMIT,
    STATED_BASELINE,
    PROBLEMS,
}
# The file and the time of a run's launch: `run/before/01.txt 2026-01-02T03:04:05+00:00`
FROM_A_RUN = re.compile(r"(before|after)[/\\]\d+\.(txt|log) \S+\+00:00$")


def knows_fields(titles: dict[str, str]) -> bool:
    """Tell whether a table or an object with these columns is one that we saved."""
    return {"tool", "phase", "value", "unit"} <= set(titles)


def measure_fields(row: Record, titles: dict[str, str]) -> list[Record]:
    """Return the saved row, which keeps the file and line that it first came from."""
    cells = {_name(name, titles): _restore(name, cell) for name, cell in row.items() if name.strip()}
    record = {name: cell for name, cell in cells.items() if cell is not None}
    record["phase"] = str(record.get("phase")).lower()
    if record["phase"] not in PHASES or not {"tool", "unit"} <= set(record):
        raise Unreadable(f"a saved row needs a tool, a unit and a phase ({', '.join(PHASES)})")
    record["value"] = positive(record.get("value", ""))
    for name, convert in [("stddev", number), ("line", count), ("repetitions", count)]:
        if name in record:
            record[name] = convert(record[name])
    if "samples" in record:
        record["samples"] = tuple(map(number, re.findall(r"[^\s,()\[\]]+", str(record["samples"]))))
    if "launch" in record and FROM_A_RUN.search(f"{record.get('source')} {record.get('info_test_time')}"):
        record.setdefault(ROUND, record["launch"])  # the first release did not save it
    return [record]


def _name(name: str, titles: dict[str, str]) -> str:
    """Keep a setting's saved name: an operation's `b` must not become batched-bench's `B`."""
    return titles[name] if titles["tool"] == "tool" and name not in COLUMNS else name


def _restore(name: str, cell: Any) -> Any:
    """Undo the apostrophe that keeps a spreadsheet from running text as a formula."""
    cell = re.sub(r"^'(?=['=+\-@])", "", cell) if isinstance(cell, str) else cell
    return str(cell) if cell not in ("", None) and name in TEXT_COLUMNS else setting_value(cell)
