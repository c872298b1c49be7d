"""Walk through one text, which may hold several tables and logs, and collect its measurements."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from labbook.measurements import NOT_READ, Record
from labbook.pastes.cells import divider
from labbook.pastes.headings import Headings
from labbook.pastes.lines import pieces
from labbook.pastes.numbers import Unreadable
from labbook.pastes.side_words import parse_label
from labbook.pastes.spellings import name_columns
from labbook.pastes.tables import Tables
from labbook.readers import backend_ops, batched_bench, llama_bench, rate_tables, saved, timings
from labbook.readers.banners import Banners

# Each has knows(titles) and measure(row, titles), for a table's row or an object.
ROW_READERS = [saved, llama_bench, backend_ops, timings, rate_tables]

LONGEST_LINE = 4000  # characters; no tool prints a longer result, except as JSON
TIMES = re.compile(r"(lower|less|smaller) is better|\blatency\b|\bin (ms|[mu]?seconds)\b", re.IGNORECASE)
BROKEN_OBJECT = re.compile(r'^INSERT INTO|\{"|^\s*+"\w++" *+:')  # its commas make no table
LOOKS_LIKE_RESULT = re.compile(
    r"\d ?± ?\d|\d runs ++-|us/run|eval time *+=|\| *+(pp|tg) ?\d|Generation: *+\d|INSERT INTO"
    r'|"(avg_ts|value|speed_pp|(prompt|predicted)_per_second)" *+:|^\{"(build_commit|n_kv_max)"'
)


def scan(text: str, source: str) -> tuple[list[Record], list[str]]:
    """The measurements in a text, and a message for each result that could not be read."""
    cut_line = None if text.endswith(("\n", "\r")) else text.count("\n") + 1
    return collect(pieces(text), source, cut_line)


def collect(
    numbered: Iterable[tuple[int, str | Record]], source: str, cut_line: int | None = None
) -> tuple[list[Record], list[str]]:
    numbered = list(numbered)
    scanner = Scanner({line: piece for line, piece in numbered if isinstance(piece, str)}, cut_line)
    records, problems = [], []
    for line, piece in numbered:
        try:
            found = scanner.take(piece, line)
        except Unreadable as error:
            problems.append(f"{source}:{line}: {NOT_READ}: {error}")
            continue
        for record in filter(_is_measured, found):
            record.setdefault("source", source)
            record.setdefault("line", line)
            records.append(record)
    scanner.end_table()
    unlabelled_first = records and not records[0].get("side")
    if unlabelled_first and scanner.headings.waits_for_results() and any(r.get("side") for r in records):
        problems.append(f"{source}: the labels seem to stand below their results; move them above.")
        records = [record | {"side": None} for record in records]
    return records, problems


def _is_measured(record: Record) -> bool:
    return bool(1e-30 < record["value"] < 1e30)  # not zero, inf or nan


def _measure(reader: Any, row: Record, titles: dict[str, str]) -> list[Record]:
    """A row yields a measurement or a warning. Only the tools say by themselves what they did not time."""
    records: list[Record] = reader.measure(row, titles)
    if reader not in (backend_ops, timings) and not any(map(_is_measured, records)):
        raise Unreadable("the row holds no figure above zero")
    return records


@lru_cache(maxsize=256)
def _reader_for(titles: tuple[tuple[str, str], ...]) -> Any:
    return next((reader for reader in ROW_READERS if reader.knows(dict(titles))), None)


class Scanner:
    """What earlier lines say about the results below them."""

    def __init__(self, lines: dict[int, str], cut_line: int | None) -> None:
        self.cut_line = cut_line  # the last line, if the text stops before its end
        self.headings, self.banners = Headings(), Banners()
        self.tables = Tables(lambda titles: _reader_for(tuple(titles.items())) is not None, lines)
        self.table: list[Record] = []  # the rows of the latest table
        self.table_settings: Record = {}
        self.open_case = ""  # an operation whose figures a log line has pushed to a later line
        self.prompt: Record = {}  # of the timing block that is being read
        self.in_echo = False
        # Then figures without a unit may not be t/s. A caption that ends the text counts from the start.
        last = next((line for line in reversed(lines.values()) if line.strip("` ")), "")
        self.speaks_of_times = bool(TIMES.search(last[:LONGEST_LINE].lower().replace("latency", "")))

    def take(self, piece: str | Record, number: int) -> list[Record]:
        if isinstance(piece, dict):
            return self.take_object(piece)
        piece = divider(piece)
        with suppress(Unreadable):  # a line that reads as a row is one, whatever its cells spell
            if row := self.tables.next_row(piece):
                return self.take_row(row, piece, number)
        is_plain = len(piece) <= LONGEST_LINE and not BROKEN_OBJECT.search(piece)
        if is_plain and (records := self.take_line(piece, number)) is not None:
            return records
        if LOOKS_LIKE_RESULT.search(piece):
            raise Unreadable("it looks like a result, but is incomplete or has no header above it")
        if is_plain:
            self.tables.has_gap |= self.headings.take(piece)
            self.speaks_of_times |= bool(TIMES.search(piece))
        return []

    def take_object(self, found: Any) -> list[Record]:
        """An object that a reader knows, or those inside it, such as a reply's `timings`."""
        if not isinstance(found, dict):
            return [r for part in found for r in self.take_object(part)] if isinstance(found, list) else []
        titles = name_columns(tuple(found))
        reader = _reader_for(tuple(titles.items()))
        if reader and (reader is not rate_tables or "speed_pp" in titles or "test" in titles):
            records = _measure(reader, dict(zip(titles, found.values(), strict=True)), titles)
            return records if reader is saved else self.placed(records)
        logged = timings.measure_line(str(found.get("msg", ""))[:LONGEST_LINE])  # the old server's log
        return self.placed(logged) + self.take_object(list(found.values()))

    def take_line(self, line: str, number: int) -> list[Record] | None:
        """The results in a line; None where it is nothing that we know."""
        if records := timings.measure_line(line) or backend_ops.measure_line(line, self.open_case):
            self.open_case, lead = "", parse_label(line.partition(":")[0][:40])
            own_side = {"side": lead.side} if lead.side not in (None, "main") and not lead.rest else {}
            return self.placed([record | own_side for record in records if not self.echoes_table(record)])
        if case := backend_ops.case_without_figures(line):
            self.open_case = case
            return None if LOOKS_LIKE_RESULT.search(line) else []
        if self.banners.take(line, self.table) and not line.rstrip().endswith("|"):  # or it ran into a table
            return []
        if self.tables.take_header(line, number):
            self.end_table()
            self.table_settings, self.banners.next_settings = self.banners.next_settings, {}
            if self.tables.current and _reader_for(tuple(self.tables.current.titles.items())) is rate_tables:
                rate_tables.check_titles(self.tables.current.titles)
            return []
        table = self.tables.current
        if (row := self.tables.row(line, number)) is None:
            return None
        if self.tables.current is not table:
            self.end_table()
        return self.take_row(row, line, number)

    def take_row(self, row: Record, line: str, number: int) -> list[Record]:
        is_unclosed = line[0] in '|"' and line.rstrip()[-1] != line[0]
        if is_unclosed and (number == self.cut_line or self.tables.is_cut_short(line)):
            raise Unreadable("the row is cut short")
        table = self.tables.current
        assert table
        reader = _reader_for(tuple(table.titles.items()))
        if reader is rate_tables:
            row = table.as_above(row, rate_tables.settings(table.titles), number)
        records = _measure(reader, row, table.titles)
        if reader is saved:
            return records
        if reader is rate_tables and self.speaks_of_times and rate_tables.assumes_unit(table.titles):
            raise Unreadable("the text speaks of times, and no column says t/s")
        place = {"info_table": table.line} if reader is rate_tables else {}
        records = self.placed([record | self.table_settings | place for record in records])
        self.table += records
        return records

    def placed(self, records: list[Record]) -> list[Record]:
        """The records with what the labels and banners above them say, unless they say it themselves."""
        for record in records:
            above = self.headings.settings() | self.banners.settings(record)
            if "heading" in record and "heading" in above:
                record["heading"] = f"{above['heading']}, {record['heading']}"
            if record.get("side") and "side" in above:  # its own side: the one above is only a remark
                above.pop("info_label_commit", None)
            record |= {name: value for name, value in above.items() if record.get(name) is None}
            if record["tool"] == "timings":
                self.prompt = record if record["phase"] == "prompt" else self.prompt
                record["info_prompt_tokens"] = self.prompt.get("info_tokens")
        return records

    def echoes_table(self, record: Record) -> bool:
        """Whether this is the timing block with which batched-bench sums up its table.

        That block books generation as prompt, so its rates mean nothing.
        """
        if record["phase"] == "prompt":
            self.in_echo = 0 < batched_bench.prompt_tokens(self.table) <= record.get("info_tokens", 0)
            self.end_table()
        return self.in_echo and record["tool"] == "timings"

    def end_table(self) -> None:
        batched_bench.note_shared_prompt(self.table)
        self.table, self.table_settings = [], {}
