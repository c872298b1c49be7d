"""The plots that those notebooks call, under the names that they use."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from labbook.views.overview import plot_ratios  # noqa: F401
from labbook.views.panels import *  # noqa: F403
from labbook.views.panels import log_axis, ratio_axis, size_axis
from labbook.views.theme import *  # noqa: F403
from labbook.views.theme import LOOKS, look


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
