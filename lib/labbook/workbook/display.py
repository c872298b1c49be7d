"""Put sentences, tables and figures on the page. Text from users' files stays text."""

import inspect
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from IPython.display import Image, display
from markdown_it import MarkdownIt
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labbook.measurements import tidy
from labbook.notebook.notes import opening, provenance, show
from labbook.views import html
from labbook.views.labels import labels
from labbook.views.panels import WIDTH, finish, new_figure
from labbook.views.table import Table
from labbook.views.theme import as_bytes, styled

# No links, images or HTML, so a name from a benchmark log can do no harm in a sentence.
MARKDOWN = MarkdownIt("zero").enable(["emphasis", "backticks", "list", "escape"])


def to_html(words: str) -> Markup:
    lines = "\n".join(line.strip() for line in inspect.cleandoc(words).splitlines())
    lines = lines.replace(" %", "\xa0%").replace(" = ", "\xa0=\xa0")  # never break a line there
    return Markup('<div class="tex2jax_ignore">{}</div>').format(Markup(MARKDOWN.render(lines)))


def say(words: str) -> None:
    """Show computed prose. It may use Markdown's emphasis, code and lists."""
    show(to_html(words))


def show_table(title: str, cells: pd.DataFrame, *notes: str) -> None:
    show(html.table(Table(title, cells, notes)))


@contextmanager
def figure(alt: str, origin: str, count: int = 1, *, height: float = 3.5, **options: Any) -> Iterator[Any]:
    """Give the block axes to draw on (a list, if `count` is above 1), then show the figure.

    `alt` describes it to those who cannot see it; `origin` says where its numbers come from.
    """
    with styled():
        drawing, axes = new_figure(count, height, **options)
        yield axes if count > 1 else axes[0]
        finish(drawing, origin)
    show_figure(drawing, alt)


def show_figure(drawing: Figure, alt: str) -> None:
    display(Image(as_bytes(drawing, "png"), alt=alt, width=round(110 * WIDTH)))


def show_source(sentence: Markup, title: str, warnings: Sequence[str]) -> None:
    """Open a page with whose figures it rests on, and all that did not go smoothly with them."""
    show(opening(sentence, title, warnings))


@contextmanager
def panels(
    rows: pd.DataFrame, within: Collection[str], alt: str, origin: str, **options: Any
) -> Iterator[list[tuple[Axes, pd.DataFrame]]]:
    """A `figure` with a panel for each group of rows that differ only in the columns `within`."""
    groups = list(rows.groupby(labels(rows, ignore=within), sort=False))
    with figure(alt, origin, len(groups), **options) as drawn:
        axes = drawn if len(groups) > 1 else [drawn]
        for ax, (name, _) in zip(axes, groups, strict=True):
            ax.set_title(name)
        yield [(ax, tidy(group)) for ax, (_, group) in zip(axes, groups, strict=True)]


@contextmanager
def diagram(alt: str, count: int = 1, **options: Any) -> Iterator[Any]:
    """A `figure` without axes, for a picture of an idea."""
    with figure(alt, "An illustration: nothing here is measured.", count, **options) as drawn:
        for ax in drawn if count > 1 else [drawn]:
            ax.set_axis_off()
        yield drawn


def colophon(
    paths: Sequence[Any], parameters: dict[str, Any], commands: Sequence[str] = (), ours: Sequence[str] = ()
) -> None:
    """End a page with what it takes to make it again."""
    given = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items()]
    show(
        html.colophon(
            provenance(paths)
            | {"Posted commands": commands, "Our own measurements": ours, "Parameters": given}
        )
    )
