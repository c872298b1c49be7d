"""Walk through one file, which may hold several tables and logs, and collect its measurements."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType

from bs4.dammit import UnicodeDammit

from benchdata.errors import InputError
from benchdata.formats import backend_ops, batched_bench, listed, llama_bench, result_tables, saved, timings
from benchdata.formats.banners import Banners
from benchdata.formats.result_tables import FAILURE, ResultTable
from benchdata.problems import Kind, Problem
from benchdata.table import Record
from benchdata.text import sql
from benchdata.text.captions import Caption, CaptionFinder, Given
from benchdata.text.cells import holds_only_changes, unwrap_label_row
from benchdata.text.headings import LABEL_COMMIT, Outline, plain_words, settle_labels
from benchdata.text.json_objects import MAX_DEPTH, Piece, TooDeep
from benchdata.text.lines import split_pieces
from benchdata.text.numbers import Unreadable, is_measured
from benchdata.text.side_words import parse_label
from benchdata.text.spellings import name_columns
from benchdata.text.tables import TableFinder

# The readers of fixed formats, in the order in which they are asked. `__init__.py` says how to add one.
FORMATS: list[ModuleType] = [saved, llama_bench, timings, backend_ops]

ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # for a text without a byte order mark, in this order
MAX_LINE_LENGTH = 4000  # no tool prints a longer result, except as JSON
# What is left of a damaged SQL row or JSON object, such as `"n_gen": 128,`. Its commas make no table.
BROKEN_OBJECT = re.compile(r'^INSERT INTO|\{"|^\s*+"\w++" *+:')
LOOKS_LIKE_RESULT = re.compile(
    r"\d ?± ?\d|\| *+(pp|tg) ?\d"  # `74.95 ± 0.12` or `| tg128`
    r"|\d runs ++-|\d us/run"  # `8190 runs - 122.41 us/run`
    r"|eval time *+=|Generation: *+\d"  # `eval time = 12.00 ms` or `Generation: 50.0 t/s`
    r'|INSERT INTO|^\{"(build_commit|n_kv_max)"'  # how the tools start a row of SQL or JSONL
    r'|"(?i:avg_ts|value|test|time_us|speed_pp|(prompt|predicted)_per_second)" *+:'  # `"avg_ts": 52.3`
)
CRASH = re.compile(r"^(?:CUDA|ROCm|HIP) error: |\(core dumped\)|^Segmentation fault|^Killed$")

Scanned = tuple[list[Record], list[Problem]]


@dataclass(frozen=True)
class FormatReader:
    """Reads rows with these titles by one of the `FORMATS`."""

    module: ModuleType
    titles: dict[str, str]

    def measure(self, row: Record) -> list[Record]:
        return list(self.module.measure(row, self.titles))


Reader = FormatReader | ResultTable


def scan_bytes(data: bytes, source: str, given: Given) -> Scanned:
    """Return the measurements and problems of a file's contents: text in any encoding, or SQLite."""
    if not data:
        return [], []
    try:
        if data.startswith(sql.SQLITE_MAGIC):
            return Scanner(enumerate(sql.stored_rows(data), 1), source, given).scan()
        text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup
        return scan_text(str(text), source, given)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the database {source}: {error}.") from None
    except TooDeep as error:
        place = f"{source}:{error.line_number}"
        raise InputError(f"{place}: brackets are nested more than {MAX_DEPTH} deep.") from None


def scan_text(text: str, source: str, given: Given) -> Scanned:
    """Return the measurements in a text, and a problem for each result that could not be read."""
    unfinished_line = None if text.endswith(("\n", "\r")) else text.count("\n") + 1
    return Scanner(split_pieces(text), source, given, unfinished_line).scan()


class Scanner:
    """Reads one file from top to bottom, and remembers what earlier lines say about later results.

    - pieces: the file's lines and objects, with their line numbers.
    - unfinished_line: the number of the last line, if the text stops before that line's end.
    """

    def __init__(
        self, pieces: Iterable[Piece], source: str, given: Given, unfinished_line: int | None = None
    ) -> None:
        self.pieces = list(pieces)
        self.source = source
        self.given = given
        self.unfinished_line = unfinished_line
        self.records: list[Record] = []
        self.problems: list[Problem] = []

        lines = {line_number: piece for line_number, piece in self.pieces if isinstance(piece, str)}
        last_line = next((line for line in reversed(lines.values()) if line.strip("` ")), "")
        self.outline = Outline()
        self.banners = Banners()
        self.captions = CaptionFinder(given, last_line[:MAX_LINE_LENGTH])
        self.tables = TableFinder[Reader](_format_reader, self._result_table, lines)

        self.table_records: list[Record] = []  # those of the latest table
        self.table_settings: Record = {}  # from batched-bench's banner above that table
        self.open_case = ""  # an operation whose time a log line has pushed to a later line
        self.prompt_tokens: float | None = None  # of the timing block that is being read
        self.in_table_summary = False
        self.numbers_in_prose: dict[int, list[str]] = {}  # by line number

    def scan(self) -> Scanned:
        """Return the file's measurements and problems."""
        for line_number, piece in self.pieces:
            try:
                if isinstance(piece, str):
                    records = self._read_line(unwrap_label_row(piece), line_number)
                else:
                    records = self._read_json(piece)
            except Unreadable as error:
                self._report(Kind.NOT_READ, str(error), line_number)
            else:
                self._keep(records, line_number)
        self._end_table()
        self._report_results_in_prose()
        self._drop_sides_that_stand_below()
        settle_labels(self.records)
        return self.records, self.problems

    # Lines and objects

    def _read_line(self, line: str, line_number: int) -> list[Record]:
        with suppress(Unreadable):  # a line that reads as a row is one, whatever its cells spell
            if row := self.tables.take_plain_row(line):
                return self._read_row(row, line, line_number)
        is_text = len(line) <= MAX_LINE_LENGTH and not BROKEN_OBJECT.search(line)
        if is_text and (records := self._read_known_line(line, line_number)) is not None:
            return records
        if LOOKS_LIKE_RESULT.search(line) and not holds_only_changes(line):
            raise Unreadable("it looks like a result, but is incomplete or has no header above it")
        if CRASH.search(line):
            return [{FAILURE: line[:60], "side": self.outline.take_result().get("side")}]
        if is_text:
            self._note_prose(line, line_number)
        return []

    def _read_known_line(self, line: str, line_number: int) -> list[Record] | None:
        """Read a tool's line, a banner, a list item, a header or a row.

        Return an empty list for such a line without results, and None for any other line.
        """
        if records := _measure_line(backend_ops.with_case(line, self.open_case)):
            self.open_case = ""
            side = _side_in_front(line)
            records = [record | side for record in records if not self._take_table_summary(record)]
            return self._add_context(records)
        if case := backend_ops.case_without_time(line):
            self.open_case = case
            return None if LOOKS_LIKE_RESULT.search(line) else []

        is_banner = self.banners.take(line, self.table_records)
        if is_banner and not line.rstrip().endswith("|"):  # or else it ran into a table
            return []
        if records := listed.measure_item(line, self.captions.current()):
            return self._add_context(records)

        if self.tables.take_header(line, line_number):
            self._end_table()
            self.table_settings = self.banners.pop_table_settings()
            return []
        table_above = self.tables.current
        row = self.tables.take_any_row(line, line_number)
        if row is None:
            return None
        if self.tables.current is not table_above:  # the row came without a header
            self._end_table()
        return self._read_row(row, line, line_number)

    def _read_row(self, row: Record, line: str, line_number: int) -> list[Record]:
        is_unclosed = line[0] in '|"' and line.rstrip()[-1] != line[0]
        if is_unclosed and (line_number == self.unfinished_line or self.tables.closes_its_rows(line)):
            raise Unreadable("the row is cut short")  # its last number may have lost digits
        table = self.tables.current
        assert table
        self.captions.has_results = True
        if _is_saved(table.reader):
            return table.reader.measure(row)
        if isinstance(table.reader, ResultTable):
            row = table.fill_blanks(row, table.reader.setting_names, line_number)
            records = [record | {"info_table": table.first_line} for record in table.reader.measure(row)]
        else:
            records = table.reader.measure(row)
        records = self._add_context([record | self.table_settings for record in records])
        self.table_records += records
        return records

    def _read_json(self, value: object) -> list[Record]:
        """Read an object that a reader knows, or those inside it, such as a reply's `timings`."""
        if isinstance(value, list):
            return [record for item in value for record in self._read_json(item)]
        if not isinstance(value, dict):
            return []
        if reader := _object_reader(tuple(value), self.given):
            records = reader.measure(dict(zip(reader.titles, value.values(), strict=True)))
            return records if _is_saved(reader) else self._add_context(records)
        message = str(value.get("msg", ""))[:MAX_LINE_LENGTH]  # the old server logged in JSON
        return self._add_context(timings.measure_line(message)) + self._read_json(list(value.values()))

    def _note_prose(self, line: str, line_number: int) -> None:
        """Note a line without results, which may be a label or a caption."""
        if self.outline.take(line):
            self.tables.has_gap = True
        words = plain_words(line)
        if re.search(r"\w", words) and not line.lstrip().startswith(("```", "~~~", "|")):
            self.captions.take(words)
        if numbers := listed.reported_numbers(line):
            self.numbers_in_prose[line_number] = numbers

    # What the lines above say

    def _result_table(self, titles: dict[str, str], rows: list[Record]) -> ResultTable | None:
        return result_tables.recognise(titles, rows, self.captions.current())

    def _add_context(self, records: list[Record]) -> list[Record]:
        """Add what the labels and banners above the records say, unless they say it themselves."""
        for record in records:
            self.captions.has_results = True
            context = self.outline.take_result() | self.banners.take_result(record)
            if "heading" in record and "heading" in context:
                record["heading"] = f"{context['heading']}, {record['heading']}"
            if record.get("side") and "side" in context:  # the side above is then only a remark
                context.pop(LABEL_COMMIT, None)
            record |= {name: value for name, value in context.items() if record.get(name) is None}
            if record["tool"] == "timings":
                if record["phase"] == "prompt":
                    self.prompt_tokens = record.get("info_tokens")
                record["info_prompt_tokens"] = self.prompt_tokens
        return records

    def _take_table_summary(self, record: Record) -> bool:
        """End the table at a timing block, and tell whether that block is batched-bench's summary of it.

        That block books generation as prompt, so its rates mean nothing.
        """
        if record["phase"] == "prompt":
            table_tokens = batched_bench.prompt_tokens(self.table_records)
            self.in_table_summary = 0 < table_tokens <= record.get("info_tokens", 0)
            self._end_table()
        return self.in_table_summary and record["tool"] == "timings"

    def _end_table(self) -> None:
        batched_bench.note_shared_prompt(self.table_records)
        self.table_records = []
        self.table_settings = {}

    # Measurements and problems

    def _keep(self, records: list[Record], line_number: int) -> None:
        """Keep the records that hold a measurement, and report those that hold a failure."""
        for record in records:
            if FAILURE in record:
                message = f"it says {record[FAILURE]!r}"
                self._report(Kind.NOT_MEASURED, message, line_number, record.get("side"))
            elif is_measured(record["value"]):
                record.setdefault("source", self.source)
                record.setdefault("line", line_number)
                self.records.append(record)

    def _report_results_in_prose(self) -> None:
        """Report each sentence that gives a result which no table or list has."""
        message = "it seems to report a result; write that as a row of a table, or as 'tg128: 31.1 t/s'"
        for line_number, numbers in self.numbers_in_prose.items():
            if not all(listed.was_read(number, self.records) for number in numbers):
                self._report(Kind.NOT_READ, message, line_number)

    def _drop_sides_that_stand_below(self) -> None:
        """Where results come first and a side last, each side has been given to the wrong results."""
        has_side = [bool(record.get("side")) for record in self.records]
        if any(has_side) and not has_side[0] and self.outline.side_awaits_results():
            self._report(Kind.LEFT_OUT, "the labels seem to stand below their results; move them above.")
            for record in self.records:
                record["side"] = None

    def _report(
        self, kind: Kind, message: str, line_number: int | None = None, side: str | None = None
    ) -> None:
        self.problems.append(Problem(kind, message, self.source, line_number, side))


def _format_reader(titles: dict[str, str]) -> FormatReader | None:
    for module in FORMATS:
        if hasattr(module, "knows") and module.knows(titles):
            return FormatReader(module, titles)
    return None


def _measure_line(line: str) -> list[Record]:
    for module in FORMATS:
        if hasattr(module, "measure_line") and (records := module.measure_line(line)):
            return list(records)
    return []


@lru_cache(maxsize=256)  # the objects of one file have the same keys
def _object_reader(keys: tuple[str, ...], given: Given) -> Reader | None:
    titles = name_columns(keys)
    if reader := _format_reader(titles):
        return reader
    is_table_row = "speed_pp" in titles or "test" in titles
    return result_tables.recognise(titles, [], Caption(given)) if is_table_row else None


def _is_saved(reader: Reader) -> bool:
    """Tell whether the rows are ones that we saved. They are complete, so no label or banner applies."""
    return isinstance(reader, FormatReader) and reader.module is saved


def _side_in_front(line: str) -> Record:
    """Return the side of a line such as `before: ADD(...): ...`. `main:` is only how a program logs."""
    label = parse_label(line.partition(":")[0][:40])
    is_side = label.side not in (None, "main") and not label.rest
    return {"side": label.side} if is_side else {}
