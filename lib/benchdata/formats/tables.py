"""Hand each table in a text to its reader: that of the tool whose header it has, or the hand-made one."""

import re
from collections.abc import Mapping
from functools import partial
from types import ModuleType

from benchdata.formats import batched_bench, compare_script, hand_made, listed, llama_bench
from benchdata.formats.figures import Found, TableReader, found_at
from benchdata.formats.objects import tool_of_fields
from benchdata.table import HAND_MADE, Record
from benchdata.text.captions import CaptionFinder, Given
from benchdata.text.headings import SIDE_FROM_CELL, split_side_from_cells
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.numbers import Unreadable
from benchdata.text.side_words import names_side
from benchdata.text.tables import TableFinder, TextTable
from benchdata.text.workloads import units_in_sentence

TOOLS: list[ModuleType] = [llama_bench, batched_bench, compare_script]

# What is left of a damaged SQL row or JSON object, such as `"n_gen": 128,`. Its commas make no table.
BROKEN_OBJECT = re.compile(r'INSERT INTO|\{"|^\s*+"\w++" *+:')


class TableScan:
    """Goes through a text's tables and lists. `found` has their results, and `prose` all other lines.

    - lines: the text by line number, without its objects and the lines of tools.
    - unfinished_line: the number of the last line, if the text stops before that line's end.
    """

    def __init__(self, lines: Mapping[int, str], given: Given, unfinished_line: int | None) -> None:
        self.found: list[Found] = []
        self.prose: dict[int, str] = {}
        self.captions = CaptionFinder(given)
        self.units_of_section: set[str] = set()  # those that a line between a table's rows names
        self.finder = TableFinder(_tools_reader, self._hand_made_reader, lines, unfinished_line)
        for line_number, line in self.finder.walk():
            if line_number - 1 not in lines:  # a tool's output stands between the caption and this line
                self.captions.forget()
            self.found += found_at(line_number, self._read_line, line, line_number)

    def _read_line(self, line: str, line_number: int) -> list[Record]:
        is_text = len(line) <= MAX_LINE_LENGTH and not BROKEN_OBJECT.search(line)
        if is_text and (items := listed.measure_item(line, self.captions.above({}))):
            self.captions.note_results({})
            return items
        row = self.finder.take(may_be_header=is_text)
        table = self.finder.current
        if table and row:
            self.captions.note_results(table.titles)
            if table.first_line == line_number:
                self.units_of_section = set()
            return self._in_unit_of_section(_measure_row(table, row, line_number))
        if table and table.first_line == line_number:
            self.units_of_section = set()
        else:
            self.prose[line_number] = line
            self.captions.take(line)
            self.units_of_section = units_in_sentence(line[:MAX_LINE_LENGTH]) or self.units_of_section
        return []

    def _in_unit_of_section(self, records: list[Record]) -> list[Record]:
        """Refuse a hand-made row that was read in another unit than its part of the table names."""
        units = {record.get("unit") for record in records if record.get("tool") == HAND_MADE}
        if units and self.units_of_section and units.isdisjoint(self.units_of_section):
            named = " and ".join(sorted(self.units_of_section))
            raise Unreadable(f"a line above says {named}; give these rows a header with their unit")
        return records

    def _hand_made_reader(self, titles: dict[str, str], first_rows: list[Record]) -> TableReader | None:
        return hand_made.reader_for(titles, first_rows, self.captions.above(titles))


def _tools_reader(titles: dict[str, str], first_rows: list[Record]) -> TableReader | None:
    if tool := tool_of_fields(titles):
        return TableReader(partial(tool.measure_fields, titles=titles), is_for_programs=True)
    readers = (module.reader_for(titles, first_rows) for module in TOOLS)
    return next(filter(None, readers), None)


def _measure_row(table: TextTable[TableReader], row: Record, line_number: int) -> list[Record]:
    """Read a row as people edit it: a blank setting repeats the one above, and a cell may name a side."""
    reader = table.reader
    if reader.is_for_programs:
        return reader.measure(row)
    settings = table.fill_blanks({name: row[name] for name in reader.setting_names}, line_number)
    side, settings = split_side_from_cells(settings)
    records = [record | {"info_table": table.first_line} for record in reader.measure(row | settings)]
    for record in records:
        column_name = str(record.get("side") or "")
        if side and "tool" in record and not names_side(column_name):
            record |= {"side": side, SIDE_FROM_CELL: True}
            if column_name:  # such as `CUDA`, in a table whose rows are the sides
                record["heading"] = column_name
    return records
