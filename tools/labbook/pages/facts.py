"""What a page adds to its notebook, and leaves out, by the cells' tags and the facts in their outputs."""

import re
from collections import Counter
from copy import deepcopy
from itertools import dropwhile

from markupsafe import Markup, escape
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from benchdata.show import html
from benchdata.table import Record
from labbook.pages.catalogue import parameters

CLAIMS = Markup(
    '<div class="glance"><p>The claims on these results, which only launches in turn can confirm:</p>'
    "<ul>{}</ul></div>"
)
CLAIM = Markup("<em>{}</em> <strong>{}.</strong>")
EXAMPLE = "Computed from the example: nothing here is measured."
PULL_REQUEST = re.compile(r"(?<= )#(\d+)")
LINK = r'<a href="https://github.com/ggml-org/llama.cpp/pull/\1">#\1</a>'
TO_COLOPHON = Markup('<a href="#inputs-parameters-and-versions">Inputs and versions</a>')


def claims(notebook: NotebookNode) -> list[Record]:
    return [claim for facts in _all_facts(notebook) for claim in facts.get("claims", [])]


def results(notebook: NotebookNode) -> Record:
    """Collect all that goes into the page's JSON file."""
    tables: Record = {}
    for facts in _all_facts(notebook):
        tables |= facts.get("results", {})
    return tables | {"claims": claims(notebook)}


def for_page(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with captions and a colophon, and without the cells that are not for this page."""
    page = deepcopy(notebook)
    is_posted = all(facts.get("posted", True) for facts in _all_facts(page))
    hidden = {"notebook-only"} if is_posted else {"notebook-only", "posted"}
    page.cells = [cell for cell in page.cells if hidden.isdisjoint(_tags(cell))]

    colophon = _colophon(page)
    _add_captions(page, has_colophon=bool(colophon))
    if any("answer" in _tags(cell) for cell in page.cells):
        _repeat_answers_on_top(page)
    else:
        _list_claims(page)
    if colophon:
        colophon["Parameters"] = _parameter_lines(parameters(notebook))
        ending = new_code_cell(metadata={"transient": {"remove_source": True}})
        _append(ending, _colophon_as_html(colophon))
        page.cells += [new_markdown_cell("## Inputs, parameters and versions"), ending]
    return page


def _colophon_as_html(sections: dict[str, list[str]]) -> Markup:
    """Render the end of a page: each section's title, with its lines as preformatted text."""
    template = Markup('<p>{}</p><pre style="white-space:pre-wrap">{}</pre>')
    parts = [template.format(title, "\n".join(lines)) for title, lines in sections.items() if lines]
    return Markup('<div class="colophon">{}</div>').format(Markup().join(parts))


def _colophon(page: NotebookNode) -> dict[str, list[str]]:
    """Collect the lines of each section, without repeats."""
    sections: dict[str, list[str]] = {}
    for facts in _all_facts(page):
        for name, lines in facts.get("colophon", {}).items():
            sections[name] = list(dict.fromkeys([*sections.get(name, []), *lines]))
    return sections


def _repeat_answers_on_top(page: NotebookNode) -> None:
    """Show the cells tagged `answer` also below the first note on whose results these are, without code."""
    origins = [place for place, cell in enumerate(page.cells) if any("posted" in f for f in _facts(cell))]
    if not origins:
        return
    top = origins[0] + 1
    further_down = dropwhile(lambda cell: "answer" in _tags(cell), page.cells[top:])
    answers = [deepcopy(cell) for cell in further_down if "answer" in _tags(cell)]
    for number, answer in enumerate(answers):
        answer.metadata["transient"] = {"remove_source": answer.cell_type == "code"}
        answer["id"] = f"top-{number}"
    page.cells[top:top] = answers


def _list_claims(page: NotebookNode) -> None:
    """State each claim with its verdicts, below the first note that the results are the reader's own."""
    judged = claims(page)
    lines = []
    for statement in dict.fromkeys(claim["claim"] for claim in judged):
        verdicts = Counter(claim["verdict"] for claim in judged if claim["claim"] == statement)
        counted = [
            f"{verdict} in {count} of {verdicts.total()} set-ups" for verdict, count in verdicts.items()
        ]
        words = ", ".join(counted if verdicts.total() > 1 else verdicts)
        lines.append(CLAIM.format(statement, words.capitalize()))
    origins = [cell for cell in page.cells if any(facts.get("posted") is False for facts in _facts(cell))]
    if lines and origins:
        _append(origins[0], CLAIMS.format(html.list_items(lines)))


def _add_captions(page: NotebookNode, has_colophon: bool) -> None:
    """Give each tagged cell the caption that the latest note above it has for that tag."""
    captions = {"example": EXAMPLE}
    repeats_our_notes = any("ours" in _tags(cell) for cell in page.cells)
    for cell in page.cells:
        for facts in _facts(cell):
            captions |= facts.get("captions", {})
        if repeats_our_notes and "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if not _is_our_note(output)]
        _caption(cell, [captions[tag] for tag in _tags(cell) if tag in captions], has_colophon)


def _caption(cell: NotebookNode, sentences: list[str], has_colophon: bool) -> None:
    """Say where the numbers come from: in each figure's caption, or else below the cell's output."""
    outputs = cell.get("outputs", [])
    pictures = list(filter(_is_picture, outputs))
    linked = [Markup(PULL_REQUEST.sub(LINK, str(escape(sentence)))) for sentence in sentences]
    for picture in pictures:
        parts: list[str] = list(linked)
        if own_caption := picture.metadata.get("image/png", {}).get("source"):
            parts.append(own_caption)
        if not parts:
            parts.append("Drawn by the code above.")
        if has_colophon:
            parts.append(TO_COLOPHON)
        picture.metadata["caption"] = str(Markup(" ").join(parts))
    if len(pictures) < len(outputs):
        _append(cell, html.notes(linked))


def _parameter_lines(values: Record) -> list[str]:
    unset = [name for name, value in values.items() if _is_unset(name, value)]
    lines = [f"{name} = {value!r}" for name, value in values.items() if name not in unset]
    if unset:
        lines.append(f"not set: {', '.join(unset)}")
    return lines


def _is_unset(name: str, value: object) -> bool:
    """An empty text or a 0 stands for no value, except in a threshold."""
    return value in ("", 0, None, []) and value is not False and name != "threshold"


def _is_picture(output: NotebookNode) -> bool:
    return any(kind.startswith("image/") for kind in output.get("data", {}))


def _is_our_note(output: NotebookNode) -> bool:
    """Tell whether this output is the note on our own measurements."""
    return "ours" in _facts_of(output).get("captions", {})


def _tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def _all_facts(notebook: NotebookNode) -> list[Record]:
    return [facts for cell in notebook.cells for facts in _facts(cell)]


def _facts(cell: NotebookNode) -> list[Record]:
    return list(map(_facts_of, cell.get("outputs", [])))


def _facts_of(output: NotebookNode) -> Record:
    return dict(output.get("metadata", {}).get("labbook", {}))


def _append(cell: NotebookNode, markup: Markup) -> None:
    if markup:
        cell.outputs.append(new_output("display_data", {"text/html": str(markup)}))
