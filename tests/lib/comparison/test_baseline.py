"""Which side is the baseline: stated, left open, or stated both ways."""

import shlex

import pytest

import labbook
from benchdata.reading import parse
from samples import bench, jsonl


def table(left, right):
    return parse(f"| test | {left} t/s | {right} t/s |\n| tg8 | 10.0 | 20.0 |\n", "a")


@pytest.mark.parametrize(
    ("baseline", "change"),
    [("master", "PR"), ("before", "after"), ("good", "bad"), ("main", "faster-gemm"), ("b7000", "b10100")],
)
def test_names_state_the_baseline_wherever_it_stands(baseline, change):
    for comparison in map(labbook.compare, (table(baseline, change), table(change, baseline))):
        assert (comparison.baseline, comparison.has_baseline) == (baseline, True)


@pytest.mark.parametrize("names", [("CUDA", "Vulkan"), ("off", "on"), ("master", "b7000")], ids=str)
def test_other_names_give_a_table_and_no_baseline(names):
    comparison = labbook.compare(table(*names))
    assert ({comparison.baseline, *comparison.rows["side"]}, comparison.has_baseline) == (set(names), False)
    assert "regression" not in comparison.glance().lower()


@pytest.mark.parametrize("names", [("master (bad)", "b7000 (good)"), ("PR base", "PR head")], ids=str)
def test_a_name_that_points_both_ways_needs_the_option(names):
    with pytest.raises(labbook.InputError, match="--baseline"):
        labbook.compare(table(*names))
    assert list(labbook.compare(table(*names), baseline=names[1]).rows["speedup"]) == [0.5]


@pytest.mark.parametrize("names", [("after.md", "before.md"), ("new/r.md", "old/r.md"), ("b7100", "b7000")])
def test_paths_against_their_names_are_refused_with_commands_that_work(write, labbook_command, names):
    paths = [write(name, bench({"tg8": rate})) for name, rate in zip(names, [5, 10], strict=True)]
    refused = labbook_command("compare", *paths, "--fail-on-regression")
    commands = [shlex.split(line)[1:] for line in refused.err.splitlines()[1:]]
    assert (refused.status, [labbook_command(*words).status for words in commands]) == (2, [0, 1])


def test_the_order_of_plain_paths_states_it(write):
    comparison = labbook.compare([write(name, bench({"tg8": 10})) for name in ("zebra", "apple")])
    assert (comparison.baseline, comparison.has_baseline) == ("zebra", True)


def test_the_form_of_the_compare_script_states_it():
    text = "| Test | t/s abc1234 | t/s def5678 | Speedup |\n| tg8 | 10.00 | 5.00 | 0.50 |\n"
    comparison = labbook.compare(parse(text, "a"))
    assert (comparison.baseline, comparison.has_baseline) == ("abc1234", True)


@pytest.mark.parametrize(("numbers", "is_stated"), [((7001, 7000), True), ((1, 1), False), ((3, 2), False)])
def test_only_upstream_build_numbers_order_two_commits(numbers, is_stated):
    text = "".join(jsonl([10], [n], "ab"[n], build_number=number) for n, number in enumerate(numbers))
    comparison = labbook.compare(parse(text, "a"))
    assert comparison.has_baseline == is_stated
    assert not is_stated or comparison.baseline == "bbbbbbb"
