"""A column that llama-bench left out holds the default of its build."""

import pytest

import labbook
from benchdata.reading import parse
from samples import bench


def built(number, rate=10, **settings):
    return bench({"tg8": rate}, **settings) + f"\nbuild: 1a2b3c4 ({number})\n"


EACH_FA = bench({"tg8": 20}, fa=0) + bench({"tg8": 30}, fa=1) + bench({"tg8": 40}, fa=-1)


@pytest.mark.parametrize(("number", "partner"), [(9436, 20), (9437, 40), (1, 20)])
def test_no_fa_column_is_off_until_it_is_auto(number, partner):
    assert list(labbook.compare(parse(built(number), "a"), parse(EACH_FA, "b")).rows["after"]) == [partner]


def test_a_fork_counts_its_own_builds():
    fork = built(9500, size="1.00 GiB", params="1.10 B", backend="CPU", mla=2)
    rows = labbook.compare(parse(fork, "a"), parse(EACH_FA, "b")).rows
    assert list(rows["after"]) == [20]


def test_a_default_that_changed_between_the_sides_is_named():
    warnings = labbook.compare(parse(built(9000), "a"), parse(built(9600), "b")).warnings
    assert any("fa (0 → auto)" in warning for warning in warnings)
    assert labbook.compare(parse(built(9000), "a"), parse(built(9100), "b")).warnings == []


@pytest.mark.parametrize(("old", "partner"), [({}, 20), ({"mmap": 0}, 30), ({"dio": 1}, 40)])
def test_the_load_mode_meets_the_settings_that_it_replaced(old, partner):
    modes = {"mmap": 20, "none": 30, "dio": 40}
    each_mode = "".join(bench({"tg8": rate}, lm=mode) for mode, rate in modes.items())
    assert list(labbook.compare(parse(built(9000, **old), "a"), parse(each_mode, "b")).rows["after"]) == [
        partner
    ]


@pytest.mark.parametrize(
    "text",
    [
        "| qwen2 1.5B Q8_0 | 1.00 GiB | 1.10 B | CPU | 1 | tg8 | 10.00 ± 0.10 |\n",
        "| test | t/s |\n| tg8 | 10 |\n",
    ],
    ids=["no header", "hand-made"],
)
def test_only_a_table_with_llama_benchs_header_has_its_defaults(text):
    comparison = labbook.compare(parse(text, "a"), parse(bench({"tg8": 20}, fa=1), "b"))
    assert list(comparison.rows["speedup"]) == [2]
    assert not any("fa (0" in warning for warning in comparison.warnings)
