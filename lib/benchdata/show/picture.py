"""The kind of figure that the library draws: one with a caption and an alt text, which pyplot never sees."""

import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchdata.show.theme import GREY, as_bytes, styled

WIDTH = 6.4  # inches; narrow enough for the text to stay legible on a phone
LINE_HEIGHT = 0.23  # inches, of a legend or a title
# How many characters fit across the figure.
CAPTION_CHARACTERS = 95
LEGEND_CHARACTERS = 80
TITLE_CHARACTERS = 56
MARKER_CHARACTERS = 7  # the room that a legend's marker takes


class Picture(Figure):
    """A figure that keeps our theme, and shows itself in a notebook with or without pyplot.

    - height: in inches.
    - alt: a sentence for those who cannot see the figure.
    - caption: where its numbers come from. It is printed at the foot.
    """

    def __init__(self, height: float, alt: str, caption: str) -> None:
        super().__init__(figsize=(WIDTH, height), layout="constrained")
        self.alt = alt
        self.caption = caption
        lines = textwrap.fill(caption, CAPTION_CHARACTERS)
        self._foot = self.supxlabel(lines, x=0.01, ha="left", fontsize=8.5, color=GREY)

    def add_panels(self, count: int, columns: int, sharey: bool = False) -> list[Axes]:
        """Add so many axes, row by row."""
        grid = self.subplots(math.ceil(count / columns), columns, squeeze=False, sharey=sharey)
        for spare in grid.flat[count:]:
            spare.remove()
        return list(grid.flat[:count])

    def add_legend(self, title: str = "") -> None:
        """Gather the labels of all panels in one legend above them, and grow to make room for it."""
        handles_by_label: dict[str, Artist] = {}
        for ax in self.axes:
            handles, labels = ax.get_legend_handles_labels()
            handles_by_label.update(zip(labels, handles, strict=True))
            if own_legend := ax.get_legend():
                own_legend.remove()
        entry_width = max(map(len, handles_by_label)) + MARKER_CHARACTERS
        columns = max(LEGEND_CHARACTERS // entry_width, 1)
        labels = [wrap(label, LEGEND_CHARACTERS - MARKER_CHARACTERS, 2) for label in handles_by_label]
        title = wrap(title, TITLE_CHARACTERS, 4)
        handles = list(handles_by_label.values())
        self.legend(handles, labels, title=title, ncols=columns, loc="outside upper center")
        lines = math.ceil(len(labels) / columns) + "".join([title, *labels]).count("\n")
        self.set_figheight(self.get_figheight() + LINE_HEIGHT * lines)

    @contextmanager
    def caption_hidden(self) -> Iterator[None]:
        """Leave the caption out of files that are saved in this block, for a page that sets it as text."""
        self._foot.set_visible(False)
        try:
            yield
        finally:
            self._foot.set_visible(True)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():  # some parts, such as ticks, are made only now
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_bytes(self, "png"), {"width": round(100 * self.get_figwidth())}


def wrap(text: str, width: int, max_lines: int) -> str:
    """Break a text into lines, and cut off what does not fit."""
    return textwrap.fill(text, width, max_lines=max_lines, placeholder=" …")
