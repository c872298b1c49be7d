"""Turn executed notebooks into self-contained pages that link to each other."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
import nbformat
from bs4 import BeautifulSoup
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from labbook.errors import InputError
from labbook.reports.catalogue import all_notebooks, page_name
from labbook.reports.execute import fault

TEMPLATES = Path(__file__).with_name("templates")


def export_pages(notebooks: list[Path], out: Path) -> list[Path]:
    """Write a page for each notebook. Pages link only to those that are in `out` afterwards."""
    names = [page_name(path) for path in notebooks]
    if len(set(names)) < len(names):
        raise InputError("Two of these notebooks have the same name; export them to two folders.")
    executed = [_open_executed(path) for path in notebooks]
    out.mkdir(parents=True, exist_ok=True)
    present = {*names, *(page.name for page in out.glob("*.html"))}
    menu = {page_name(path): _menu_entry(path) for path in all_notebooks() if page_name(path) in present}
    for path, notebook, name in zip(notebooks, executed, names, strict=True):
        (out / name).write_text(_page(notebook, path, menu), encoding="utf-8")
    return [out / name for name in names]


def _open_executed(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{path} is not a notebook.") from None
    if problem := fault(notebook):
        raise InputError(f"{path} {problem}\nOnly a notebook that ran to its end can be exported.")
    return notebook


def _menu_entry(notebook: Path) -> str:
    """`3_pr12627_split_k` is `#12627 split k`."""
    return re.sub(r"^pr(?=\d)", "#", notebook.stem.partition("_")[2]).replace("_", " ")


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        template_file=str(TEMPLATES / "cells.html.j2"),
        embed_images=True,
        exclude_anchor_links=True,
    )


def _page(notebook: NotebookNode, path: Path, menu: dict[str, str]) -> str:
    cells, _ = _exporter().from_notebook_node(notebook, {"metadata": {"path": str(path.parent)}})
    article = BeautifulSoup(cells, "html.parser")
    _join_folds(article)
    _link_pages(article, menu)
    title = _retitle(article) or path.stem
    sections = {re.sub(r"\W+", "-", h2.get_text().lower()).strip("-"): h2 for h2 in article.select("h2")}
    for anchor, heading in sections.items():
        heading["id"] = anchor
    order, name = list(menu), page_name(path)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    return environment.get_template("page.html.j2").render(
        title=title,
        article=Markup(article),
        sections={anchor: heading.get_text() for anchor, heading in sections.items()},
        menu=menu,
        name=name,
        following=order[order.index(name) + 1 :][:1] if name in menu else [],
        code_colours=Markup(HtmlFormatter(style="friendly").get_style_defs(".highlight")),
    )


def _join_folds(article: BeautifulSoup) -> None:
    """Code cells with nothing between them share one fold."""
    for fold in article.select("details.code:not([open]) + details.code:not([open])"):
        if previous := fold.find_previous_sibling():
            previous.extend(fold.select(".highlight"))
            fold.decompose()


def _link_pages(article: BeautifulSoup, menu: dict[str, str]) -> None:
    """A link to a notebook leads to its page, or is plain text where that page is not there."""
    for link in article.select('a[href$=".ipynb"]:not([href*=":"])'):
        page = page_name(Path(str(link["href"])))
        if page in menu:
            link["href"] = quote(page)
        else:
            link.unwrap()


def _retitle(article: BeautifulSoup) -> str | None:
    """The page's title. One given as a parameter takes the lead, above the notebook's own."""
    heading, given = article.find("h1"), article.select_one(".run-title")
    if heading and given:
        subtitle = article.new_tag("p", attrs={"class": "subtitle"})
        subtitle.string = heading.get_text()
        heading.string = given.extract().get_text().removesuffix(". ")
        heading.insert_after(subtitle)
    return heading.get_text() if heading else None
