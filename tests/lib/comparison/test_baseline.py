"""Which side is the baseline: stated, left open, or stated both ways."""

import re
import shlex

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import labbook
from benchdata.errors import ChoiceNeeded
from benchdata.reading import parse
from samples import bench, jsonl, ops


def table(left, right):
    return parse(f"| test | {left} t/s | {right} t/s |\n| tg8 | 10.0 | 20.0 |\n", "a")


@pytest.mark.parametrize(
    ("baseline", "change"),
    [
        ("master", "PR"),
        ("before", "after"),
        ("good", "bad"),
        ("baseline", "faster-gemm"),
        ("stock", "PR"),
        ("old", "master"),
        ("without this PR", "PR"),
        ("PR 7 before", "PR 7 after"),
    ],
)
def test_names_state_the_baseline_wherever_it_stands(baseline, change):
    for comparison in map(labbook.compare, (table(baseline, change), table(change, baseline))):
        assert (comparison.baseline, comparison.has_baseline) == (baseline, True)


@pytest.mark.parametrize(
    "names",
    [("CUDA", "Vulkan"), ("off", "on"), ("master", "b7000"), ("main", "faster-gemm"), ("PR base", "PR head")],
    ids=str,
)
def test_other_names_give_a_table_and_no_baseline(names):
    comparison = labbook.compare(table(*names))
    assert ({comparison.baseline, *comparison.rows["side"]}, comparison.has_baseline) == (set(names), False)
    assert "regression" not in comparison.glance().lower()


@pytest.mark.parametrize("names", [("master (bad)", "b7000 (good)"), ("master (after)", "mine")], ids=str)
def test_a_name_that_points_both_ways_needs_the_option(names):
    with pytest.raises(labbook.InputError, match="--baseline"):
        labbook.compare(table(*names))
    assert list(labbook.compare(table(*names), baseline=names[1]).rows["speedup"]) == [0.5]


@pytest.mark.parametrize(
    "names",
    [
        ("after.md", "before.md"),
        ("new/r.md", "old/r.md"),
        ("b7100", "b7000"),
        ("fix.md", "master.md"),
        ("pr7-after", "pr7-before"),
    ],
)
def test_paths_against_their_names_are_refused_with_commands_that_work(write, labbook_command, names):
    paths = [write(name, bench({"tg8": rate})) for name, rate in zip(names, [5, 10], strict=True)]
    refused = labbook_command("compare", *paths, "--fail-on-regression")
    commands = [shlex.split(line)[1:] for line in refused.err.splitlines()[1:]]
    assert (refused.status, [labbook_command(*words).status for words in commands]) == (2, [0, 1])


@pytest.mark.parametrize(
    "names", [("zebra", "apple"), ("v0.3.1", "master"), ("pr7-before", "pr7-after")], ids=str
)
def test_the_order_of_paths_states_it(write, names):
    comparison = labbook.compare(
        [write(f"{name}.md", bench({"tg8": 10 + n})) for n, name in enumerate(names)]
    )
    assert (comparison.baseline, comparison.has_baseline) == (names[0], True)


@pytest.mark.parametrize("pattern", ["pr7-{}.md", "pr7-{}/a.md"])
def test_a_word_that_all_names_in_a_folder_share_names_no_side(write, tmp_path, pattern):
    for side, rate in [("after", 20), ("before", 10)]:
        write(pattern.format(side), bench({"tg8": rate}))
    comparison = labbook.compare(tmp_path)
    assert (list(comparison.rows["speedup"]), comparison.has_baseline) == ([2], True)


def test_the_form_of_the_compare_script_states_it():
    text = "| Test | t/s abc1234 | t/s def5678 | Speedup |\n| tg8 | 10.00 | 5.00 | 0.50 |\n"
    comparison = labbook.compare(parse(text, "a"))
    assert (comparison.baseline, comparison.has_baseline) == ("abc1234", True)


@pytest.mark.parametrize(
    ("numbers", "is_stated"), [((7000, 7001), True), ((7001, 7000), False), ((2, 3), False), ((3, 2), False)]
)
def test_build_numbers_keep_the_order_of_the_text_and_state_it_only_if_they_rise(numbers, is_stated):
    text = "".join(jsonl([10 + n], [n], "ab"[n], build_number=number) for n, number in enumerate(numbers))
    comparison = labbook.compare(parse(text, "a"))
    assert (comparison.baseline, comparison.has_baseline) == ("aaaaaaa", is_stated)


@pytest.mark.parametrize(("names", "is_stated"), [(("fix", "stock"), False), (("b7000", "b7001"), True)])
def test_the_alphabet_puts_no_builds_in_order(write, tmp_path, names, is_stated):
    for n, name in enumerate(names):
        write(f"{name}.jsonl", jsonl([10 + n], [n], "ab"[n], build_number=7000 + n))
    assert labbook.compare(tmp_path).has_baseline == is_stated


WORDS = ["v0.3.1", "stock", "faster-gemm", "CUDA", "release", "tile64", "7B", "mine", "1a2b3c4", "fix", "(x)"]
unknown_labels = st.lists(
    st.sampled_from(WORDS) | st.text("qxzjk", min_size=2, max_size=5), min_size=1, max_size=2
).map(" ".join)
LAYOUTS = [
    lambda a, b: f"| test | {a} t/s | {b} t/s |\n| tg8 | 10.0 | 20.0 |\n",
    lambda a, b: f"{a}\n{bench({'tg8': 10})}\n{b}\n{bench({'tg8': 20})}",
    lambda a, b: f"## {a}\n{bench({'tg8': 10})}\n## {b}\n{bench({'tg8': 20})}",
    lambda a, b: f"| build | tg8 t/s |\n| {a} | 10.0 |\n| {b} | 20.0 |\n",
    lambda a, b: f"{bench({'tg8': 10}, f'm ({a})')}{bench({'tg8': 20}, f'm ({b})')}",
]
OPTIONS = [{}, {"names": "before,after"}, {"by": "heading"}, {"by": "table"}, {"by": "build"}]


@settings(max_examples=80)
@given(
    unknown_labels,
    unknown_labels | st.sampled_from(["master", "main", "upstream"]),
    st.sampled_from(LAYOUTS),
    st.sampled_from(OPTIONS),
    st.booleans(),
)
def test_an_unknown_label_never_states_a_baseline(unknown, other, layout, options, is_first):
    text = layout(unknown, other) if is_first else layout(other, unknown)
    try:
        comparison = labbook.compare(parse(text, "a"), **options)
    except labbook.InputError:
        reject()
    assert not comparison.has_baseline
    assert not comparison.gate().passes


@pytest.mark.parametrize(
    "text",
    [
        f"v0.3.1\n{bench({'tg8': 20})}\nmaster\n{bench({'tg8': 10})}",
        f"{bench({'tg8': 20})}\nmaster\n{bench({'tg8': 10})}",
        bench({"tg8": 20}, "m") + bench({"tg8": 10}, "m (master)").splitlines()[-1],
        "| test | the release of last spring t/s | master t/s |\n| tg8 | 20 | 10 |\n",
    ],
)
def test_a_lone_master_is_shown_first_and_nothing_is_called_before_or_after(text):
    comparison = labbook.compare(parse(text, "a"))
    assert (comparison.baseline, comparison.has_baseline) == ("master", False)
    assert not re.search("before|after", str(comparison))


@pytest.mark.parametrize(
    ("by", "change", "baseline"),
    [("threads", {"threads": 4}, {"threads": 8}), ("gpu", {"gpu": "A"}, {"gpu": "B"}), ("table", {}, {})],
)
def test_by_never_turns_a_stated_order_round(write, by, change, baseline):
    slow, fast = bench({"tg8": 10}, **change), bench({"tg8": 20}, **baseline)
    for sides in ([parse(f"PR\n{slow}\nmaster\n{fast}", "a")], [write("x", fast), write("y", slow)]):
        comparison = labbook.compare(sides, by=by)
        assert (list(comparison.rows["speedup"]), comparison.has_baseline) == ([0.5], True)


def test_names_never_turn_an_order_round():
    with pytest.raises(labbook.InputError, match="--baseline"):
        labbook.compare(table("CUDA", "Vulkan"), names="after,before")
    assert labbook.compare(table("CUDA", "Vulkan"), names="after,before", baseline="before").has_baseline


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        (ops({512: 5}, heads=2) + ops({1024: 6}, heads=4), []),
        (bench({"pp8": 5}, fa=0) + bench({"tg8": 6}, fa=1), []),
        (bench({"tg8": 5}, fa=0) + bench({"tg8": 6}, fa=1), ["table", "fa"]),
    ],
)
def test_a_by_is_offered_only_if_rows_pair_under_it(text, offered):
    with pytest.raises(ChoiceNeeded) as refusal:
        labbook.compare(parse(text, "a"))
    assert [value for _, value in refusal.value.choices] == offered
