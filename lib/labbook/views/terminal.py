"""Tables as plain text, 100 columns wide."""

import io

import rich.box
import rich.console
import rich.table

from labbook.views.table import Table

WIDTH = 100


def render(tables: list[Table]) -> str:
    output = io.StringIO()
    console = rich.console.Console(
        file=output, width=WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False
    )
    for table in tables:
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for header, is_numeric in zip(table.headers, table.numeric, strict=True):
            grid.add_column(header, justify="right" if is_numeric else "left", overflow="fold")
        for row in table.body:
            grid.add_row(*row)
        for part in [table.title, grid, *table.notes, ""]:
            console.print(part)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines()).rstrip()
