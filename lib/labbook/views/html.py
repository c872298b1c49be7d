"""Tables and notes as HTML. All text is escaped, except that which is already `Markup`."""

from collections.abc import Sequence

from markupsafe import Markup

from labbook.views.table import Table


def table(shown: Table) -> Markup:
    def row(tag: str, cells: Sequence[str]) -> Markup:
        template = Markup(f'<{tag} style="text-align:{{}}">{{}}</{tag}>')
        aligned = zip(shown.numeric, cells, strict=True)
        inside = Markup().join(template.format("right" if n else "left", c) for n, c in aligned)
        return Markup("<tr>{}</tr>").format(inside)

    return Markup(
        '<div class="table tex2jax_ignore"><p class="table-title"><strong>{}</strong></p>'
        '<div class="scroll" tabindex="0"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
        "{}</div>"
    ).format(
        shown.title,
        row("th", shown.headers),
        Markup().join(row("td", cells) for cells in shown.body),
        notes(shown.notes),
    )


def notes(sentences: Sequence[str]) -> Markup:
    template = Markup('<p class="notes"><small>{}</small></p>')
    return template.format(" ".join(sentences)) if sentences else Markup()
