"""Tables as plain text, 100 columns wide."""

import io

import pandas as pd
import rich.box
import rich.console
import rich.table

from benchdata.show.labels import describe
from benchdata.show.table import Table
from benchdata.table import format_cell

WIDTH = 100
MOST_ROWS = 400


def render(tables: list[Table]) -> str:
    output = io.StringIO()
    console = rich.console.Console(
        file=output, width=WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False
    )
    for table in tables:
        table = _narrowed(table if table.speedups is None else table.shortened(MOST_ROWS))
        if len(table.cells) > MOST_ROWS:  # Rich takes a second for every few hundred rows
            grid = pd.DataFrame(table.body, columns=table.headers).to_string(index=False)
            print(table.title, grid, *table.notes, "", sep="\n", file=output)
            continue
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for header, is_numeric, width in zip(table.headers, table.numeric, _widths(table), strict=True):
            least = width if is_numeric and width < 16 else None  # a figure is never folded
            grid.add_column(
                header, justify="right" if is_numeric else "left", overflow="fold", min_width=least
            )
        for row in table.body:
            grid.add_row(*row)
        for part in [format_cell(table.title), grid, *map(format_cell, table.notes), ""]:
            console.print(part)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines()).rstrip()


def _widths(table: Table) -> list[int]:
    return [max(map(len, column)) for column in zip(*table.body, strict=True)] or [0] * len(table.headers)


def _narrowed(table: Table) -> Table:
    """Where the columns would not fit, the settings share one, which can be wrapped."""
    widths = [
        max(width, len(header)) + 2 for width, header in zip(_widths(table), table.headers, strict=True)
    ]
    if table.keys < 2 or sum(widths) <= WIDTH:
        return table
    keys, cells = table.cells.iloc[:, : table.keys], table.cells.iloc[:, table.keys :].copy()
    cells.insert(
        0, "settings", [describe(row, list(keys)) for _, row in keys.iterrows()], allow_duplicates=True
    )
    return Table(table.title, cells, table.notes)
