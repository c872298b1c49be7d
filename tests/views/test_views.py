import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import labbook
from labbook.measurements import select
from labbook.views import exports, plots
from labbook.views.labels import labels
from samples import batched, bench

HOSTILE = "<img src=x> [b]*a*[/b] ![i](u) $x$ _y_ :smile:"


@pytest.fixture
def hostile(write):
    text = bench({"tg8": 5}, model=HOSTILE) + bench({"tg8": 5})
    return labbook.compare(write("a", text), write("b", text))


def test_a_models_name_stays_text(hostile):
    from_markdown = MarkdownIt().enable("table").render(exports.markdown(hostile.tables()))
    for page in (hostile._repr_html_(), from_markdown):
        assert BeautifulSoup(page, "html.parser").td.get_text() == HOSTILE
    assert all(word in repr(hostile) for word in HOSTILE.split())


def test_labels_name_only_what_tells_rows_apart():
    rows = pd.DataFrame(
        {"tool": "t", "phase": "op", "hsk": [64, 64, 128], "hsv": [64, 64, 128], "kv": [1, 2, 1]}
    )
    assert list(labels(rows)) == ["hsk=64, kv=1", "hsk=64, kv=2", "hsk=128, kv=1"]


@pytest.fixture
def generation(write):
    before, after = batched({4: 40, 1: 10, 2: 20}), batched({1: 20, 2: 30, 4: 20})
    return select(labbook.compare(write("a", before), write("b", after)).rows, phase="generation")


def test_sides_are_drawn_in_order_from_zero(generation):
    _, [ax] = plots.new_figure(1, 3)
    before, after = plots.plot_sides(generation, "B", ax=ax).lines
    assert (list(before.get_ydata()), list(after.get_ydata())) == ([10, 20, 40], [20, 30, 20])
    assert (ax.get_ylim()[0], ax.get_xscale(), ax.get_ylabel()) == (0, "log", "t/s")


def test_speedups_are_drawn_on_a_log_axis(generation):
    _, [ax] = plots.new_figure(1, 3)
    plots.plot_speedup(generation, "B", ax=ax, threshold=2)
    assert (list(ax.lines[0].get_ydata()), ax.get_yscale()) == ([2, 1.5, 0.5], "log")
