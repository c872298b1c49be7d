"""The plot of a comparison: all sides against a setting, or else the speedups.

seaborn draws on the axes of a `Picture`. Its `relplot` would make a pyplot figure of its own, which
has no caption, and which long names in the legend make too wide for a page.
"""

import math
import textwrap

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes

from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.show.comparisons import describe_confirmation, is_ladder
from benchdata.show.labels import describe_shared, differing, labels
from benchdata.show.picture import LINE_HEIGHT, TITLE_CHARACTERS, Picture, wrap
from benchdata.show.privacy import for_posting
from benchdata.show.theme import GREY, PALETTE, STYLES, PlainLog, nth_style, styled
from benchdata.table import column, drop_empty_columns, format_cell, group_id, is_setting

MAX_PANELS = 12
MAX_DOTS_HEIGHT = 6.5  # inches, so that the plot of speedups fits a screen
PANEL_HEIGHT = 2.9  # inches, without the lines of text that vary
TICK_CHARACTERS = 60  # how many fit along an axis as wide as the figure
DEFAULT_X = ["depth", "B", "kv"]
AXIS_TITLES = {
    "B": "parallel sequences, B",
    "kv": "KV length (positions)",
    "tg": "tokens generated",
    "pp": "prompt tokens",
    "depth": "depth (cached tokens)",
}

Panel = tuple[str, pd.DataFrame]  # a title, and the compared rows under it


def plot_comparison(rows: pd.DataFrame, baseline: str, threshold: float, x: str | None = None) -> Picture:
    """Draw compared rows against the setting `x`, or against a default one; failing that, their speedups."""
    rows = rows.map(lambda cell: for_posting(cell) if isinstance(cell, str) else cell)
    baseline = for_posting(baseline)
    setting = _find_setting(rows, x) if x else _default_setting(rows)
    panels = _split_into_panels(rows, setting) if setting else []
    with styled():
        if setting and len(panels) <= MAX_PANELS:
            return _plot_sides(rows, panels, setting, baseline)
        if x:
            raise InputError(
                f"Against {setting}, this takes more than {MAX_PANELS} panels. Keep fewer rows with --where."
            )
        return _plot_speedups(rows, baseline, threshold)


def _settings_for_x(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if is_setting(name) and rows[name].nunique() > 1]


def _find_setting(rows: pd.DataFrame, x: str) -> str:
    choices = _settings_for_x(rows)
    for name in choices:
        if name.lower() == x.lower():
            return name
    raise InputError(f"--plot-x needs a setting with several values here: {', '.join(choices) or 'none'}.")


def _default_setting(rows: pd.DataFrame) -> str | None:
    if rows["side"].nunique() > len(PALETTE):
        return None  # the colours would repeat
    choices = _settings_for_x(rows)
    return next((name for name in DEFAULT_X if name in choices and rows[name].notna().all()), None)


def _split_into_panels(rows: pd.DataFrame, x: str) -> list[Panel]:
    """Make a panel for each combination of the other settings, but stop at one more than `MAX_PANELS`."""
    rows = rows[rows[x].notna()]
    on_axis = ["model", "size", "params", "file"] if x == "model" else [x]
    others = [name for name in differing(rows) if name not in on_axis]
    panel_ids = group_id(rows, ["tool", "unit", *others])
    first_rows = rows[~panel_ids.duplicated()].head(MAX_PANELS + 1)
    if x == "depth":  # with the depth taken out, llama-bench's test names still tell the panels apart
        titles = labels(with_extras(first_rows.assign(depth=0)))
    else:
        titles = labels(first_rows, ignore=on_axis)
    return [(title, rows[panel_ids == panel_ids[first]]) for first, title in titles.items()]


def _caption(rows: pd.DataFrame, *remarks: str) -> str:
    shared = textwrap.shorten(describe_shared(rows), 180)
    return " ".join(
        ["Derived from the compared files.", describe_confirmation(rows), *remarks, shared]
    ).strip()


def _plot_sides(rows: pd.DataFrame, panels: list[Panel], x: str, baseline: str) -> Picture:
    columns = min(len(panels), 2)
    titles = [wrap(title, TITLE_CHARACTERS // columns, 6) for title, _ in panels]
    panel_height = PANEL_HEIGHT + LINE_HEIGHT * _most_lines(titles)
    if not pd.api.types.is_numeric_dtype(rows[x]):  # slanted names take room below the axis
        panel_height += 0.05 * min(rows[x].map(format_cell).str.len().max(), 40)

    has_bars = rows.filter(["info_before_stddev", "info_after_stddev"]).notna().any(axis=None)
    picture = Picture(
        height=panel_height * math.ceil(len(panels) / columns),
        alt=f"The results of each side against {x}, with a panel for each other setting.",
        caption=_caption(rows, "Bars: ± one standard deviation.") if has_bars else _caption(rows),
    )
    styles = {_legend_label(baseline): STYLES["before"]}
    styles |= {_legend_label(side): nth_style(n) for n, side in enumerate(rows["side"].unique())}
    for ax, title, (_, panel) in zip(picture.add_panels(len(panels), columns), titles, panels, strict=True):
        _draw_sides(ax, _long_form(drop_empty_columns(panel), x, baseline), styles, columns)
        ax.set(title=title, xlabel=AXIS_TITLES.get(x, x), ylabel=panel["unit"].iloc[0])
    picture.add_legend()
    return picture


def _long_form(rows: pd.DataFrame, x: str, baseline: str) -> pd.DataFrame:
    """Reshape compared rows to a point for each `side` and `x`, with its `value` and `stddev`."""
    first_rows = rows.drop_duplicates(x)
    baselines = first_rows.assign(side=first_rows.get("against", baseline))
    points = []
    for name, side_rows in [("before", baselines), ("after", rows)]:
        stddev = column(side_rows, f"info_{name}_stddev")
        sides = side_rows["side"].map(_legend_label)
        points.append(
            pd.DataFrame({"side": sides, "x": side_rows[x], "value": side_rows[name], "stddev": stddev})
        )
    return pd.concat(points, ignore_index=True)


def _legend_label(side: str) -> str:
    """matplotlib leaves a label that starts with an underscore out of the legend."""
    return f" {side}" if side.startswith("_") else side


def _draw_sides(ax: Axes, points: pd.DataFrame, styles: dict[str, dict[str, str]], columns: int) -> None:
    is_numeric = pd.api.types.is_numeric_dtype(points["x"])
    if not is_numeric:
        points = points.assign(x=points["x"].map(format_cell))
    colours = {side: style["color"] for side, style in styles.items()}
    markers = {side: style["marker"] for side, style in styles.items()}
    sns.lineplot(
        points,
        x="x",
        y="value",
        hue="side",
        style="side",
        palette=colours,
        markers=markers,
        dashes=False,
        linestyle="-" if is_numeric else "",
        estimator=None,
        ax=ax,
    )
    ax.lines[0].set_markersize(10)  # the baseline stays in view where another side lies on it
    low, high = points["value"] - points["stddev"], points["value"] + points["stddev"]
    ax.vlines(points["x"], low, high, colors=list(points["side"].map(colours)))
    ax.set_ylim(0, 1.05 * ax.dataLim.y1)
    if is_numeric:
        _tick_sizes(ax, np.unique(points["x"]), TICK_CHARACTERS // columns)
    else:
        names = points["x"].unique()
        ax.set_xticks(names, [wrap(name, 40, 3) for name in names], rotation=45, ha="right", fontsize=8)
        ax.margins(x=0.2)


def _tick_sizes(ax: Axes, sizes: np.ndarray, characters: int) -> None:
    """Tick the x axis at the measured sizes, on a base-2 scale where they grow by factors."""
    steps = np.diff(sizes)
    if len(sizes) > 2 and sizes[0] > 0 and steps[-1] >= 2 * steps[0]:
        ax.set_xscale("log", base=2)
    elif len(sizes) > 3 and sizes[0] == 0 and steps[-1] >= 2 * steps[0]:
        ax.set_xscale("symlog", base=2, linthresh=sizes[1], linscale=0.5)
    max_ticks = max(characters // (len(f"{sizes[-1]:.0f}") + 2), 1)
    ticks = sizes[:: math.ceil(len(sizes) / max_ticks)]
    ax.set_xticks(ticks, [f"{tick:.12g}" for tick in ticks])
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.margins(x=0.07)


def _plot_speedups(rows: pd.DataFrame, baseline: str, threshold: float) -> Picture:
    caption = _caption(rows)
    sides = rows["side"].unique()
    opponent = "the one before it" if is_ladder(rows) else baseline
    title = f"{sides[0] if len(sides) == 1 else 'each side'} against {opponent}"
    rows = drop_empty_columns(rows)
    names = labels(rows)
    if len(sides) > 1:  # in front, so that it is not cut off
        names = (rows["side"].astype(str) + ": " + names).str.removesuffix(": ")
    rows["row_name"] = [wrap(name, 44, 4) for name in names]

    row_height = 0.08 + 0.16 * _most_lines(list(rows["row_name"]))  # inches
    if len(rows) * row_height > MAX_DOTS_HEIGHT:
        ranked, half = rows.sort_values("speedup"), int(MAX_DOTS_HEIGHT / row_height / 2)
        title += f": the {half} worst and {half} best of {len(rows)} rows"
        rows = pd.concat([ranked.head(half), ranked.tail(half)], ignore_index=True)
    alt = "Each row's speedup with its range, on a logarithmic axis, against the threshold."
    picture = Picture(1.7 + row_height * len(rows), alt, caption)
    ax = picture.add_subplot()
    _draw_speedups(ax, rows, threshold)
    ax.set_yticks(rows.index, rows["row_name"])
    ax.tick_params(labeltop=len(rows) * row_height > MAX_DOTS_HEIGHT / 2)
    picture.add_legend(title)
    return picture


def _draw_speedups(ax: Axes, rows: pd.DataFrame, threshold: float) -> None:
    """Draw a dot and a range for each row, on a log scale with the threshold as a band around 1."""
    colours = {phase: style["color"] for phase, style in STYLES.items()}
    markers = {phase: style["marker"] for phase, style in STYLES.items()}
    ax.hlines(rows.index, rows["low"], rows["high"], colors=list(rows["phase"].map(colours)))
    sns.scatterplot(
        rows,
        x="speedup",
        y=rows.index,
        hue="phase",
        style="phase",
        palette=colours,
        markers=markers,
        s=55,
        zorder=3,
        ax=ax,
    )
    limit = 1 + threshold / 100
    ax.axvline(1, color=GREY, linewidth=1, zorder=1)
    ax.axvspan(1 / limit, limit, color=GREY, alpha=0.15, linewidth=0, label=f"±{threshold:g} % threshold")
    ax.set(xlabel="speedup (above 1 is faster)", xscale=PlainLog(ax.xaxis))
    ax.set(ylabel="", ylim=(len(rows) - 0.5, -0.5))
    ax.autoscale(axis="x")


def _most_lines(texts: list[str]) -> int:
    return max(text.count("\n") + 1 for text in texts)
