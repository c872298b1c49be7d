"""What every page has around its text: the styles, the script and an empty menu."""

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

TEMPLATES = Path(__file__).with_name("templates")
SCRIPTS = ["filter.js", "page.js"]
JINJA = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)


def framed(title: str, article: str) -> str:
    """Make a whole page of this HTML. Its policy lets no other script run than ours."""
    script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in SCRIPTS)
    script_hash = hashlib.sha256(script.encode()).digest()
    return JINJA.get_template("page.html.j2").render(
        title=title,
        article=Markup(article),
        light_code=_code_styles("default"),
        dark_code=_code_styles("github-dark"),
        script=Markup(script),
        script_hash=base64.b64encode(script_hash).decode(),
    )


def _code_styles(style: str) -> Markup:
    return Markup(HtmlFormatter(style=style).get_style_defs(".highlight"))
