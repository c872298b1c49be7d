import pytest

import labbook
from labbook.measurements import select
from labbook.views import plots
from samples import batched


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
