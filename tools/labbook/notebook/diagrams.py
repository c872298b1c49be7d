"""Pictures of the ideas, drawn from a notebook's own small examples. Nothing in them is measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize, to_rgba
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from benchdata.show.picture import Picture
from benchdata.show.theme import BLUE, GREY, ORANGE, PALE, PALETTE, STYLES, nth_style, styled
from labbook.kernels.schedule import Schedule

Numbers = NDArray[Any]
CAPTION = "An illustration: nothing here is measured."


@styled()
def grouped_queries(kv_heads: int, group: int) -> None:
    """Show `kv_heads` heads of keys and values, each with the `group` of query heads that reads it."""
    alt = f"{kv_heads * group} query heads in groups of {group}, each reading one KV head."
    picture, ax = _blank_picture(2.1, alt)
    for kv_head in range(kv_heads):
        left, colour = (group + 0.4) * kv_head, _colour(kv_head)
        _boxes(ax, left, 2, [f"q{group * kv_head + head}" for head in range(group)], colour)
        _boxes(ax, left, 0, [f"keys and values {kv_head}"], colour, width=group)
        for head in range(group):
            _arrow(ax, (left + head + 0.5, 2), (left + (group + 1) / 4 + head / 2, 1))
    _label_rows(ax, {2: "query heads", 0: "KV heads"})
    display(picture)


@styled()
def tiles(steps: Mapping[str, tuple[int, int]], size: int) -> None:
    """Show which parts of Q, K, V and the scores are in use at once.

    - steps: for each name, how many tiles of queries and blocks of keys it takes together.
    - size: how many of each there are.
    """
    alt = "The matrix of scores between Q and K. Each step holds a smaller part of it at once."
    picture = Picture(2.9, alt, CAPTION)
    panels = picture.add_panels(len(steps), columns=len(steps))
    for ax, (name, (height, width)) in zip(panels, steps.items(), strict=True):
        for place in range(size):
            for y in (1.4, -size - 0.4):
                _boxes(ax, place, y, [""], BLUE if place < width else PALE)
            _boxes(ax, -1.4, -place, [""], GREY if place < height else PALE)
        for row, column in np.ndindex(size, size):
            _boxes(ax, column, -row, [""], ORANGE if row < height and column < width else PALE)
        middle = 1 - size / 2
        places = {"K": (size / 2, 1.9), "V": (size / 2, 0.1 - size), "Q": (-0.9, middle)}
        for label, (x, y) in (places | {"scores": (size / 2, middle)}).items():
            ax.text(x, y, label, ha="center", va="center")
        ax.set(title=name, aspect="equal")
        ax.set_axis_off()
    display(picture)


@styled()
def maximum_in_groups(scores: Numbers, groups: int) -> None:
    """Show how so many `groups` find the maximum of a row of `scores` in two steps."""
    alt = "Each group finds the maximum of its scores, and the largest of those is the row's."
    picture, ax = _blank_picture(2.7, alt)
    centre = len(scores) / 2
    for group, positions in enumerate(np.array_split(np.arange(len(scores)), groups)):
        middle, colour = positions.mean() + 0.5, _colour(group)
        _boxes(ax, positions[0], 4, list(scores[positions]), colour)
        _boxes(ax, middle - 0.5, 2, [scores[positions].max()], colour)
        for x in positions + 0.5:
            _arrow(ax, (x, 4), (middle + (x - middle) / 5, 3))
        _arrow(ax, (middle, 2), (centre + (middle - centre) / 12, 1))
    _boxes(ax, centre - 0.5, 0, [scores.max()], GREY)
    _label_rows(ax, {4: "scores", 2: "each group's\nmaximum", 0: "the row's\nmaximum"})
    display(picture)


@styled()
def updates(scores: Numbers, before: pd.DataFrame, after: pd.DataFrame) -> None:
    """Show how often a running maximum is updated along a row of `scores`.

    `before` and `after` have a row for each update, with the count of scores `seen` and the `maximum` so far.
    """
    alt = "A row of scores, with frequent updates of the maximum and with rare ones."
    picture, ax = _blank_picture(2.5, alt)
    _boxes(ax, 0, 4, list(scores), ORANGE)
    _label_rows(ax, {4: "scores"})
    for y, side, trace in [(2, "before", before), (0.5, "after", after)]:
        start = 0
        for stop, maximum in zip(trace["seen"], trace["maximum"], strict=True):
            _boxes(ax, start, y, [f"max {maximum}"], STYLES[side]["color"], width=stop - start)
            if side == "before":
                _arrow(ax, ((start + stop) / 2, 4), ((start + stop) / 2, 3))
            start = stop
        count = "1 update" if len(trace) == 1 else f"{len(trace)} updates"
        _label_rows(ax, {y: f"{side}: {count}"})
    display(picture)


@styled()
def split_k(scores: Numbers, values: Numbers, pieces: Sequence[Sequence[float]], merged: float) -> None:
    """Show how workers sum up their shares of `scores` and `values`, and how that gives the `merged` result.

    Each of the `pieces` is one worker's maximum, sum and weighted sum.
    """
    alt = "Each worker summarises a piece of the scores, and a merge combines the summaries."
    picture, ax = _blank_picture(3.2, alt)
    shares = np.array_split(np.arange(len(scores)), len(pieces))
    for worker, positions in enumerate(shares):
        maximum, total, weighted = pieces[worker]
        left, colour = positions[0] + 0.4 * worker, _colour(worker)
        middle = left + len(positions) / 2
        summary = f"max {maximum}, sum {total:.2f}\nweighted {weighted:.2f}"
        _boxes(ax, left, 5.2, list(scores[positions]), colour)
        _boxes(ax, left, 4.2, list(values[positions]), colour)
        _boxes(ax, left, 2.4, [summary], colour, width=len(positions))
        _arrow(ax, (middle, 4.2), (middle, 3.4))
        _arrow(ax, (middle, 2.4), (middle, 1))
        ax.text(middle + 0.1, 1.7, f"× {np.exp(maximum - scores.max()):.3f}", va="center")
    _boxes(ax, 0, 0, [f"weighted / sum = {merged:.3f}"], GREY, width=len(scores) + 0.4 * (len(pieces) - 1))
    _label_rows(ax, {5.2: "scores", 4.2: "values", 2.4: "pieces", 0: "merged"})
    display(picture)


@styled()
def masks(schedules: Mapping[str, Schedule], block: int) -> None:
    """Show the cache and the mask of each of the named `schedules`, with a line every `block` cells."""
    alt = "The cache and the mask of several sequences, for each order of generation."
    picture = Picture(3.7, alt, CAPTION)
    panels = picture.add_panels(len(schedules), columns=min(len(schedules), 2), sharey=True)
    for ax, (name, schedule) in zip(panels, schedules.items(), strict=True):
        _draw_mask(ax, schedule, block)
        ax.set_title(name)
    picture.add_legend()
    display(picture)


def _draw_mask(ax: Axes, schedule: Schedule, block: int) -> None:
    owners, prompt = schedule.owners, schedule.prompt_tokens
    cells = len(owners)
    colours, scale = ListedColormap(PALETTE), Normalize(-0.5, len(PALETTE) - 0.5)
    mask = np.where(schedule.visible(range(cells)), owners[:, None], np.nan)
    ax.pcolormesh(mask, cmap=colours, norm=scale)
    ax.pcolormesh(np.arange(cells + 1), [-3.5, -1.5], owners[None], cmap=colours, norm=scale)  # the cache
    ax.vlines(range(0, cells + 1, block), 0, cells, color=GREY, linewidth=0.4)
    ax.axhline(prompt, color="black", linewidth=0.8)
    ax.set(xlabel=f"cell, in blocks of {block}", xticks=range(0, cells + 1, 2 * block), ylim=(cells, -4))
    ax.set_yticks(
        [-2.5, prompt / 2, (prompt + cells) / 2], ["cache", "prompt\nqueries", "generated\nqueries"]
    )
    ax.grid(False)
    for sequence in range(schedule.sequences):  # empty bars, for the legend
        ax.bar(0, 0, color=_colour(sequence), label=f"sequence {sequence}")


@styled()
def visits(needed: Numbers, visited: Mapping[str, Numbers]) -> None:
    """Show which blocks of the cache each query visits, and cross out the needless visits.

    - needed: for each query and block, whether the query needs it.
    - visited: for each kernel's name, an array of that shape that says whether the kernel goes there.
    """
    alt = "The blocks of the cache that each query visits, in the tiled kernel and in the vector kernel."
    picture = Picture(1.9 * len(visited), alt, CAPTION)
    panels = picture.add_panels(len(visited), columns=1)
    for ax, (name, is_visited) in zip(panels, visited.items(), strict=True):
        for (query, block), is_needed in np.ndenumerate(needed):
            if is_needed:
                _boxes(ax, block, -query, [""], _colour(query))
            elif is_visited[query, block]:
                _boxes(ax, block, -query, ["×"], GREY)
            else:
                _boxes(ax, block, -query, [""], PALE)
        _label_rows(ax, {-query: f"query {query}" for query in range(len(needed))})
        ax.set_title(name)
        ax.set_axis_off()
    display(picture)


def _blank_picture(height: float, alt: str) -> tuple[Picture, Axes]:
    picture = Picture(height, alt, CAPTION)
    ax = picture.add_subplot()
    ax.set_axis_off()
    return picture, ax


def _colour(number: int) -> str:
    return nth_style(number)["color"]


def _boxes(ax: Axes, x: float, y: float, texts: Sequence[object], colour: str, width: float = 1) -> None:
    """Draw a row of labelled boxes, 1 high, whose lower left corner is at (x, y)."""
    fill = to_rgba(colour, 0.35)
    for number, text in enumerate(texts):
        left = x + number * width
        ax.add_patch(Rectangle((left, y), width, 1, facecolor=fill, edgecolor="white", linewidth=1.5))
        ax.text(left + width / 2, y + 0.5, str(text), ha="center", va="center")
    ax.autoscale_view()


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": GREY})


def _label_rows(ax: Axes, labels: Mapping[float, str]) -> None:
    """Write each label to the left of the row of boxes at its y."""
    for y, label in labels.items():
        ax.text(-0.25, y + 0.5, label, ha="right", va="center", fontsize=10)
