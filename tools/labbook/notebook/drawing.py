"""Small parts for the pictures of an idea."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from benchdata.show.theme import GREY


def boxes(ax: Axes, x: float, y: float, texts: Sequence[object], colour: str, width: float = 1) -> None:
    """A row of labelled boxes, 1 high, whose lower left corner is at (x, y)."""
    for place, words in enumerate(texts):
        left = x + place * width
        ax.add_patch(
            Rectangle(
                (left, y),
                width,
                1,
                facecolor=to_rgba(colour, 0.35),
                edgecolor="white",
                linewidth=1.5,
            )
        )
        ax.text(left + width / 2, y + 0.5, str(words), ha="center", va="center")
    ax.autoscale_view()


def arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": GREY})


def caption(ax: Axes, x: float, y: float, words: str) -> None:
    """Words to the left of a row of boxes."""
    ax.text(x - 0.25, y + 0.5, words, ha="right", va="center", fontsize=10)
