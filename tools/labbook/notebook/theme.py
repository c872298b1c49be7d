"""Dress the notebook once, so that a bare seaborn call or DataFrame looks right."""

import warnings
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure
from matplotlib.scale import register_scale

from benchdata.show import html, theme
from benchdata.show.picture import Picture
from benchdata.table import PHASES, Record
from labbook.notebook.flat import flat_table
from labbook.notebook.shell import prepare_shell

BASELINE_COLOUR = "#9A9A9A"
PHASE_COLOURS = {phase: theme.STYLES[phase]["color"] for phase in PHASES}
RC_PARAMS: dict[Any, Any] = {
    **theme.RC_PARAMS,
    "figure.figsize": (6.4, 3.4),
    "legend.handlelength": 3,
    "savefig.dpi": 200,
    "axes.xmargin": 0.1,  # or the ticks of two panels run into each other
    "axes.ymargin": 0.08,
    "axes.titley": 1,  # searching for a title's place takes a fifth of a plot's time
}


def set_theme() -> None:
    """Style all later plots and DataFrames of this process.

    The first two colours are the baseline's and the change's. matplotlib's "log" scale is replaced
    by one that is ticked with plain numbers. In a notebook, each figure gets an alt text, and a DataFrame
    is shown as a flat table: without row numbers, and with its constant settings in a note. A cell that
    starts with `%%compare` then takes pasted results.
    """
    if (shell := get_ipython()) and shell.display_formatter:
        shell.run_line_magic("matplotlib", "inline")
        plt.uninstall_repl_displayhook()  # it draws each figure once more, for a window that is not there
        shell.display_formatter.formatters["image/png"].for_type(Figure, _as_png)
        shell.display_formatter.formatters["image/svg+xml"].for_type(Figure, _as_svg)
        shell.display_formatter.formatters["text/html"].for_type(Figure, _as_html)
        shell.display_formatter.formatters["text/html"].for_type(pd.DataFrame, _as_table)
        prepare_shell(shell)
    mpl.rcParams.update(RC_PARAMS)
    sns.set_palette([BASELINE_COLOUR, *theme.PALETTE])
    warnings.filterwarnings("ignore", "Glyph")  # such a figure is also given as SVG
    register_scale(theme.PlainLog)
    pd.set_option("display.precision", 3)


def _as_table(frame: pd.DataFrame) -> str:
    return html.table(flat_table(frame, pd.get_option("display.max_rows") or None))


def _as_png(figure: Figure) -> tuple[bytes, Record] | None:
    """Render a figure at twice the width at which it is shown, so that it stays sharp."""
    if _is_blank(figure):
        return None
    png, metadata = _render(figure, "png")
    pixels = int.from_bytes(png[16:20])  # a PNG states its width there
    return png, metadata | {"width": pixels // 2}


def _as_svg(figure: Figure) -> tuple[str, Record] | None:
    """Add an SVG where our fonts would draw boxes: the reader's browser may do better."""
    if not theme.lacks_glyphs(figure):
        return None
    svg, metadata = _render(figure, "svg")
    return svg.decode(), metadata


def _as_html(figure: Figure) -> str | None:
    """Put a sentence in place of a figure without data."""
    return '<p class="source">There are no rows for this figure.</p>' if _is_blank(figure) else None


def _render(figure: Figure, kind: str) -> tuple[bytes, Record]:
    """Return the file, and the output's metadata, from which a page takes the alt text and the caption."""
    if isinstance(figure, Picture):
        with figure.caption_hidden():
            file = theme.as_bytes(figure, kind, bbox_inches="tight")
        return file, {"alt": figure.alt, "source": figure.caption}
    return theme.as_bytes(figure, kind, bbox_inches="tight"), {"alt": _alt_text(figure), "source": ""}


def _alt_text(figure: Figure) -> str:
    """Describe a figure by its own labels, so that the words follow any change to the plot."""
    legends = filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)])
    labels_by_part = {
        "Across": [ax.get_xlabel() for ax in figure.axes],
        "Up": [ax.get_ylabel() for ax in figure.axes],
        "Rows": [tick.get_text() for ax in figure.axes if ax.yaxis.units for tick in ax.get_yticklabels()],
        "Legend": [entry.get_text() for legend in legends for entry in legend.get_texts()],
        "Panels": [ax.get_title() for ax in figure.axes],
    }
    sentences = ["A plot."]
    for part, labels in labels_by_part.items():
        if distinct := dict.fromkeys(label for label in labels if label):
            sentences.append(f"{part}: {', '.join(distinct)}.")
    return " ".join(sentences)


def _is_blank(figure: Figure) -> bool:
    """Tell whether a figure has axes with nothing in them but reference lines, which span one direction."""
    has_content = any(np.isfinite(ax.dataLim.get_points()).all() or ax.texts for ax in figure.axes)
    return bool(figure.axes) and not has_content
