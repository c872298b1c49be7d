"""The frame of a figure that the library draws: its panels, axes, legend and foot."""

import math
import textwrap
import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchdata.show.theme import FOOT, GREY, PlainLog, as_bytes, styled

AXIS_TITLES = {
    "B": "parallel sequences, B",
    "kv": "KV length (positions)",
    "tg": "tokens generated",
    "pp": "prompt tokens",
    "depth": "depth (cached tokens)",
}
WIDTH = 6.4  # inches; narrow enough for the text to stay legible on a phone


class Picture(Figure):
    """A figure that keeps our look, and shows itself in a notebook with or without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():  # some parts, such as ticks, are made only now
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_bytes(self, "png"), {"width": round(100 * self.get_figwidth())}


def new_figure(panels: int, height: float, columns: int = 2, **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, in rows of `height` inches."""
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    figure = Picture(figsize=(WIDTH, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def finish(figure: Figure, origin: str) -> None:
    """Give all panels one legend above them, and say below where the numbers come from."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    with warnings.catch_warnings(action="ignore"):  # of missing glyphs
        figure.draw_without_rendering()  # now the panels have their true widths
    for ax in figure.axes:
        room = max(round(62 * ax.get_position().width), 20)  # characters
        ax.set_title(textwrap.fill(ax.get_title(), room, max_lines=6, placeholder=" …"))
    extra = 0.18 * max(ax.get_title().count("\n") for ax in figure.axes)  # inches
    if entries:
        names = [textwrap.fill(name, 60, max_lines=2, placeholder=" …") for name in entries]
        widths = [min(len(name), 60) + 7 for name in names]  # in characters, of which about 84 fit
        columns = len(names) if sum(widths) < 84 else max(1, 76 // max(widths))
        figure.legend(list(entries.values()), names, loc="outside upper center", ncols=columns)
        extra += 0.22 * ((len(names) - 1) // columns + "".join(names).count("\n"))
    figure.set_figheight(figure.get_figheight() + extra)
    figure.supxlabel(textwrap.fill(origin, 95), x=0.01, ha="left", fontsize=8.5, color=GREY, gid=FOOT)


def wrapped(name: str) -> str:
    return textwrap.fill(name, 40, max_lines=3, placeholder=" …")


def size_axis(ax: Axes, sizes: pd.Series) -> None:
    """Tick the x axis at the measured sizes, on a base-2 scale where they grow by factors."""
    ax.set_xlabel(AXIS_TITLES.get(str(sizes.name), str(sizes.name)))
    ticks = np.unique(sizes)
    steps = np.diff(ticks)
    if len(ticks) > 2 and ticks[0] > 0 and steps[-1] >= 2 * steps[0]:
        ax.set_xscale("log", base=2)
    elif len(ticks) > 3 and ticks[0] == 0 and steps[-1] >= 2 * steps[0]:
        ax.set_xscale("symlog", base=2, linthresh=ticks[1], linscale=0.5)
    room = int(12 * ax.get_position().width * 6 / (len(f"{ticks[-1]:.0f}") + 2))
    shown = ticks[:: math.ceil(len(ticks) / room)]
    ax.set_xticks(shown, [f"{tick:.12g}" for tick in shown])
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.margins(x=0.07)


def ratio_axis(ax: Axes, threshold: float) -> None:
    """Make the x axis a log scale of speedups, with a line at 1 and the threshold as a band."""
    limit = 1 + threshold / 100
    ax.axvline(1, color=GREY, linewidth=1, zorder=1)
    ax.axvspan(1 / limit, limit, color=GREY, alpha=0.15, linewidth=0, label=f"±{threshold:g} % threshold")
    ax.set(xlabel="speedup (above 1 is faster)", xscale=PlainLog(ax.xaxis))
    ax.autoscale(axis="x")
