"""The lines that tools print, outside of tables. They are never taken for a table, a label or a sentence."""

import re
from collections.abc import Mapping
from types import ModuleType

from benchdata.formats import backend_ops, banners, logs, perplexity, timings
from benchdata.formats.figures import Found, found_at
from benchdata.table import Record
from benchdata.text.headings import side_in_front
from benchdata.text.lines import MAX_LINE_LENGTH

TOOLS: list[ModuleType] = [logs, timings, backend_ops, perplexity]

# What shows that a signature behind it is only the text of a cell. `12:00:00,123 ` is a logger's time.
CELL_BORDER = re.compile(r'^\s*+\||[;"]|\S\t|,(?!\d{3} )')
# A log line that lacks its line break runs into whatever is printed next.
END_OF_ROW = re.compile(r'(?:t/s|\d\.\d++) *+[|"]$')


def is_tools_line(line: str) -> bool:
    """Tell whether a line has a tool's signature, and no row of a table."""
    start = line[:MAX_LINE_LENGTH]
    for module in (*TOOLS, banners):
        signature = module.SIGNATURE.search(start)
        if signature and not CELL_BORDER.search(start, 0, signature.start()):
            return not _runs_into_row(line.rstrip())
    return False


def read_lines(lines: Mapping[int, str]) -> list[Found]:
    """Return the results in these lines, which are given by their numbers and in order."""
    found = []
    for line_number, line in backend_ops.with_cases_rejoined(lines).items():
        if len(line) <= MAX_LINE_LENGTH:
            found += found_at(line_number, _measure_line, line)
    return found


def _runs_into_row(line: str) -> bool:
    if line.endswith(("|", '"')) and END_OF_ROW.search(line[-40:]):
        return True
    return '"avg_ts"' in line or '"speed_pp"' in line or "INSERT INTO" in line


def _measure_line(line: str) -> list[Record]:
    for module in TOOLS:
        if records := module.measure_line(line):
            side = side_in_front(line)
            return [record | {"side": side} for record in records] if side else list(records)
    return []
