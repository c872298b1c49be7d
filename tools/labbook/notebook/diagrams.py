"""Pictures of the ideas, drawn from a notebook's own small examples. Nothing in them is measured."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import NDArray

from benchdata.show.panels import finish, new_figure
from benchdata.show.theme import GREY, LOOKS, ORANGE, PALE, PALETTE, look, styled
from labbook.kernels.schedule import Schedule
from labbook.notebook.drawing import arrow, boxes, caption

Numbers = NDArray[Any]


@contextmanager
def _canvas(
    alt: str, height: float, count: int = 1, *, axes: bool = False, **options: Any
) -> Iterator[list[Axes]]:
    with styled():
        figure, panels = new_figure(count, height, **options)
        figure.set_label(alt)
        for ax in panels:
            ax.axis(axes)
        yield panels
        finish(figure, "An illustration: nothing here is measured.")
    display(figure)


def grouped_queries(kv_heads: int, group: int) -> None:
    with _canvas(f"{kv_heads * group} query heads in groups of {group}, each reading one KV head.", 2.1) as [
        ax
    ]:
        for kv_head in range(kv_heads):
            left, colour = (group + 0.4) * kv_head, look(kv_head)["color"]
            boxes(ax, left, 2, [f"q{group * kv_head + head}" for head in range(group)], colour)
            boxes(ax, left, 0, [f"keys and values {kv_head}"], colour, width=group)
            for head in range(group):
                arrow(ax, (left + head + 0.5, 2), (left + (group + 1) / 4 + head / 2, 1))
        caption(ax, 0, 2, "query heads")
        caption(ax, 0, 0, "KV heads")


def maximum_in_groups(scores: Numbers, groups: int) -> None:
    with _canvas(
        "Each group finds the maximum of its scores, and the largest of those is the row's.", 2.7
    ) as [ax]:
        centre = len(scores) / 2
        for group, places in enumerate(np.array_split(np.arange(len(scores)), groups)):
            middle, colour = places.mean() + 0.5, look(group)["color"]
            boxes(ax, places[0], 4, list(scores[places]), colour)
            boxes(ax, middle - 0.5, 2, [scores[places].max()], colour)
            for x in places + 0.5:
                arrow(ax, (x, 4), (middle + (x - middle) / 5, 3))
            arrow(ax, (middle, 2), (centre + (middle - centre) / 12, 1))
        boxes(ax, centre - 0.5, 0, [scores.max()], GREY)
        for y, words in [(4, "scores"), (2, "each group's\nmaximum"), (0, "the row's\nmaximum")]:
            caption(ax, 0, y, words)


def updates(scores: Numbers, before: pd.DataFrame, after: pd.DataFrame) -> None:
    """Each trace has a row for each update, with the scores `seen` and the `maximum` so far."""
    with _canvas("A row of scores, with frequent updates of the maximum and with rare ones.", 2.5) as [ax]:
        boxes(ax, 0, 4, list(scores), ORANGE)
        caption(ax, 0, 4, "scores")
        for y, side, trace in [(2, "before", before), (0.5, "after", after)]:
            for start, stop, top in zip([0, *trace["seen"]], trace["seen"], trace["maximum"], strict=False):
                boxes(ax, start, y, [f"max {top}"], LOOKS[side]["color"], width=stop - start)
                if side == "before":
                    arrow(ax, ((start + stop) / 2, 4), ((start + stop) / 2, 3))
            caption(ax, 0, y, f"{side}: {len(trace)} update{'s' * (len(trace) > 1)}")


def split_k(scores: Numbers, values: Numbers, pieces: Sequence[Sequence[float]], merged: float) -> None:
    """Each piece is a maximum, a sum and a weighted sum."""
    with _canvas(
        "Each worker summarises a piece of the scores, and a merge combines the summaries.", 3.2
    ) as [ax]:
        shares = np.array_split(np.arange(len(scores)), len(pieces))
        for piece, (places, (top, total, weighted)) in enumerate(zip(shares, pieces, strict=True)):
            left, colour = places[0] + 0.4 * piece, look(piece)["color"]
            middle = left + len(places) / 2
            boxes(ax, left, 5.2, list(scores[places]), colour)
            boxes(ax, left, 4.2, list(values[places]), colour)
            boxes(
                ax, left, 2.4, [f"max {top}, sum {total:.2f}\nweighted {weighted:.2f}"], colour, len(places)
            )
            arrow(ax, (middle, 4.2), (middle, 3.4))
            arrow(ax, (middle, 2.4), (middle, 1))
            ax.text(middle + 0.1, 1.7, f"× {np.exp(top - scores.max()):.3f}", va="center")
        boxes(ax, 0, 0, [f"weighted / sum = {merged:.3f}"], GREY, len(scores) + 0.4 * (len(pieces) - 1))
        for y, words in [(5.2, "scores"), (4.2, "values"), (2.4, "pieces"), (0, "merged")]:
            caption(ax, 0, y, words)


def masks(schedules: Mapping[str, Schedule], block: int) -> None:
    alt = "The cache and the mask of several sequences, for each order of generation."
    with _canvas(alt, 3.9, len(schedules), axes=True, sharey=True) as panels:
        for ax, (name, schedule) in zip(panels, schedules.items(), strict=True):
            owners, cells, prompt = schedule.owners, len(schedule.owners), schedule.prompt_tokens
            colours: dict[str, Any] = {
                "cmap": ListedColormap(PALETTE),
                "vmin": -0.5,
                "vmax": len(PALETTE) - 0.5,
            }
            ax.pcolormesh(np.where(schedule.visible(range(cells)), owners[:, None], np.nan), **colours)
            ax.pcolormesh(np.arange(cells + 1), [-3.5, -1.5], owners[None], **colours)
            ax.vlines(range(0, cells + 1, block), 0, cells, color=GREY, linewidth=0.4)
            ax.axhline(prompt, color="black", linewidth=0.8)
            ax.set(
                title=name,
                xlabel=f"cell, in blocks of {block}",
                xticks=range(0, cells + 1, 2 * block),
                ylim=(cells, -4),
            )
            ax.set_yticks(
                [-2.5, prompt / 2, (prompt + cells) / 2], ["cache", "prompt\nqueries", "generated\nqueries"]
            )
            ax.grid(False)
        for sequence in range(schedule.sequences):
            ax.bar(0, 0, color=look(sequence)["color"], label=f"sequence {sequence}")


def visits(needed: Numbers, visited: Mapping[str, Numbers]) -> None:
    """For each query and block: whether the query needs it, and whether each kernel takes it there."""
    alt = "The blocks of the cache that each query visits, in the tiled kernel and in the vector kernel."
    with _canvas(alt, 1.9, len(visited), columns=1) as panels:
        for ax, (name, is_visited) in zip(panels, visited.items(), strict=True):
            for (query, block), is_needed in np.ndenumerate(needed):
                is_wasted = is_visited[query, block] and not is_needed
                colour = look(query)["color"] if is_needed else GREY if is_wasted else PALE
                boxes(ax, block, -query, ["×" if is_wasted else ""], colour)
            for query in range(len(needed)):
                caption(ax, 0, -query, f"query {query}")
            ax.set_title(name)
