"""What makes the frames pleasant to explore."""

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib import pyplot

import labbook
from benchdata.reading import parse
from samples import INPUTS, batched, bench, jsonl


@pytest.fixture(scope="module")
def runs():
    return labbook.read(INPUTS / "llama-bench-b9222.json")


def test_only_what_varies(runs):
    assert list(labbook.varying(runs)) == ["fa", "pp", "tg", "depth", "test", "phase", "value", "stddev"]
    assert labbook.constant(runs)[["model", "threads", "unit"]].tolist() == ["llama ?B F16", 1, "t/s"]
    assert labbook.constant(runs).index.intersection(labbook.varying(runs).columns).empty


def test_names_numbers_and_timestamps_stand_beside_the_text(runs):
    assert list(runs["test"][:4]) == ["pp64", "tg16", "pp64 @ d256", "tg16 @ d256"]
    first = runs.iloc[0]
    assert (first["size"], first["size_gib"], first["params_b"]) == (
        "5.01 MiB",
        5.01 / 1024,
        pytest.approx(0.00262),
    )
    assert first["measured_at"] == pd.Timestamp(first["info_test_time"])


def test_single_repetitions_give_the_printed_mean(runs):
    single = labbook.repetitions(runs)
    assert list(single["repetition"][:4]) == [1, 2, 3, 1]
    means = single.groupby("line")["value"].mean()
    assert list(means) == pytest.approx(list(runs["value"]), rel=1e-4)
    assert labbook.repetitions(parse(bench({"tg8": 5}), "a")).empty


def test_a_comparisons_measurements_are_long_and_point_to_their_rows():
    sides = [parse(batched({1: 10 * n, 2: 20 * n, n + 2: 1}), "a") for n in (1, 2, 3)]
    comparison = labbook.compare(*sides, names="x,y,z", where="phase=generation")
    long = comparison.measurements
    assert list(long["side"] + long["B"].astype(str)) == ["x1", "x2", "y1", "y2", "z1", "z2"]
    changed = long[long["side"] != "x"]
    assert list(comparison.rows["after"][changed["pair"]]) == list(changed["value"])


def bars(ax):
    return [
        segment[:, 1].tolist() for lines in ax.collections for segment in lines.get_segments() if len(segment)
    ]


def test_the_sides_are_drawn_with_their_spread():
    before, after = (
        parse(bench({"tg8": rate, "tg8 @ d64": rate / 2}, deviation=1), "a") for rate in (10, 20)
    )
    figure = labbook.compare(before, after).plot()
    assert bars(figure.axes[0]) == [pytest.approx([mean - 1, mean + 1]) for mean in (10, 5, 20, 10)]
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize("text", [batched({1: 5, 2: 6}), bench({"tg8": 5})], ids=["sides", "speedups"])
def test_a_plot_leaves_no_style_and_no_open_figure_behind(text):
    style, open_figures = dict(mpl.rcParams.copy()), pyplot.get_fignums()
    figure = labbook.compare(parse(text, "a"), parse(text, "b")).plot()
    assert dict(mpl.rcParams.copy()) == style
    assert pyplot.get_fignums() == open_figures
    assert figure.alt
    assert figure.caption.split() == figure.get_supxlabel().split()


def test_a_side_that_starts_with_an_underscore_is_in_the_legend():
    rows = parse(batched({1: 5, 2: 6}), "a")
    [legend] = labbook.compare(rows, rows, names="_x,_y").plot().legends
    assert [entry.get_text().strip() for entry in legend.get_texts()] == ["_x", "_y"]


def test_without_an_axis_the_speedups_are_drawn_with_their_range():
    comparison = labbook.compare(
        parse(jsonl([10, 11, 12], [1, 4, 5]), "a"), parse(jsonl([20, 21, 22], [2, 3, 6]), "b")
    )
    [segment] = comparison.plot().axes[0].collections[0].get_segments()
    assert list(segment[:, 0]) == list(comparison.rows.loc[0, ["low", "high"]])


@pytest.mark.parametrize(
    ("title", "cells"), [("build", ("b5000", "b5010")), ("date", ("2026-03-01", "2026-03-02"))]
)
def test_labels_tell_builds_and_days_apart(write, title, cells):
    rows = labbook.read(write("a", title + ",test,ms\n{},tg8,5.5\n{},tg8,6.5\n".format(*cells)))
    assert list(labbook.labels(rows)) == [f"{title}={cell}" for cell in cells]
