"""Tables and notes as HTML. All text is escaped, except that which is already `Markup`."""

import json
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup, escape

from benchdata.show.table import Table
from benchdata.table import format_cell

MARKS = {"slower": "▼", "faster": "▲"}
MAX_UNRANKED_ROWS = 20
TITLE = Markup('<p class="table-title"><strong>{}{}</strong></p>')
WORST_FIRST = Markup('<span class="order">, the worst first</span>')  # a page removes it on sorting


def table(shown: Table) -> Markup:
    """Render a table with its title and notes. A long table of speedups starts with its worst row."""
    order = Markup()
    if len(shown.cells) > MAX_UNRANKED_ROWS and shown.speedups is not None:
        shown, order = shown.ranked(), WORST_FIRST
    head = _row(shown, "th", shown.headers) if shown.headers else Markup()
    settings = {} if shown.settings is None else shown.settings.map(format_cell).to_dict("index")
    body = Markup().join(
        _row(shown, "td", cells, settings.get(label))
        for label, cells in zip(shown.cells.index, shown.body, strict=True)
    )
    title = TITLE.format(shown.title, order) if shown.title else ""
    template = Markup(
        '<div class="table tex2jax_ignore">{}'
        '<div class="scroll"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
        "{}</div>"
    )
    return template.format(title, head, body, notes(shown.notes))


def _row(shown: Table, tag: str, cells: Sequence[str], settings: Mapping[str, str] | None = None) -> Markup:
    """Render a row. In a table of speedups, the last cell is the verdict, which gets a mark and a class."""
    attributes = f' data-settings="{escape(json.dumps(settings))}"' if settings else ""
    verdict = cells[-1].rstrip("*")
    if shown.speedups is not None and verdict in MARKS:
        attributes += f' class="{verdict}"'
        cells = [*cells[:-1], f"{cells[-1]}\xa0{MARKS[verdict]}"]
    elements = []
    for cell, is_numeric in zip(cells, shown.numeric, strict=True):
        alignment = "right" if is_numeric else "left"
        elements.append(f'<{tag} style="text-align:{alignment}">{escape(cell)}</{tag}>')
    return Markup(f"<tr{attributes}>{' '.join(elements)}</tr>")


def notes(sentences: Sequence[str]) -> Markup:
    """Join sentences into a paragraph of small print."""
    template = Markup('<p class="notes"><small>{}</small></p>')
    return template.format(Markup(" ").join(sentences)) if sentences else Markup()


def list_items(lines: Iterable[str]) -> Markup:
    """Render the items of a list, without the element around them."""
    return Markup().join(Markup("<li>{}</li>").format(line) for line in lines)


def facts(lines: Sequence[str]) -> Markup:
    """List facts about the source of some results, such as a run's commits and machine."""
    template = Markup('<ul class="source tex2jax_ignore">{}</ul>')
    return template.format(list_items(lines)) if lines else Markup()


def warnings(messages: Iterable[str]) -> Markup:
    """Render each message as a paragraph that stands out, also without our style sheet."""
    template = Markup(
        '<p class="warning tex2jax_ignore" style="border-left:5px solid #E69F00;padding-left:1em">'
        "<strong>Warning:</strong> {}</p>"
    )
    return Markup().join(template.format(message) for message in messages)


def report(tables: Iterable[Table], messages: Iterable[str]) -> Markup:
    """Render warnings and then tables, since the warnings may change what the tables mean."""
    return warnings(messages) + Markup().join(map(table, tables))
