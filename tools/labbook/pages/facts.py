"""What a page adds to its notebook, and leaves out, by the cells' tags and the facts in their outputs."""

import re
from copy import deepcopy

from markupsafe import Markup, escape
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from benchdata.show import html
from benchdata.table import Record
from labbook.pages.catalogue import parameters
from labbook.pages.claims import tally

EXAMPLE = "Computed from the example: nothing here is measured."
POST, LINK = re.compile(r"(?<= )#(\d+)"), r'<a href="https://github.com/ggml-org/llama.cpp/pull/\1">#\1</a>'
TO_COLOPHON = Markup('<a href="#inputs-parameters-and-versions">Inputs and versions</a>')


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
        _caption(
            cell, [captions[tag] for tag in cell.metadata.get("tags", []) if tag in captions], bool(colophon)
        )
    if colophon:
        given = _parameter_lines(parameters(notebook))
        ending = new_code_cell(metadata={"transient": {"remove_source": True}})
        _append(
            ending,
            html.colophon({**{name: list(lines) for name, lines in colophon.items()}, "Parameters": given}),
        )
        page.cells += [new_markdown_cell("## Inputs, parameters and versions"), ending]
    return page


def _caption(cell: NotebookNode, sentences: list[str], has_colophon: bool) -> None:
    """Say where the numbers come from: in each figure's caption, or else below the cell's output."""
    outputs = cell.get("outputs", [])
    pictures = [
        output for output in outputs if any(kind.startswith("image/") for kind in output.get("data", {}))
    ]
    linked = [Markup(POST.sub(LINK, str(escape(sentence)))) for sentence in sentences]
    for picture in pictures:
        own = picture.metadata.get("image/png", {}).get("source")
        words = [*linked, *[own] * bool(own)] or ["Drawn by the code above."]
        picture.metadata["caption"] = str(Markup(" ").join([*words, *[TO_COLOPHON] * has_colophon]))
    if len(pictures) < len(outputs):
        _append(cell, html.notes(linked))


def _parameter_lines(values: Record) -> list[str]:
    """An empty text or a 0 stands for no value, except in a threshold."""
    unset = [n for n, v in values.items() if v in ("", 0, None, []) and v is not False and n != "threshold"]
    lines = [f"{name} = {value!r}" for name, value in values.items() if name not in unset]
    return lines + [f"not set: {', '.join(unset)}"] * bool(unset)


def _facts(cell: NotebookNode) -> list[Record]:
    return list(map(_facts_of, cell.get("outputs", [])))


def _facts_of(output: NotebookNode) -> Record:
    return dict(output.get("metadata", {}).get("labbook", {}))


def _append(cell: NotebookNode, markup: Markup) -> None:
    if markup:
        cell.outputs.append(new_output("display_data", {"text/html": str(markup)}))
