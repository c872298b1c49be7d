"""Show the lines of the kernels that a switch controls, straight from their files."""

import re
import textwrap

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from labbook.locations import PACKAGE
from labbook.workbook.display import show_html

LANGUAGES = {"cpu": "Numba", "gpu": "Triton"}


def excerpts(switch: str) -> dict[str, str]:
    """By file, the paragraphs of code that open with a comment such as `# splits: ...`."""
    paragraph = re.compile(rf"^( *)# {switch}: .*\n(?:\1.+\n)*", re.MULTILINE)
    found = {}
    for device in LANGUAGES:
        for path in sorted((PACKAGE / "kernels" / device).glob("*.py")):
            matches = paragraph.finditer(path.read_text(encoding="utf-8"))
            if code := "\n".join(textwrap.dedent(match[0]) for match in matches):
                found[f"{device}/{path.name}"] = code
    return found


def show_switch(switch: str) -> None:
    look = HtmlFormatter(noclasses=True, nobackground=True, style="friendly", cssclass="excerpt")
    for name, code in excerpts(switch).items():
        title = Markup('<p class="table-title"><strong>{}</strong>, in kernels/{}</p>')
        show_html(title.format(LANGUAGES[name[:3]], name) + Markup(highlight(code, PythonLexer(), look)))
