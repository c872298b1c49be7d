"""What a page adds to its notebook, and leaves out, by the cells' tags and the facts in their outputs."""

from copy import deepcopy

from markupsafe import Markup
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from labbook.measurements import Record
from labbook.reports.catalogue import parameters
from labbook.reports.claims import tally
from labbook.views import html

EXAMPLE = "Computed from the example: nothing here is measured."


def claims(notebook: NotebookNode) -> list[Record]:
    return [claim for cell in notebook.cells for facts in _facts(cell) for claim in facts.get("claims", [])]


def results(notebook: NotebookNode) -> Record:
    """All that goes into the page's JSON file."""
    tables = [facts.get("results", {}) for cell in notebook.cells for facts in _facts(cell)]
    return {name: rows for own in tables for name, rows in own.items()} | {"claims": claims(notebook)}


def for_page(notebook: NotebookNode) -> NotebookNode:
    """A copy with captions and a colophon, without the cells that are not for this page."""
    page = deepcopy(notebook)
    is_posted = all(facts.get("posted", True) for cell in page.cells for facts in _facts(cell))
    hidden = {"notebook-only"} if is_posted else {"notebook-only", "posted"}
    page.cells = [cell for cell in page.cells if hidden.isdisjoint(cell.metadata.get("tags", []))]

    has_captions = any("ours" in cell.metadata.get("tags", []) for cell in page.cells)
    captions, colophon = {"example": EXAMPLE}, dict[str, dict[str, None]]()
    for cell in page.cells:
        for facts in _facts(cell):
            captions |= facts.get("captions", {})
            for section, lines in facts.get("colophon", {}).items():
                colophon.setdefault(section, {}).update(dict.fromkeys(lines))
            if facts.get("posted") is False and (verdicts := tally(claims(page))):
                _append(
                    cell, Markup("<p><strong>The claims, on these figures:</strong> {}.</p>").format(verdicts)
                )
        if has_captions and "outputs" in cell:  # they say what the note on our measurements says
            cell.outputs = [o for o in cell.outputs if "ours" not in _facts_of(o).get("captions", {})]
        if cell.get("outputs"):
            _append(
                cell, html.notes([captions[tag] for tag in cell.metadata.get("tags", []) if tag in captions])
            )
    if colophon:
        given = [f"{name} = {value!r}" for name, value in parameters(notebook).items()]
        ending = new_code_cell(metadata={"transient": {"remove_source": True}})
        _append(
            ending,
            html.colophon({**{name: list(lines) for name, lines in colophon.items()}, "Parameters": given}),
        )
        page.cells += [new_markdown_cell("## Inputs, parameters and versions"), ending]
    return page


def _facts(cell: NotebookNode) -> list[Record]:
    return list(map(_facts_of, cell.get("outputs", [])))


def _facts_of(output: NotebookNode) -> Record:
    return dict(output.get("metadata", {}).get("labbook", {}))


def _append(cell: NotebookNode, markup: Markup) -> None:
    if markup:
        cell.outputs.append(new_output("display_data", {"text/html": str(markup)}))
