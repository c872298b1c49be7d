"""One figure for any comparison: all sides against a setting, or else the speedups."""

from textwrap import shorten
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labbook.errors import InputError
from labbook.measurements import is_setting, tidy
from labbook.views import plots
from labbook.views.labels import constants, labels, varying
from labbook.views.table import text

MOST_PANELS, MOST_DOTS = 12, 40


def draw(rows: pd.DataFrame, baseline: str, threshold: float, x: str | None = None) -> tuple[Figure, str]:
    """The figure, and words for those who cannot see it."""
    choices = [name for name in varying(rows) if is_setting(name) and rows[name].nunique() > 1]
    if x and not (x := next((name for name in choices if name.lower() == x.lower()), None)):
        raise InputError(
            f"--plot-x needs a setting with several values here: {', '.join(choices) or 'none'}."
        )
    usual = (name for name in ("depth", "B", "kv") if name in choices and rows[name].notna().all())
    basis = f"{rows['confirmed'].sum()} of {len(rows)} verdicts are confirmed by launches in turn"
    with plots.styled():
        if (axis := x or next(usual, None)) and len(panels := _panels(rows, axis)) <= MOST_PANELS:
            figure, axes = plots.new_figure(len(panels), 3.3)
            for ax, (title, panel) in zip(axes, panels, strict=True):
                _plot_sides(panel, axis, baseline, list(rows["side"].unique()), ax).set_title(title)
            alt = f"The figures of each side against {axis}, with a panel for each other setting."
        elif x:
            raise InputError(
                f"Against {x}, this takes more than {MOST_PANELS} panels. Keep fewer rows with --where."
            )
        else:
            figure = _speedups(rows, baseline, threshold)
            alt = "Each row's speedup with its range, on a logarithmic axis, against the threshold."
        plots.finish(figure, f"Derived from the compared files; {basis}. {shorten(constants(rows), 180)}")
    return figure, alt


def _panels(rows: pd.DataFrame, x: str) -> list[tuple[str, pd.DataFrame]]:
    rows = rows[rows[x].notna()]
    follows_x = ["size", "params", "file"] if x == "model" else []
    others = ["tool", "unit", *(name for name in varying(rows) if name not in (x, *follows_x))]
    groups = rows.groupby(others, sort=False, dropna=False).ngroup()
    firsts = rows[~groups.duplicated()].head(MOST_PANELS + 1)
    # With the depth taken out, llama-bench's test names still tell the panels apart.
    titles = labels(firsts.assign(depth=0)) if x == "depth" else labels(firsts, ignore=[x, *follows_x])
    return [(title, tidy(rows[groups == groups[place]])) for place, title in titles.items()]


def _plot_sides(rows: pd.DataFrame, x: str, baseline: str, sides: list[str], ax: Axes) -> Axes:
    is_numeric = pd.api.types.is_numeric_dtype(rows[x])
    rows = rows.sort_values(x) if is_numeric else rows.assign(**{x: rows[x].map(text).map(plots.wrapped)})
    larger: dict[str, Any] = {"markersize": 9}
    lines = [(baseline, rows.drop_duplicates(x), "before", plots.LOOKS["before"] | larger)]
    lines += [
        (side, rows[rows["side"] == side], "after", plots.look(place)) for place, side in enumerate(sides)
    ]
    for name, line, figure, look in lines:
        label = f" {name}" if name.startswith("_") else name  # matplotlib hides those
        ax.plot(line[x], line[figure], label=label, linestyle="-" if is_numeric else "", **look)
    if is_numeric:
        plots.size_axis(ax, rows[x])
    else:
        ax.set(xlabel=x, xmargin=0.2)
        ax.tick_params("x", rotation=30, labelsize=8)
    ax.set(ylabel=rows["unit"].iloc[0], ylim=(0, 1.1 * rows[["before", "after"]].max(axis=None)))
    return ax


def _speedups(rows: pd.DataFrame, baseline: str, threshold: float) -> Figure:
    sides = rows["side"].unique()
    title = f"{sides[0] if len(sides) == 1 else 'each side'} against {baseline}"
    if len(rows) > MOST_DOTS:
        ranked, half = rows.sort_values("speedup"), MOST_DOTS // 2
        title += f": the {half} worst and {half} best of {len(rows)} rows"
        rows = pd.concat([ranked.head(half), ranked.tail(half)])
    rows = tidy(rows.assign(label=rows["side"]) if len(sides) > 1 else rows)
    lines = max(plots.wrapped(name).count("\n") + 1 for name in labels(rows))
    figure, (ax,) = plots.new_figure(1, 1.9 + (0.1 + 0.17 * lines) * len(rows))
    plots.plot_ratios(rows, ax=ax, threshold=threshold).set_title(title)
    return figure
