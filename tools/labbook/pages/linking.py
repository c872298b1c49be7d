"""Keep the pages of a folder linked: each one's menu, its links to notebooks, and the index."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from bs4 import BeautifulSoup
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from labbook.pages import claims
from labbook.pages.ownership import is_our_page
from labbook.writing import is_free, write_whole

TEMPLATES = Path(__file__).with_name("templates")
JINJA = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
INDEX = "index.html"
PLAIN_ROWS = re.compile(r"(?<=<tbody>)(?:</?t[rd]\b[^<>]*+>[^<>]*+)++(?<=</tr>)(?=</tbody>)")


def rows_hidden(html: str) -> str:
    """Rows of plain cells pass a parser as one comment, since thousands of them would take seconds."""
    return PLAIN_ROWS.sub(r"<!--rows\g<0>rows-->", html)


def rows_restored(page: BeautifulSoup) -> str:
    return str(page).replace("<!--rows<", "<").replace(">rows-->", ">")


def framed(title: str, article: str) -> str:
    """A whole page, whose menu is still empty."""
    light, dark = (
        Markup(HtmlFormatter(style=s).get_style_defs(".highlight")) for s in ("default", "github-dark")
    )
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    return JINJA.get_template("page.html.j2").render(
        title=title,
        article=Markup(article),
        light_code=light,
        dark_code=dark,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),  # no other may run
    )


def link_pages(out: Path, with_index: bool) -> None:
    """Other HTML files in the folder are left alone."""
    files = list(filter(is_our_page, out.glob("*.html")))
    if with_index and files and is_free(out / INDEX):
        write_whole({out / INDEX: framed("Reports", "<h1>Reports</h1>").encode()})
        files.append(out / INDEX)
    files.sort(key=lambda file: (file.name != INDEX, file.name))
    pages = {
        file.name: BeautifulSoup(rows_hidden(file.read_text(encoding="utf-8")), "html.parser")
        for file in files
    }
    entries = {name: _menu_entry(name) for name in pages}
    titles = {name: page.select("title")[0].get_text() for name, page in pages.items() if name != INDEX}
    tallies = {name: claims.tally(claims.read(out / name) or []) for name in titles}

    for name, following in zip(pages, [*list(pages)[1:], None], strict=False):
        page, main = pages[name], pages[name].select("main")[0]
        for stale in page.select("main > .next, main > .contents"):
            stale.decompose()
        if name == INDEX and titles:
            ending = page.select("#inputs-parameters-and-versions")
            (ending[0].insert_before if ending else main.append)(_part("contents", titles, tallies))
        if following:
            main.append(_part("following", following, entries[following]))
        page.select("nav")[0].replace_with(_part("menu", entries, name, page.select("h2[id]")))
        for link in page.select("[data-page]"):  # without its page, a link is plain text
            link.name = "span"
            del link["href"]
            if (target := str(link["data-page"])) in pages:
                link.name, link["href"] = "a", quote(target)
        write_whole({out / name: rows_restored(page).encode()})


def _part(macro: str, *arguments: Any) -> BeautifulSoup:
    return BeautifulSoup(
        getattr(JINJA.get_template("links.html.j2").module, macro)(*arguments), "html.parser"
    )


def _menu_entry(page: str) -> str:
    """`3_pr12627_split_k.html` is `#12627 split k`."""
    words = re.sub(r"^\d{1,2}_", "", page.removesuffix(".html"))
    return "start" if page == INDEX else re.sub(r"^pr(?=\d)", "#", words).replace("_", " ")
