"""Results that people list outside of a table, as in `- tg128: 52.25 t/s`."""

import re

from benchdata.formats.result_tables import ResultTable
from benchdata.table import Record
from benchdata.text.captions import Caption
from benchdata.text.cells import is_figure
from benchdata.text.numbers import ARROW, NUMBER, with_points, written_unit
from benchdata.text.result_columns import Column
from benchdata.text.side_words import parse_label
from benchdata.text.tables import names_result
from benchdata.text.workloads import TEST, TIME_NAME, named_work
from benchdata.units import DURATIONS, TOKENS_PER_SECOND

MAX_BARE_WORDS = 4
BULLET = re.compile(r"\s*+(?:[-*•+]|\d{1,2}\.)\s++")
RATE = re.compile(rf"(?<![-+\w.,])({NUMBER})(?: ?± ?{NUMBER})? ?(?:{TOKENS_PER_SECOND})\b", re.IGNORECASE)
DURATION = "|".join(spellings for spellings, _ in DURATIONS.values())
TIME = re.compile(rf"(?<![-+\w.,])({NUMBER}) ?(?:{DURATION})\b")
CHANGE = re.compile(r"(?<![\w.])(\d+\.\d+) ?(?:[-=]>|→) ?(\d+\.\d+)(?![\w.])")  # 55.2 -> 44.1
LOG_LINE = re.compile(r" = |^\S*\w_\w\S*:|^[\d.]+ [IWED] |^main: ")


def measure_line(line: str, caption: Caption) -> list[Record]:
    """Read a line that is nothing but a test or a side, a colon, and a figure."""
    label, _, cell = BULLET.sub("", line, count=1).replace("`", "").partition(":")
    label, [cell] = label.strip(), with_points([cell.strip().removesuffix(".")])
    if not all(map(is_figure, ARROW.split(cell))) or LOG_LINE.search(line):
        return []
    if not (written_unit(cell) or TEST.search(label)):
        return []
    side = parse_label(label)
    if names_result(side.rest if side.side else label):
        row = {"test": side.rest if side.side else label, "value": cell}
    elif side.side and not side.rest:
        row = {"value": cell}
    else:
        return []
    table = ResultTable({name: name for name in row}, {"value": Column(None, None, side.side)}, caption)
    return table.measure(row)


def loose_figures(line: str) -> list[str]:
    """Find the figures of any other line that reports a result. A mere mention of some speed is none."""
    if LOG_LINE.search(line):
        return []
    names_work = named_work(line)[0] is not None
    is_listed = BULLET.match(line) or re.search(r": ?~?\d", line) or len(line.split()) <= MAX_BARE_WORDS
    has_side = parse_label(line).side is not None
    rates = RATE.findall(line) if names_work or is_listed or has_side else []
    times = TIME.findall(line) if is_listed and (names_work or TIME_NAME.search(line)) else []
    changes = [figure for pair in CHANGE.findall(line) for figure in pair] if is_listed or names_work else []
    return with_points([*rates, *times, *changes])


def repeats(figure: str, records: list[Record]) -> bool:
    """Tell whether this figure is one that was read, perhaps rounded."""
    decimals = len(figure.partition(".")[2])
    return any(f"{record['value']:.{decimals}f}" == figure.replace(",", "") for record in records)
