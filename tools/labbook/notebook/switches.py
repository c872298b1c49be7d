"""Show the lines of the kernels that a switch controls, straight from their files."""

import inspect
import re
import textwrap

from IPython.display import Markdown, display

from benchdata import InputError
from labbook import kernels
from labbook.locations import PACKAGE

LANGUAGES = {"cpu": "Numba", "gpu": "Triton"}


def excerpts(switch: str) -> dict[str, str]:
    """By file, the paragraphs of code that open with a comment such as `# splits: ...`."""
    paragraph = re.compile(rf"^( *)# {re.escape(switch)}: .*\n(?:\1.+\n)*", re.MULTILINE)
    found = {}
    for device in LANGUAGES:
        for path in sorted((PACKAGE / "kernels" / device).glob("*.py")):
            matches = paragraph.finditer(path.read_text(encoding="utf-8"))
            if code := "\n".join(textwrap.dedent(match[0]) for match in matches):
                found[f"{device}/{path.name}"] = code
    return found


def show_switch(switch: str) -> None:
    """As Markdown, so that the colours follow the reader's theme."""
    if not (found := excerpts(switch)):
        arguments = [
            name
            for kernel in (kernels.softmax, kernels.attention)
            for name in inspect.signature(kernel).parameters
        ]
        raise InputError(
            f"The kernels have no switch {switch!r}. Choose from {', '.join(filter(excerpts, arguments))}."
        )
    blocks = [
        f"**{LANGUAGES[name[:3]]}**, in kernels/{name}\n\n```python\n{code}```"
        for name, code in found.items()
    ]
    display(Markdown("\n\n".join(blocks)))
