import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import labbook
from benchdata.reading import parse
from benchdata.show.labels import labels
from labbook import exports
from samples import bench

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


def test_a_mean_never_mixes_two_metrics():
    rows = parse(bench({"tg8": 10, "tg16": 10}), "a")
    before = pd.concat([rows.assign(metric="generation"), rows.assign(metric="throughput")])
    after = before.assign(value=[5, 5, 20, 20])
    assert (
        "generation 0.500, generation throughput 2.000."
        in labbook.compare(before, after).tables()[0].notes[0]
    )
