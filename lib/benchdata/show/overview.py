"""One figure for any comparison: all sides against a setting, or else the speedups."""

from textwrap import shorten
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.show.comparisons import basis
from benchdata.show.labels import constants, differing, labels
from benchdata.show.panels import finish, new_figure, ratio_axis, size_axis, wrapped
from benchdata.show.theme import LOOKS, PALETTE, look, styled
from benchdata.table import column, drop_empty_columns, format_cell, is_setting

MOST_PANELS, MOST_DOTS = 12, 40


def draw(rows: pd.DataFrame, baseline: str, threshold: float, x: str | None = None) -> tuple[Figure, str]:
    """The figure, and words for those who cannot see it."""
    choices = [name for name in differing(rows) if is_setting(name) and rows[name].nunique() > 1]
    if x and not (x := next((name for name in choices if name.lower() == x.lower()), None)):
        raise InputError(
            f"--plot-x needs a setting with several values here: {', '.join(choices) or 'none'}."
        )
    sizes = ["depth", "B", "kv"] if rows["side"].nunique() <= len(PALETTE) else []  # or colours would repeat
    usual = (name for name in sizes if name in choices and rows[name].notna().all())
    source = f"Derived from the compared files. {basis(rows)}"
    with styled():
        if (axis := x or next(usual, None)) and len(panels := _panels(rows, axis)) <= MOST_PANELS:
            figure, axes = new_figure(len(panels), 3.3)
            for ax, (title, panel) in zip(axes, panels, strict=True):
                _plot_sides(panel, axis, baseline, list(rows["side"].unique()), ax).set_title(title)
            alt = f"The figures of each side against {axis}, with a panel for each other setting."
            has_bars = rows.filter(regex="^info_(before|after)_stddev$").notna().any(axis=None)
            source += " Bars: ± one standard deviation." * bool(has_bars)
        elif x:
            raise InputError(
                f"Against {x}, this takes more than {MOST_PANELS} panels. Keep fewer rows with --where."
            )
        else:
            figure = _speedups(rows, baseline, threshold)
            alt = "Each row's speedup with its range, on a logarithmic axis, against the threshold."
        finish(figure, f"{source} {shorten(constants(rows), 180)}")
    figure.set_label(alt)
    return figure, alt


def _panels(rows: pd.DataFrame, x: str) -> list[tuple[str, pd.DataFrame]]:
    rows = rows[rows[x].notna()]
    follows_x = ["size", "params", "file"] if x == "model" else []
    others = ["tool", "unit", *(name for name in differing(rows) if name not in (x, *follows_x))]
    groups = rows.groupby(others, sort=False, dropna=False).ngroup()
    firsts = rows[~groups.duplicated()].head(MOST_PANELS + 1)
    # With the depth taken out, llama-bench's test names still tell the panels apart.
    titles = (
        labels(with_extras(firsts.assign(depth=0)))
        if x == "depth"
        else labels(firsts, ignore=[x, *follows_x])
    )
    return [(title, drop_empty_columns(rows[groups == groups[place]])) for place, title in titles.items()]


def _plot_sides(rows: pd.DataFrame, x: str, baseline: str, sides: list[str], ax: Axes) -> Axes:
    is_numeric = pd.api.types.is_numeric_dtype(rows[x])
    rows = rows.sort_values(x) if is_numeric else rows.assign(**{x: rows[x].map(format_cell).map(wrapped)})
    larger: dict[str, Any] = {"markersize": 9}
    lines = [(baseline, rows.drop_duplicates(x), "before", LOOKS["before"] | larger)]
    lines += [(side, rows[rows["side"] == side], "after", look(place)) for place, side in enumerate(sides)]
    for name, line, figure, style in lines:
        label = f" {name}" if name.startswith("_") else name  # matplotlib hides those
        ax.plot(line[x], line[figure], label=label, linestyle="-" if is_numeric else "", **style)
        deviation = column(line, f"info_{figure}_stddev")
        ax.vlines(line[x], line[figure] - deviation, line[figure] + deviation, color=style["color"])
    if is_numeric:
        size_axis(ax, rows[x])
    else:
        ax.set(xlabel=x, xmargin=0.2)
        ax.tick_params("x", rotation=30, labelsize=8)
    ax.set(ylabel=rows["unit"].iloc[0], ylim=(0, 1.05 * ax.dataLim.y1))
    return ax


def _speedups(rows: pd.DataFrame, baseline: str, threshold: float) -> Figure:
    sides = rows["side"].unique()
    title = f"{sides[0] if len(sides) == 1 else 'each side'} against {baseline}"
    if len(rows) > MOST_DOTS:
        ranked, half = rows.sort_values("speedup"), MOST_DOTS // 2
        title += f": the {half} worst and {half} best of {len(rows)} rows"
        rows = pd.concat([ranked.head(half), ranked.tail(half)])
    rows = drop_empty_columns(rows.assign(label=rows["side"]) if len(sides) > 1 else rows)
    lines = max(wrapped(name).count("\n") + 1 for name in labels(rows))
    figure, (ax,) = new_figure(1, 1.9 + (0.1 + 0.17 * lines) * len(rows))
    plot_ratios(rows, ax=ax, threshold=threshold).set_title(title)
    return figure


def plot_ratios(rows: pd.DataFrame, *, ax: Axes, threshold: float) -> Axes:
    """Each row's speedup as a dot, with its range where it has one."""
    rows = rows.reset_index(drop=True)
    for phase, group in rows.groupby("phase", sort=False):
        ax.plot(group["speedup"], group.index, linestyle="", label=phase, **LOOKS[phase])
        ax.hlines(group.index, group["low"], group["high"], color=LOOKS[phase]["color"])
    ax.set_yticks(rows.index, [wrapped(name) for name in labels(rows)])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ratio_axis(ax, threshold)
    return ax
