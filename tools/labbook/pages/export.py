"""Turn executed notebooks into self-contained pages."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from nbformat import NotebookNode

from benchdata import InputError
from benchdata.show.privacy import without_home
from labbook.pages import claims, facts
from labbook.pages.catalogue import open_notebook
from labbook.pages.execute import first_fault
from labbook.pages.formulas import markdown_with_formulas
from labbook.pages.frame import TEMPLATES, framed
from labbook.pages.linking import link_pages
from labbook.pages.ownership import check_replaceable, page_name
from labbook.writing import write_whole


def export_pages(notebooks: list[Path], out: Path, *, with_index: bool = True) -> list[Path]:
    """Write each notebook's page and claims, and link all the pages in `out` to each other."""
    check_places(notebooks, out)
    executed = [open_notebook(path) for path in notebooks]
    for path, notebook in zip(notebooks, executed, strict=True):
        if problem := first_fault(notebook):
            raise InputError(f"{path} {problem}\nOnly a notebook that ran to its end can be exported.")
    for path, notebook in zip(notebooks, executed, strict=True):
        write_whole(page_files(notebook, path, out))
    link_pages(out, with_index)
    return [out / page_name(path) for path in notebooks]


def page_files(notebook: NotebookNode, path: Path, out: Path) -> dict[Path, bytes]:
    """Make the page and the claims of the notebook from `path`. The page has no menu yet."""
    page = out / page_name(path)
    return {
        page: without_home(_page(notebook, path)).encode(),
        page.with_suffix(".json"): claims.as_json(facts.results(notebook)),
    }


def check_places(notebooks: list[Path], out: Path) -> None:
    """Refuse pages that would overwrite each other, or a user's file."""
    pages = [out / page_name(path) for path in notebooks]
    if len(set(pages)) < len(pages):
        raise InputError("Two of these notebooks have the same name; give each another --out.")
    for page in pages:
        check_replaceable(page)
        check_replaceable(page.with_suffix(".json"))


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        template_file=str(TEMPLATES / "cells.html.j2"),
        filters={"markdown_with_formulas": markdown_with_formulas},
    )


def _page(notebook: NotebookNode, path: Path) -> str:
    resources = {"metadata": {"path": str(path.parent)}}  # where the pictures that Markdown names are
    cells, _ = _exporter().from_notebook_node(facts.for_page(notebook), resources)
    article = BeautifulSoup(cells, "html.parser")
    _join_folds(article)
    _link_headings(article)
    for link in article.select('a[href$=".ipynb"]:not([href*=":"])'):
        link.attrs = {"data-page": page_name(Path(unquote(str(link["href"]))))}
    return framed(_retitle(article) or path.stem, str(article))


def _link_headings(article: BeautifulSoup) -> None:
    """Give each heading an id, and lead there the links that spell it as Jupyter does: `#A-Heading`."""
    for heading in article.find_all(re.compile(r"^h\d$"), id=False):
        heading["id"] = _anchor(heading.get_text())
    ids = {element["id"] for element in article.find_all(id=True)}
    for link in article.find_all("a", href=re.compile("^#")):
        target = unquote(str(link["href"])).removeprefix("#")
        if target not in ids and _anchor(target) in ids:
            link["href"] = f"#{_anchor(target)}"


def _anchor(heading: str) -> str:
    return re.sub(r"\W+", "-", heading.lower()).strip("-")


def _join_folds(article: BeautifulSoup) -> None:
    """Give code cells with nothing between them one fold."""
    for empty_output in article.select("div.output:empty"):
        empty_output.decompose()
    for fold in article.select("details.code:not([open]) + details.code:not([open])"):
        if previous := fold.find_previous_sibling():
            previous.extend(fold.select(".highlight"))
            fold.decompose()


def _retitle(article: BeautifulSoup) -> str | None:
    """Return the page's title. One that was given as a parameter is put above the notebook's own."""
    heading, given = article.find("h1"), article.select_one(".run-title")
    if heading and given:
        subtitle = article.new_tag("p", attrs={"class": "subtitle"})
        subtitle.string = heading.get_text()
        heading.string = given.extract().get_text().removesuffix(". ")
        heading.insert_after(subtitle)
    return heading.get_text() if heading else None
