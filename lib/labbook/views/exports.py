"""Tables for other programs: Markdown for a pull request, CSV for a spreadsheet."""

import re

import pandas as pd

from labbook.measurements import to_records
from labbook.views.table import Table


def markdown(tables: list[Table]) -> str:
    def row(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for table in tables:
        lines = [row([escape(header) for header in table.headers])]
        lines += [row(["--:" if is_numeric else ":--" for is_numeric in table.numeric])]
        lines += [row([escape(cell) for cell in cells]) for cells in table.body]
        blocks += [f"**{escape(table.title)}**", "\n".join(lines), escape(" ".join(table.notes))]
    return "\n\n".join(filter(None, blocks))


def escape(words: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", words)


def csv(frame: pd.DataFrame) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("'=+-@")) else cell

    rows = [[guard(cell) for cell in record.values()] for record in to_records(frame)]
    guarded = pd.DataFrame(rows, columns=[guard(name) for name in frame], dtype=object)
    return str(guarded.to_csv(index=False, lineterminator="\n")).rstrip("\n")
