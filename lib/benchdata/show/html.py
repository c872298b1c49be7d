"""Tables and notes as HTML. All text is escaped, except that which is already `Markup`."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup, escape

from benchdata.show.table import Table

MARKS = {"slower": "▼", "faster": "▲"}
LONG = 20  # rows; a longer table of speedups is ranked


def table(shown: Table) -> Markup:
    shown = shown.ranked() if len(shown.cells) > LONG else shown
    starts = [f' style="text-align:{"right" if is_numeric else "left"}">' for is_numeric in shown.numeric]

    def row(tag: str, cells: Sequence[str]) -> str:
        verdict = cells[-1].rstrip("*") if shown.speedups is not None else ""
        kind, mark = (f' class="{verdict}"', f"\xa0{MARKS[verdict]}") if verdict in MARKS else ("", "")
        texts = [*cells[:-1], cells[-1] + mark]
        inside = (f"<{tag}{start}{escape(cell)}</{tag}>" for start, cell in zip(starts, texts, strict=True))
        return f"<tr{kind}>{''.join(inside)}</tr>"

    return Markup(
        '<div class="table tex2jax_ignore"><p class="table-title"><strong>{}</strong></p>'
        '<div class="scroll"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
        "{}</div>"
    ).format(
        shown.title,
        Markup(row("th", shown.headers) if shown.headers else ""),
        Markup("".join(row("td", cells) for cells in shown.body)),
        notes(shown.notes),
    )


def notes(sentences: Sequence[str]) -> Markup:
    template = Markup('<p class="notes"><small>{}</small></p>')
    return template.format(Markup(" ").join(sentences)) if sentences else Markup()


def facts(lines: Sequence[str]) -> Markup:
    items = Markup().join(map(Markup("<li>{}</li>").format, lines))
    return Markup('<ul class="source tex2jax_ignore">{}</ul>').format(items) if lines else Markup()


def warnings(messages: Iterable[str]) -> Markup:
    template = Markup(
        '<p class="warning tex2jax_ignore" style="border-left:5px solid #E69F00;padding-left:1em">'
        "<strong>Warning:</strong> {}</p>"
    )
    return Markup().join(map(template.format, messages))


def report(tables: Iterable[Table], messages: Iterable[str]) -> Markup:
    """The warnings come first: they may change what the tables mean."""
    return warnings(messages) + Markup().join(map(table, tables))


def colophon(sections: Mapping[str, Sequence[str]]) -> Markup:
    section = Markup('<p>{}</p><pre style="white-space:pre-wrap">{}</pre>')
    parts = [section.format(name, "\n".join(lines)) for name, lines in sections.items() if lines]
    return Markup('<div class="colophon">{}</div>').format(Markup().join(parts))
