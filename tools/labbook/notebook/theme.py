"""Dress the notebook once, so that a bare seaborn call or DataFrame looks right."""

import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure
from matplotlib.scale import register_scale

from benchdata.show import theme
from benchdata.table import Record

BASELINE = "#9A9A9A"
SETTINGS: dict[Any, Any] = {
    **theme.SETTINGS,
    **{"figure.figsize": (6.4, 3.4), "legend.handlelength": 3, "savefig.dpi": 200},
    **{"axes.xmargin": 0.1, "axes.ymargin": 0.08},  # or the ticks of two panels run into each other
}


def set_theme() -> None:
    """The first two colours are the baseline's and the change's. Log axes get plain numbers."""
    if (shell := get_ipython()) and shell.display_formatter:
        shell.run_line_magic("matplotlib", "inline")
        shell.display_formatter.formatters["image/png"].for_type(Figure, _as_picture)
        shell.display_formatter.formatters["image/svg+xml"].for_type(Figure, _as_drawing)
        shell.display_formatter.formatters["text/html"].for_type(Figure, _as_remark)
    mpl.rcParams.update(SETTINGS)
    sns.set_palette([BASELINE, *theme.PALETTE])
    warnings.filterwarnings("ignore", "Glyph")  # such a figure is also given as SVG
    register_scale(theme.PlainLog)
    pd.set_option("display.precision", 3)


def _as_picture(figure: Figure) -> tuple[bytes, Record] | None:
    """A sharp picture, with words for those who cannot see it."""
    if _is_blank(figure):
        return None
    picture, about = _drawn(figure, "png")
    return picture, about | {"width": int.from_bytes(picture[16:20]) // 2}  # a PNG states its width there


def _as_drawing(figure: Figure) -> tuple[str, Record] | None:
    """Where our fonts would draw boxes, the reader's browser may do better."""
    if not theme.lacks_glyphs(figure):
        return None
    drawing, about = _drawn(figure, "svg")
    return drawing.decode(), about


def _drawn(figure: Figure, kind: str) -> tuple[bytes, Record]:
    """The file, without the figure's foot. On a page, that becomes its caption."""
    feet = [words for words in figure.texts if words.get_gid() == theme.FOOT]
    for foot in feet:
        foot.set_visible(False)
    file = theme.as_bytes(figure, kind, bbox_inches="tight")
    for foot in feet:
        foot.set_visible(True)
    source = " ".join(word for foot in feet for word in foot.get_text().split())
    return file, {"alt": figure.get_label() or _in_words(figure), "source": source}


def _in_words(figure: Figure) -> str:
    """From its own labels, so that the words follow any change to the plot."""
    legends = filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)])
    parts = {
        "Across": [ax.get_xlabel() for ax in figure.axes],
        "Up": [ax.get_ylabel() for ax in figure.axes],
        "Rows": [tick.get_text() for ax in figure.axes if ax.yaxis.units for tick in ax.get_yticklabels()],
        "Legend": [entry.get_text() for legend in legends for entry in legend.get_texts()],
        "Panels": [ax.get_title() for ax in figure.axes],
    }
    listed = {part: ", ".join(dict.fromkeys(filter(None, words))) for part, words in parts.items()}
    return " ".join(["A plot.", *(f"{part}: {words}." for part, words in listed.items() if words)])


def _as_remark(figure: Figure) -> str | None:
    return '<p class="source">There are no rows for this figure.</p>' if _is_blank(figure) else None


def _is_blank(figure: Figure) -> bool:
    """Whether it has axes and nothing in them but reference lines, which span only one direction."""
    return bool(figure.axes) and not any(
        np.isfinite(ax.dataLim.get_points()).all() or ax.texts for ax in figure.axes
    )
