"""Results outside of a table. A list such as `- tg128: 52.25 t/s` is read, and any other is reported."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from benchdata.formats.hand_made import HandMadeTable
from benchdata.table import Record
from benchdata.text.captions import Caption
from benchdata.text.cells import holds_only_changes
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.numbers import ARROW, NUMBER, is_number, with_points, written_unit
from benchdata.text.result_columns import Column
from benchdata.text.side_words import names_side, parse_label
from benchdata.text.workloads import OTHER_MEASURE, TEST, TIME_NAME, names_result, split_work
from benchdata.units import DURATIONS, TOKENS_PER_SECOND

MAX_BARE_WORDS = 4  # so short a line counts as an item of a list, even without a bullet
BULLET = re.compile(r"\s*+(?:[-*•+]|\d{1,2}\.)\s++")  # `- ` or `1. `
# `52.25 t/s` or `52.25 ± 0.10 tokens per second`
RATE = re.compile(rf"(?<![-+\w.,])({NUMBER})(?: ?± ?{NUMBER})? ?(?:{TOKENS_PER_SECOND})\b", re.IGNORECASE)
RATE_FIELD = re.compile(
    rf"(?<![^\W_])(?:{TOKENS_PER_SECOND})\)?\"? *+[=:] *+({NUMBER})(?! ?[/*])", re.I
)  # `tok/s=52.25`
DURATION = "|".join(spellings for spellings, _ in DURATIONS.values())
TIME = re.compile(rf"(?<![-+\w.,])({NUMBER}) ?(?:{DURATION})\b")  # `180 ms`
CHANGE = re.compile(r"(?<![\w.])(\d+\.\d+) ?(?:[-=]>|→) ?(\d+\.\d+)(?![\w.])")  # `55.2 -> 44.1`
BARE_FIGURE = re.compile(r"(?<=\s)\d++\.\d++(?! ?[%x×])")
SPREAD = re.compile(r"\d ?± ?\d")
SHARE_WITH_SPREAD = re.compile(r"± *+[\d.]++ ?%")
PART_OF_OUTPUT = re.compile(
    r"\| *+(pp|tg) ?\d|\d us/run"  # `| tg128` or `122.41 us/run`
    r'|INSERT INTO|^\{"(build_commit|n_kv_max)"'  # how the tools start a row of SQL or JSONL
    r'|"(?i:avg_ts|value|test|time_us|speed_pp|(prompt|predicted)_per_second)" *+:'  # `"avg_ts": 52.3`
)
INCOMPLETE = "it looks like a result, but is incomplete or has no header above it"
IN_A_SENTENCE = "it seems to report a result; write that as a row of a table, or as 'tg128: 31.1 t/s'"


def measure_item(line: str, caption: Caption) -> list[Record]:
    """Read a line that is nothing but a test or a side, a colon, and a number."""
    item = BULLET.sub("", line, count=1).replace("`", "")
    words, _, cell = item.partition(":")
    if not re.match(r"\s*+[~≈]? ?\d", cell):
        return []
    [cell] = with_points([cell.strip().removesuffix(".")])
    if not all(map(is_number, ARROW.split(cell))) or not (written_unit(cell) or TEST.search(words)):
        return []

    words = words.strip()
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
    return HandMadeTable(titles, {"value": column}, caption).measure(row)


def unread_results(prose: Mapping[int, str], records: list[Record]) -> Iterator[tuple[int, str]]:
    """Yield the number of each line with a result that none of the records has, and a message."""

    @cache
    def values_read(decimals: int) -> set[str]:
        return {f"{record['value']:.{decimals}f}" for record in records}

    def was_read(number: str) -> bool:
        return number.replace(",", "") in values_read(len(number.partition(".")[2]))

    for line_number, line in prose.items():
        if not re.search(r'[\d"]', line):
            continue
        if _is_part_of_table(line):
            yield line_number, INCOMPLETE
        elif len(line) <= MAX_LINE_LENGTH and not all(map(was_read, _reported_numbers(line))):
            yield line_number, IN_A_SENTENCE


def _is_part_of_table(line: str) -> bool:
    is_other_measure = OTHER_MEASURE.search(line) or SHARE_WITH_SPREAD.search(line)
    has_figure = PART_OF_OUTPUT.search(line) or (SPREAD.search(line) and not is_other_measure)
    return bool(has_figure) and not holds_only_changes(line)


def _reported_numbers(line: str) -> list[str]:
    """Find the results that a sentence reports. A mere mention of some speed is none."""
    names_work = split_work(line)[0] is not None
    is_listed = BULLET.match(line) or re.search(r"[:=|\t] *~?\d", line) or len(line.split()) <= MAX_BARE_WORDS
    numbers = [number.rstrip(".,") for number in RATE_FIELD.findall(line)]
    if TEST.match(line.lstrip()) and not re.search("[a-z]{2}", TEST.sub("", line)):  # a row without a header
        numbers += BARE_FIGURE.findall(line)
    if is_listed or names_work or names_side(line):
        numbers += RATE.findall(line)
    if is_listed and (names_work or TIME_NAME.search(line)):
        numbers += TIME.findall(line)
    if names_work or (is_listed and not OTHER_MEASURE.search(line)):
        numbers += [number for pair in CHANGE.findall(line) for number in pair]
    return with_points(numbers) if numbers else []
