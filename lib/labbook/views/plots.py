"""Plots of a comparison's rows, and the one look that all figures share."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labbook.views.labels import labels

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, GREY, PALE = "#56B4E9", "#D55E00", "#6B6B6B", "#ECECEC"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED]
LOOKS: dict[str, dict[str, Any]] = {
    "before": {"color": GREY, "marker": "o"},
    "after": {"color": BLUE, "marker": "s"},
    "prompt": {"color": ORANGE, "marker": "^"},
    "generation": {"color": GREEN, "marker": "D"},
    "both": {"color": SKY, "marker": "v"},
    "op": {"color": PINK, "marker": "P"},
}
AXIS_TITLES = {
    "B": "parallel sequences, B",
    "kv": "KV length (positions)",
    "N_KV": "tokens in the cache, N_KV",
    "tg": "tokens generated",
    "pp": "prompt tokens",
    "depth": "depth (cached tokens)",
    "length": "scores in a row",
    "splits": "pieces",
    "tile": "queries handled together",
    "update_every": "positions between updates",
}
WIDTH = 6.4  # inches; narrow enough for the text to stay legible on a phone


@contextmanager
def styled() -> Iterator[None]:
    """Our look, for figures that are made and saved inside the block."""
    settings = {
        **sns.axes_style("whitegrid"),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        **dict.fromkeys(["font.size", "axes.titlesize", "axes.labelsize"], 11),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 10),
        "font.sans-serif": ["DejaVu Sans"],
        "grid.color": PALE,
        "axes.prop_cycle": f"cycler(color={PALETTE})",
        "lines.markersize": 6,
        "text.parse_math": False,  # a $ in a model's name is a $
    }
    with mpl.rc_context(settings):
        yield


def look(place: int) -> dict[str, Any]:
    """The colour and marker of the first, second, … line."""
    return {"color": PALETTE[place % len(PALETTE)], "marker": "so^Dv<P"[place % 7]}


def new_figure(panels: int, height: float, columns: int = 2, **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, in rows of `height` inches."""
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    figure = Figure(figsize=(WIDTH, rows * height), layout="constrained")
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
        ax.set_title(textwrap.fill(ax.get_title(), round(90 * ax.get_position().width)))
    if entries:
        widths = [len(name) + 7 for name in entries]  # in characters, of which about 84 fit
        columns = len(entries) if sum(widths) < 84 else max(1, 84 // max(widths))
        figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=columns)
    figure.supxlabel(textwrap.fill(origin, 95), x=0.01, ha="left", fontsize=8.5, color=GREY)


def as_bytes(figure: Figure, kind: str) -> bytes:
    """A `png` or `svg` file."""
    file = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|.*constrained_layout")  # odd names are no reason to fuss
        figure.savefig(file, format=kind, dpi=200)
    return file.getvalue()


def plot_sides(
    rows: pd.DataFrame,
    x: str,
    *,
    ax: Axes,
    names: tuple[str, str] = ("before", "after"),
    log: bool = False,
) -> Axes:
    """Both sides' figures against one setting, on an axis that starts at zero or is logarithmic."""
    for side, name, size in zip(("before", "after"), names, (9, 6), strict=True):
        sns.lineplot(rows, x=x, y=side, estimator=None, label=name, markersize=size, ax=ax, **LOOKS[side])
    size_axis(ax, rows[x])
    ax.set(ylabel=rows["unit"].iloc[0], ymargin=0.08)
    if log:
        log_axis(ax, "y")
    else:
        ax.update_datalim([(rows[x].iloc[0], 0)])
        ax.lines[-1].sticky_edges.y.append(0)
        ax.autoscale(axis="y")
    return ax


def plot_speedup(rows: pd.DataFrame, x: str, *, ax: Axes, threshold: float) -> Axes:
    """The speedup against one setting, with a line for each phase."""
    for phase, group in rows.groupby("phase", sort=False):
        sns.lineplot(group, x=x, y="speedup", estimator=None, label=phase, ax=ax, **LOOKS[phase])
        ax.vlines(group[x], group["low"], group["high"], color=LOOKS[phase]["color"])
    size_axis(ax, rows[x])
    ratio_axis(ax, "y", threshold)
    return ax


def plot_lines(rows: pd.DataFrame, x: str, y: str, by: str, *, ax: Axes, names: Sequence[Any] = ()) -> Axes:
    """A line for each value of the column `by`. Panels that are given the same `names` match in looks."""
    for place, name in enumerate(names or rows[by].unique()):
        line = rows[rows[by] == name].sort_values(x)
        if len(line):
            label = name if isinstance(name, str) else f"{by} = {name}"
            ax.plot(line[x], line[y], label=label, **LOOKS.get(name, look(place)))
    size_axis(ax, rows[x])
    return ax


def plot_ratios(rows: pd.DataFrame, *, ax: Axes, threshold: float) -> Axes:
    """Each row's speedup as a dot, with its range where it has one."""
    rows = rows.reset_index(drop=True)
    for phase, group in rows.groupby("phase", sort=False):
        ax.plot(group["speedup"], group.index, linestyle="", label=phase, **LOOKS[phase])
        ax.hlines(group.index, group["low"], group["high"], color=LOOKS[phase]["color"])
    ax.set_yticks(rows.index, [wrapped(name) for name in labels(rows)])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ratio_axis(ax, "x", threshold)
    return ax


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


def ratio_axis(ax: Axes, which: str, threshold: float) -> None:
    """Make axis `x` or `y` a log scale of speedups, with a line at 1 and the threshold as a band."""
    limit = 1 + threshold / 100
    line, band = (ax.axvline, ax.axvspan) if which == "x" else (ax.axhline, ax.axhspan)
    line(1, color=GREY, linewidth=1, zorder=1)
    band(1 / limit, limit, color=GREY, alpha=0.15, linewidth=0, label=f"±{threshold:g} % threshold")
    ax.set(**{f"{which}label": "speedup (above 1 is faster)"})
    log_axis(ax, which)


def log_axis(ax: Axes, which: str) -> None:
    """Make axis `x` or `y` logarithmic, ticked with plain numbers however narrow its range."""
    ax.set(**{f"{which}scale": "log"})
    ax.autoscale(axis="x" if which == "x" else "y")
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    steps = [1] if high / low > 300 else [1, 2, 5] if high / low > 12 else [1, 1.5, 2, 3, 5, 7]
    axis.set_major_locator(
        ticker.LogLocator(subs=steps) if high / low > 3 else ticker.MaxNLocator(6, steps=[1, 2, 5, 10])
    )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())
