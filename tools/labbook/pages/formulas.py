"""Markdown as Jupyter shows it, but with formulas as MathML, which a browser draws without a script."""

from xml.etree import ElementTree

import jinja2
from jinja2.runtime import Context
from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


class FormulaRenderer(IPythonRenderer):
    """A formula that cannot be converted stays as it was typed."""

    def inline_math(self, body: str) -> str:
        return _as_mathml(body, "inline") or super().inline_math(body)

    def block_math(self, body: str) -> str:
        return _as_mathml(body, "block") or super().block_math(body)

    def latex_environment(self, name: str, body: str) -> str:
        whole = rf"\begin{{{name}}}{body}\end{{{name}}}"
        return _as_mathml(whole, "block") or super().latex_environment(name, body)


@jinja2.pass_context
def markdown_with_formulas(context: Context, source: str) -> str:
    """Render a cell's Markdown, with its pictures embedded. This is a filter for nbconvert's templates."""
    renderer = FormulaRenderer(
        escape=False,
        embed_images=True,
        exclude_anchor_links=True,
        attachments=context["cell"].get("attachments"),
        path=context["resources"]["metadata"]["path"],
    )
    return MarkdownWithMath(renderer=renderer).render(source)


def _as_mathml(latex: str, display: str) -> str | None:
    try:
        mathml = convert(latex.replace("{aligned}", "{align*}"), display=display)  # it knows only the latter
        ElementTree.fromstring(mathml)  # what it does not know can come out malformed
    except Exception:  # its errors share no class of their own
        return None
    return mathml
