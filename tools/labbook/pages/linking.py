"""Keep the pages of a folder linked: each one's menu, its links to notebooks, and the index."""

import re
from html import unescape
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from labbook.pages import claims
from labbook.pages.catalogue import reading_order
from labbook.pages.frame import JINJA, framed
from labbook.pages.ownership import is_our_page
from labbook.writing import is_free, write_whole

INDEX = "index.html"
# The parts of a page that depend on the other pages, as `links.html.j2` writes them.
MENU = re.compile(r'<nav aria-label="Pages">.*?</nav>', re.DOTALL)
CONTENTS = re.compile(r'<section class="contents">.*?</section>', re.DOTALL)
NEXT_PAGE = re.compile(r'<p class="next">Next: .*?</p>(?=</main>)')
NOTEBOOK_LINK = re.compile(r'<a data-page="([^"]*)"[^>]*>')
SECTION = re.compile(r'<h2 id="([^"]*)">(.*?)</h2>', re.DOTALL)
COLOPHON = '<h2 id="inputs-parameters-and-versions">'


def link_pages(out: Path, with_index: bool) -> None:
    """Link our pages in this folder to each other. With `with_index`, add an index if there is none."""
    files = filter(is_our_page, out.glob("*.html"))
    pages = {file.name: file.read_text(encoding="utf-8") for file in files}
    if with_index and pages and is_free(out / INDEX):
        pages[INDEX] = framed("Reports", "<h1>Reports</h1>")
    names = sorted(pages, key=lambda name: (name != INDEX, reading_order(name)))
    entries = {name: _menu_entry(name) for name in names}

    for name in names:
        page = pages[name]
        if name == INDEX:
            page = _with_contents(page, {other: pages[other] for other in names[1:]}, out)
        page = _with_menu(page, name, entries)
        page = _with_next_page(page, name, entries)
        page = NOTEBOOK_LINK.sub(lambda link: _link_tag(unescape(link[1]), names), page)
        write_whole({out / name: page.encode()})


def _with_contents(index: str, others: dict[str, str], out: Path) -> str:
    index = CONTENTS.sub("", index)
    if not others:
        return index
    titles = {name: _title(page) for name, page in others.items()}
    tallies = {name: claims.tally(claims.read(out / name) or []) for name in others}
    contents = _render("contents", titles, tallies)
    return _insert_before(COLOPHON if COLOPHON in index else "</main>", contents, NEXT_PAGE.sub("", index))


def _with_menu(page: str, name: str, entries: dict[str, str]) -> str:
    sections = {anchor: Markup(heading).striptags() for anchor, heading in SECTION.findall(page)}
    menu = _render("menu", entries, name, sections)
    return MENU.sub(lambda _: menu, page, count=1)


def _with_next_page(page: str, name: str, entries: dict[str, str]) -> str:
    page = NEXT_PAGE.sub("", page)
    names = list(entries)
    if name == names[-1]:
        return page
    following = names[names.index(name) + 1]
    return _insert_before("</main>", _render("following", following, entries[following]), page)


def _link_tag(target: str, names: list[str]) -> str:
    """A link to a notebook has no address, and is plain text, as long as that notebook has no page."""
    if target in names:
        return str(Markup('<a data-page="{}" href="{}">').format(target, quote(target)))
    return str(Markup('<a data-page="{}">').format(target))


def _insert_before(tag: str, part: str, page: str) -> str:
    before, _, after = page.rpartition(tag)
    return before + part + tag + after


def _render(macro: str, *arguments: object) -> str:
    return str(getattr(JINJA.get_template("links.html.j2").module, macro)(*arguments))


def _title(page: str) -> str:
    return unescape(page.partition("<title>")[2].partition("</title>")[0])


def _menu_entry(name: str) -> str:
    """Shorten `3_pr12627_split_k.html` to `#12627 split k`."""
    if name == INDEX:
        return "start"
    words = re.sub(r"^\d{1,2}_", "", name.removesuffix(".html"))
    return re.sub(r"^pr(?=\d)", "#", words).replace("_", " ")
