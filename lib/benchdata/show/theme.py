"""The one theme that all figures share."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.scale import LogScale
from matplotlib.text import Text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, GREY, PALE = "#56B4E9", "#D55E00", "#6B6B6B", "#ECECEC"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED]
MARKERS = ["s", "o", "^", "D", "v", "<", "P"]
STYLES = {
    "before": {"color": GREY, "marker": "o"},
    "after": {"color": BLUE, "marker": "s"},
    "prompt": {"color": ORANGE, "marker": "^"},
    "generation": {"color": GREEN, "marker": "D"},
    "both": {"color": SKY, "marker": "v"},
    "op": {"color": PINK, "marker": "P"},
}
CJK_FONT = re.compile(
    "CJK|Source Han|WenQuanYi|Droid Sans Fallback|PingFang|Hiragino Sans|YaHei|Malgun|Yu Gothic"
)
# Each font stands in for the characters that those before it lack.
FONTS = ["DejaVu Sans", *sorted(filter(CJK_FONT.search, fontManager.get_font_names()))[:3]]
RC_PARAMS = {
    **sns.axes_style("whitegrid"),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,  # it may lie over the data
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titley": None,  # above any ticks at the top
    "axes.labelsize": 11,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "legend.fontsize": 10,
    "legend.title_fontsize": 10,
    "font.family": FONTS,
    "grid.color": PALE,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "lines.markersize": 6,
    "text.parse_math": False,  # a $ in a model's name is a $
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the theme to the figures that are made or saved in this block, and to no others."""
    with mpl.rc_context(RC_PARAMS):
        yield


def nth_style(number: int) -> dict[str, str]:
    """Return the colour and marker of a plot's line, counted from 0."""
    return {"color": PALETTE[number % len(PALETTE)], "marker": MARKERS[number % len(MARKERS)]}


def lacks_glyphs(figure: Figure) -> bool:
    """Tell whether the figure has a character that none of our fonts can draw."""
    characters = set("".join(text.get_text() for text in figure.findobj(Text)))
    return not all(character.isascii() or _has_glyph(character) for character in characters)


def _has_glyph(character: str) -> bool:
    return any(get_font(findfont(font)).get_char_index(ord(character)) for font in FONTS)


def as_bytes(figure: Figure, kind: str, **options: Any) -> bytes:
    """Save a figure as `png` or `svg`, in memory. An SVG leaves unknown characters to its viewer."""
    file = io.BytesIO()
    as_text = kind == "svg" and lacks_glyphs(figure)
    with warnings.catch_warnings(), mpl.rc_context({"svg.fonttype": "none" if as_text else "path"}):
        warnings.filterwarnings("ignore", "Glyph|.*constrained_layout")  # odd names are no reason to fuss
        figure.savefig(file, format=kind, dpi=200, **options)
    return file.getvalue()


class PlainLog(LogScale):
    """A logarithmic scale that is ticked with plain numbers, however narrow its range."""

    def __init__(self, *_: Axis, **options: Any) -> None:
        super().__init__(None, **options)  # matplotlib before 3.11 passes the axis, which no scale needs

    def set_default_locators_and_formatters(self, axis: Axis) -> None:
        axis.set_major_locator(_RoundTicks())
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:.12g}"))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_minor_formatter(ticker.NullFormatter())


class _RoundTicks(ticker.LogLocator):
    """Powers of two along x, where the sizes go; round decimals along y."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = sorted([vmin, vmax])
        if low <= 0 or high / low <= 3:
            return ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        if getattr(self.axis, "axis_name", "") == "x":
            return _powers_of_two(low, high)
        return _round_decimals(low, high)


def _powers_of_two(low: float, high: float) -> list[float]:
    powers = range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)
    max_ticks = 5 if high < 1000 else 4
    stride = math.ceil(len(powers) / max_ticks)
    return [2.0**power for power in powers if power % stride == 0]  # so that 1 is among them


def _round_decimals(low: float, high: float) -> list[float]:
    steps: list[float]
    if high / low > 300:
        steps = [1]
    elif high / low > 12:
        steps = [1, 2, 5]
    else:
        steps = [1, 1.5, 2, 3, 5, 7]
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    return [step * 10.0**decade for decade in decades for step in steps]
