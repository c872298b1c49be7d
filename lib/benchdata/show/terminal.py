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
MAX_ROWS = 400  # Rich takes a second for every few hundred rows
MAX_NUMBER_WIDTH = 15  # a wider cell that starts with a digit is some text


def render(tables: list[Table]) -> str:
    """Write tables with their titles and notes. A very long comparison keeps only its worst and best rows."""
    output = io.StringIO()
    console = rich.console.Console(
        file=output, width=WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False
    )
    for table in tables:
        if table.speedups is not None:
            table = table.shortened(MAX_ROWS)
        table = _narrowed(table)
        if len(table.cells) > MAX_ROWS:
            grid = pd.DataFrame(table.body, columns=table.headers).to_string(index=False)
            print(table.title, grid, *table.notes, "", sep="\n", file=output)
        else:
            for part in [format_cell(table.title), _rich_table(table), *map(format_cell, table.notes), ""]:
                console.print(part)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines()).rstrip()


def _rich_table(table: Table) -> rich.table.Table:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for header, is_numeric, width in zip(table.headers, table.numeric, _cell_widths(table), strict=True):
        min_width = width if is_numeric and width <= MAX_NUMBER_WIDTH else None  # a number is never folded
        grid.add_column(
            header, justify="right" if is_numeric else "left", overflow="fold", min_width=min_width
        )
    for row in table.body:
        grid.add_row(*row)
    return grid


def _cell_widths(table: Table) -> list[int]:
    return [max(map(len, column), default=0) for column in table.columns]


def _narrowed(table: Table) -> Table:
    """If the columns would not fit, join the settings in one column, which can be wrapped."""
    widths = map(max, _cell_widths(table), map(len, table.headers))
    if table.key_columns < 2 or sum(width + 2 for width in widths) <= WIDTH:
        return table
    keys = table.cells.iloc[:, : table.key_columns]
    settings = [describe(row, list(keys)) for _, row in keys.iterrows()]
    cells = table.cells.iloc[:, table.key_columns :].copy()
    cells.insert(0, "settings", settings, allow_duplicates=True)
    return Table(table.title, cells, table.notes)
