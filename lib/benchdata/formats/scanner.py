"""Walk through one text, which may hold several tables and logs, and collect its measurements."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from benchdata.formats import backend_ops, batched_bench, listed, llama_bench, result_tables, saved, timings
from benchdata.formats.banners import CRASH, Banners
from benchdata.formats.result_tables import FAILURE, ResultTable
from benchdata.problems import Kind, Problem
from benchdata.table import Record
from benchdata.text.captions import Caption, Captions, Given
from benchdata.text.cells import divider
from benchdata.text.headings import Headings, plain_words
from benchdata.text.lines import split_pieces
from benchdata.text.numbers import Unreadable, is_measured
from benchdata.text.side_words import parse_label
from benchdata.text.spellings import name_columns
from benchdata.text.tables import Tables

# The formats with fixed fields. Each has knows(titles) and measure(row, titles), for a row or an object.
FORMATS = [saved, llama_bench, backend_ops, timings]

MAX_LINE_LENGTH = 4000  # no tool prints a longer result, except as JSON
BROKEN_OBJECT = re.compile(r'^INSERT INTO|\{"|^\s*+"\w++" *+:')  # its commas make no table
LOOKS_LIKE_RESULT = re.compile(
    r"\d ?± ?\d|\d runs ++-|\d us/run|eval time *+=|\| *+(pp|tg) ?\d|Generation: *+\d|INSERT INTO"
    r'|"(avg_ts|value|[Tt]est|time_us|speed_pp|(prompt|predicted)_per_second)" *+:|^\{"(build_commit|n_kv_max)"'
)
Found = tuple[list[Record], list[Problem]]


@dataclass(frozen=True)
class FormatReader:
    """One of the `FORMATS`, for rows with these titles."""

    read_row: Callable[[Record, dict[str, str]], list[Record]]
    titles: dict[str, str]
    is_saved: bool  # a saved row says all about itself

    def measure(self, row: Record) -> list[Record]:
        return self.read_row(row, self.titles)


Reader = FormatReader | ResultTable


def scan(text: str, source: str, given: Given) -> Found:
    """Return the measurements in a text, and a problem for each result that could not be read."""
    cut_line = None if text.endswith(("\n", "\r")) else text.count("\n") + 1
    return collect(split_pieces(text), source, given, cut_line)


def collect(
    numbered: Iterable[tuple[int, str | Record]], source: str, given: Given, cut_line: int | None = None
) -> Found:
    """Do what `scan` does, for lines and objects that come with their numbers."""
    numbered = list(numbered)
    scanner = Scanner({line: piece for line, piece in numbered if isinstance(piece, str)}, given, cut_line)
    records, problems = [], []
    for line, piece in numbered:
        try:
            found = scanner.take(piece, line)
        except Unreadable as error:
            problems.append(Problem(Kind.NOT_READ, str(error), source, line))
            continue
        for record in found:
            if FAILURE in record:
                message = f"it says {record[FAILURE]!r}"
                problems.append(Problem(Kind.NOT_MEASURED, message, source, line, record.get("side")))
            elif is_measured(record["value"]):
                record.setdefault("source", source)
                record.setdefault("line", line)
                records.append(record)
    scanner.end_table()

    for line, figures in scanner.loose_figures.items():
        if not all(listed.repeats(figure, records) for figure in figures):
            message = "it seems to report a result; write that as a row of a table, or as 'tg128: 31.1 t/s'"
            problems.append(Problem(Kind.NOT_READ, message, source, line))
    starts_unlabelled = records and not records[0].get("side")
    if starts_unlabelled and scanner.headings.waits_for_results() and any(r.get("side") for r in records):
        message = "the labels seem to stand below their results; move them above."
        problems.append(Problem(Kind.LEFT_OUT, message, source))
        records = [record | {"side": None} for record in records]
    return records, problems


def _format_reader(titles: dict[str, str]) -> FormatReader | None:
    known = next((module for module in FORMATS if module.knows(titles)), None)
    return FormatReader(known.measure, titles, known is saved) if known else None


@lru_cache(maxsize=256)
def _object_reader(keys: tuple[str, ...], given: Given) -> Reader | None:
    titles = name_columns(keys)
    if reader := _format_reader(titles):
        return reader
    is_table_row = "speed_pp" in titles or "test" in titles
    return result_tables.recognise(titles, [], Caption(given)) if is_table_row else None


class Scanner:
    """What earlier lines say about the results below them."""

    def __init__(self, lines: dict[int, str], given: Given, cut_line: int | None) -> None:
        last_line = next((line for line in reversed(lines.values()) if line.strip("` ")), "")
        self.cut_line = cut_line  # the last line, if the text stops before its end
        self.headings, self.banners = Headings(), Banners()
        self.captions = Captions(given, last_line[:MAX_LINE_LENGTH])
        self.tables = Tables[Reader](_format_reader, self.result_table, lines)
        self.table: list[Record] = []  # the rows of the latest table
        self.table_settings: Record = {}
        self.open_case = ""  # an operation whose figures a log line has pushed to a later line
        self.prompt: Record = {}  # of the timing block that is being read
        self.in_echo = False
        self.loose_figures: dict[int, list[str]] = {}  # by line, those that stand in other text

    def result_table(self, titles: dict[str, str], rows: list[Record]) -> ResultTable | None:
        return result_tables.recognise(titles, rows, self.captions.current())

    def take(self, piece: str | Record, number: int) -> list[Record]:
        if isinstance(piece, dict):
            return self.take_object(piece)
        line = divider(piece)
        with suppress(Unreadable):  # a line that reads as a row is one, whatever its cells spell
            if row := self.tables.next_row(line):
                return self.take_row(row, line, number)
        is_plain = len(line) <= MAX_LINE_LENGTH and not BROKEN_OBJECT.search(line)
        if is_plain and (records := self.take_line(line, number)) is not None:
            return records
        if LOOKS_LIKE_RESULT.search(line):
            raise Unreadable("it looks like a result, but is incomplete or has no header above it")
        if CRASH.search(line):
            return [{FAILURE: line[:60], "side": self.headings.settings().get("side")}]
        if is_plain:
            self.take_text(line, number)
        return []

    def take_text(self, line: str, number: int) -> None:
        self.tables.has_gap |= self.headings.take(line)
        words = plain_words(line)
        if re.search(r"\w", words) and not line.lstrip().startswith(("```", "~~~", "|")):
            self.captions.take(words)
        if figures := listed.loose_figures(line):
            self.loose_figures[number] = figures

    def take_object(self, found: object) -> list[Record]:
        """Read an object that a reader knows, or those inside it, such as a reply's `timings`."""
        if isinstance(found, list):
            return [record for part in found for record in self.take_object(part)]
        if not isinstance(found, dict):
            return []
        if reader := _object_reader(tuple(found), self.captions.given):
            records = reader.measure(dict(zip(reader.titles, found.values(), strict=True)))
            return records if isinstance(reader, FormatReader) and reader.is_saved else self.placed(records)
        logged = timings.measure_line(str(found.get("msg", ""))[:MAX_LINE_LENGTH])  # the old server's log
        return self.placed(logged) + self.take_object(list(found.values()))

    def take_line(self, line: str, number: int) -> list[Record] | None:
        """Return the results in a line; None where it is nothing that we know."""
        if records := timings.measure_line(line) or backend_ops.measure_line(line, self.open_case):
            self.open_case, lead = "", parse_label(line.partition(":")[0][:40])
            own_side = {"side": lead.side} if lead.side not in (None, "main") and not lead.rest else {}
            return self.placed([record | own_side for record in records if not self.echoes_table(record)])
        if case := backend_ops.case_without_figures(line):
            self.open_case = case
            return None if LOOKS_LIKE_RESULT.search(line) else []
        if self.banners.take(line, self.table) and not line.rstrip().endswith("|"):  # or it ran into a table
            return []
        if records := listed.measure_line(line, self.captions.current()):
            return self.placed(records)
        if self.tables.take_header(line, number):
            self.end_table()
            self.table_settings, self.banners.next_settings = self.banners.next_settings, {}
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
        self.captions.has_results = True
        if isinstance(table.reader, ResultTable):
            row = table.as_above(row, table.reader.settings, number)
            records = [record | {"info_table": table.line} for record in table.reader.measure(row)]
        elif table.reader.is_saved:
            return table.reader.measure(row)
        else:
            records = table.reader.measure(row)
        records = self.placed([record | self.table_settings for record in records])
        self.table += records
        return records

    def placed(self, records: list[Record]) -> list[Record]:
        """Add what the labels and banners above the records say, unless they say it themselves."""
        self.captions.has_results |= bool(records)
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
        """Tell whether this is the timing block with which batched-bench sums up its table.

        That block books generation as prompt, so its rates mean nothing.
        """
        if record["phase"] == "prompt":
            self.in_echo = 0 < batched_bench.prompt_tokens(self.table) <= record.get("info_tokens", 0)
            self.end_table()
        return self.in_echo and record["tool"] == "timings"

    def end_table(self) -> None:
        batched_bench.note_shared_prompt(self.table)
        self.table, self.table_settings = [], {}
