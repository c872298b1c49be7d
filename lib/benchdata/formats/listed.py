"""Results that people list outside of a table, as in `- tg128: 52.25 t/s`."""

import re

from benchdata.formats.result_tables import ResultTable
from benchdata.table import Record
from benchdata.text.captions import Caption
from benchdata.text.numbers import ARROW, NUMBER, is_number, with_points, written_unit
from benchdata.text.result_columns import Column
from benchdata.text.side_words import names_side, parse_label
from benchdata.text.workloads import TEST, TIME_NAME, names_result, split_work
from benchdata.units import DURATIONS, TOKENS_PER_SECOND

MAX_BARE_WORDS = 4  # so short a line counts as an item of a list, even without a bullet
BULLET = re.compile(r"\s*+(?:[-*•+]|\d{1,2}\.)\s++")  # `- ` or `1. `
# `52.25 t/s` or `52.25 ± 0.10 tokens per second`
RATE = re.compile(rf"(?<![-+\w.,])({NUMBER})(?: ?± ?{NUMBER})? ?(?:{TOKENS_PER_SECOND})\b", re.IGNORECASE)
DURATION = "|".join(spellings for spellings, _ in DURATIONS.values())
TIME = re.compile(rf"(?<![-+\w.,])({NUMBER}) ?(?:{DURATION})\b")  # `180 ms`
CHANGE = re.compile(r"(?<![\w.])(\d+\.\d+) ?(?:[-=]>|→) ?(\d+\.\d+)(?![\w.])")  # `55.2 -> 44.1`
# `n_ctx = 512`, `load_tensors:`, `0.00.123 I ` or `main: `
LOG_LINE = re.compile(r" = |^\S*\w_\w\S*:|^[\d.]+ [IWED] |^main: ")


def measure_item(line: str, caption: Caption) -> list[Record]:
    """Read a line that is nothing but a test or a side, a colon, and a number."""
    item = BULLET.sub("", line, count=1).replace("`", "")
    words, _, cell = item.partition(":")
    words = words.strip()
    [cell] = with_points([cell.strip().removesuffix(".")])
    if not all(map(is_number, ARROW.split(cell))) or LOG_LINE.search(line):
        return []
    if not written_unit(cell) and not TEST.search(words):
        return []

    label = parse_label(words)
    test = label.rest if label.side else words
    if names_result(test):
        row = {"test": test, "value": cell}
    elif label.side and not test:
        row = {"value": cell}
    else:
        return []
    titles = {name: name for name in row}
    column = Column(work=None, unit=None, side=label.side)
    return ResultTable(titles, {"value": column}, caption).measure(row)


def reported_numbers(line: str) -> list[str]:
    """Find the results that a sentence reports. A mere mention of some speed is none."""
    if LOG_LINE.search(line):
        return []
    names_work = split_work(line)[0] is not None
    is_listed = BULLET.match(line) or re.search(r": ?~?\d", line) or len(line.split()) <= MAX_BARE_WORDS
    numbers = []
    if is_listed or names_work or names_side(line):
        numbers += RATE.findall(line)
    if is_listed and (names_work or TIME_NAME.search(line)):
        numbers += TIME.findall(line)
    if is_listed or names_work:
        numbers += [number for pair in CHANGE.findall(line) for number in pair]
    return with_points(numbers)


def was_read(number: str, records: list[Record]) -> bool:
    """Tell whether this number is the value of one of the records, perhaps rounded."""
    decimals = len(number.partition(".")[2])
    return any(f"{record['value']:.{decimals}f}" == number.replace(",", "") for record in records)
