"""Tables for other programs: Markdown for a pull request, CSV for a spreadsheet."""

import json
import re

import pandas as pd

from benchdata.show.table import Table
from benchdata.table import Record, format_cell, to_records

LONG = 20  # rows


def markdown(tables: list[Table]) -> str:
    """A long table opens with its worst and best rows, and folds the whole."""
    blocks = []
    for table in tables:
        opening = table.shortened(10) if len(table.cells) > LONG else table
        blocks += [f"**{escape(opening.title)}**", _grid(opening), escape(" ".join(table.notes))]
        if opening is not table:
            blocks += [f"<details><summary>All {len(table.cells)} rows</summary>", _grid(table), "</details>"]
    return "\n\n".join(filter(None, blocks))


def _grid(table: Table) -> str:
    rule = ["--:" if is_numeric else ":--" for is_numeric in table.numeric]
    headers, *body = ([escape(cell) for cell in cells] for cells in [table.headers, *table.body])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headers, rule, *body])


def escape(words: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|~$&]|^[#+-]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", format_cell(words))


def json_list(records: list[Record]) -> str:
    """A JSON list with a record on each line."""
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]" if records else "[]"


def json_object(fields: Record) -> str:
    values = {
        n: json_list(value) if isinstance(value, list) else json.dumps(value) for n, value in fields.items()
    }
    return "{\n" + ",\n".join(f'"{name}": {value}' for name, value in values.items()) + "\n}"


def csv(frame: pd.DataFrame) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("'=+-@")) else cell

    cells = [list(map(guard, record.values())) for record in to_records(frame)]
    guarded = pd.DataFrame(cells, columns=list(map(guard, frame)), dtype=object)
    return str(guarded.to_csv(index=False, lineterminator="\n")).rstrip("\n")
