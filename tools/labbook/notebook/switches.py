"""Show the lines of the kernels that a switch controls, straight from their files."""

import re
import textwrap
from inspect import signature

from IPython.display import Markdown, display

from benchdata import InputError
from labbook import kernels
from labbook.locations import DATA, PACKAGE

LANGUAGES = {"cpu": "Numba", "gpu": "Triton"}


def show_switch(switch: str) -> None:
    """Show the lines of our CPU and GPU kernels that a switch controls.

    - switch: an argument of `labbook.kernels.softmax` or `attention`, such as `splits`.
    """
    blocks = _code_blocks(switch)
    if not blocks:
        arguments = [*signature(kernels.softmax).parameters, *signature(kernels.attention).parameters]
        switches = [name for name in arguments if _code_blocks(name)]
        raise InputError(f"The kernels have no switch {switch!r}. Choose from {', '.join(switches)}.")
    display(Markdown("\n\n".join(blocks)))  # in Markdown, the colours follow the reader's theme


def show_rung(rung: int) -> None:
    """Show the lines of our kernel for llama.cpp that make one rung of its ladder.

    - rung: its number, from 0.
    """
    marked = re.compile(rf"^ *// rung {rung}\n(.*?)^ *// end$", re.MULTILINE | re.DOTALL)
    blocks = []
    for path in sorted((DATA / "replays" / "decode-attn").glob("*.h")):
        for code in marked.findall(path.read_text(encoding="utf-8")):
            blocks.append(f"In decode-attn/{path.name}:\n\n```cpp\n{textwrap.dedent(code)}```")
    if not blocks:
        raise InputError(f"The kernel has no rung {rung!r}.")
    display(Markdown("\n\n".join(blocks)))


def _code_blocks(switch: str) -> list[str]:
    """Return Markdown for each file with paragraphs of code that open with a comment like `# splits: ...`."""
    paragraph = re.compile(rf"^( *)# {re.escape(switch)}: .*\n(?:\1.+\n)*", re.MULTILINE)
    blocks = []
    for device, language in LANGUAGES.items():
        for path in sorted((PACKAGE / "kernels" / device).glob("*.py")):
            matches = paragraph.finditer(path.read_text(encoding="utf-8"))
            if code := "\n".join(textwrap.dedent(match[0]) for match in matches):
                blocks.append(f"**{language}**, in kernels/{device}/{path.name}\n\n```python\n{code}```")
    return blocks
