"""A row's set-up, side and launch are settled once, so every way to the same data compares alike."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from benchdata.identity import identify
from benchdata.reading import load, parse
from benchdata.table import to_records
from labbook import exports
from samples import INPUTS, PUBLISHED, batched, bench, jsonl, ops, timings


def tg(rate, **settings):
    return bench({"tg8": rate}, **settings)


FOLDERS = {
    "sides and machines in the names": {
        f"{m}-{s}.md": tg(r)
        for m, s, r in [("1", "before", 10), ("1", "after", 20), ("m4", "before", 30), ("m4", "after", 90)]
    },
    "only sides in the names": {"master.txt": batched({1: 5, 2: 6}), "pr.txt": batched({1: 7, 2: 9})},
    "a file without a side": {"old.txt": tg(1), "new.txt": tg(2), "notes.txt": tg(3)},
    "labels in each file": {
        f"{name}.md": f"before\n{tg(r)}after\n{tg(2 * r)}" for name, r in [("total", 1), ("b", 5)]
    },
    "odd headings": {
        "a": "".join(f"# {h}\nold\n{tg(1)}new\n{tg(r)}" for h, r in [("4090", 2), ("a | b, c", 3)])
    },
    "a default left out": {"before.md": tg(10) + tg(11, fa=1), "after.md": tg(20, fa=0) + tg(33, fa=1)},
    "launches of two commits": {
        "a": jsonl([10, 11, 12], [1, 4, 5]),
        "b": jsonl([20, 21, 22], [2, 3, 6], "b"),
    },
    "two prompts": {
        "a": f"before\n{timings(1, 3, 5)}{timings(2, 4, 9)}after\n{timings(6, 5, 9)}{timings(7, 8, 5)}"
    },
    "merged lines": {
        "a": "| test | before t/s | after t/s |\n| tg8 | 10.0 | 20.0 |\n| tg8 | 30.0 | 40.0 |\n"
    },
}


def outcome(*sides, **options):
    comparison = labbook.compare(*sides, **options).to_dict()
    return comparison["baseline"], comparison["rows"], comparison["unpaired"]


@pytest.fixture(params=[*FOLDERS, "a run", "the posts"])
def folder(request, write):
    fixed = {"a run": INPUTS / "release-1" / "run", "the posts": PUBLISHED / "pr-19025"}
    files = [write(f"results/{name}", text) for name, text in FOLDERS.get(request.param, {}).items()]
    return files[0].parent if files else fixed[request.param]


def test_a_path_its_frame_and_its_saved_copies_compare_alike(folder, labbook_command, write):
    expected = outcome(folder)
    assert outcome(labbook.read(folder)) == expected
    for form in ("csv", "json"):
        assert outcome(write("saved", labbook_command("read", folder, "--format", form).out)) == expected


def test_settling_twice_changes_nothing(folder):
    pd.testing.assert_frame_equal(identify(load(folder)), load(folder))


def test_a_folders_sides_and_machines_are_columns():
    rows = labbook.read(PUBLISHED / "pr-19025").query("phase == 'prompt'")
    assert list(rows["name"] + " " + rows["side"]) == [
        "gen4 after",
        "gen4 before",
        "gen5 after",
        "gen5 before",
    ]


def test_a_folder_saved_without_those_columns_compares_like_the_folder():
    assert outcome(INPUTS / "release-1" / "saved-folder.csv") == outcome(PUBLISHED / "pr-19025")


def test_two_folders_pair_by_name_whatever_side_words_the_names_hold(write):
    for names in (["m1-before", "m2-before", "m1-after", "m2-after"], ["old", "new", "old", "new"]):
        files = [write(f"{names[0]}{n // 2}/{name}.md", tg(10 + n)) for n, name in enumerate(names)]
        rows = labbook.compare(files[0].parent, files[2].parent).rows
        assert sorted(zip(rows["before"], rows["after"], strict=True)) == [(10, 12), (11, 13)]


def test_equal_rows_under_other_file_names_suggest_launches(write):
    files = [write(f"{name[0]}/{name}.md", tg(10)) for name in ("a1", "a2", "b1", "b2")]
    with pytest.raises(labbook.InputError, match="add --as-launches"):
        labbook.compare(files[0].parent, files[2].parent)


def test_frames_that_were_read_apart_and_joined_are_still_launches():
    before = pd.concat(parse(jsonl([rate], [second]), "a") for rate, second in [(10, 1), (11, 4), (12, 5)])
    [row] = labbook.compare(before, parse(jsonl([20, 21, 22], [2, 3, 6]), "b")).rows.itertuples()
    assert (row.info_launches, row.confirmed) == (3, True)


@pytest.mark.parametrize(
    ("unstated", "others", "default"),
    [
        (tg(10), tg(20, fa=0) + tg(40, fa=1), 0),
        (tg(10), tg(20, fa=-1) + tg(40, fa=1), -1),
        (tg(10) + "build: 1a2b3c4 (9437)\n", tg(20, fa=-1) + tg(30, fa=0), -1),
    ],
    ids=["off", "auto, as the other side has it", "auto, by its build"],
)
def test_pairing_where_and_by_agree_on_a_column_that_was_left_out(unstated, others, default):
    sides = parse(unstated, "a"), parse(others, "b")
    for options in ({}, {"where": f"fa={default}"}):
        assert list(labbook.compare(*sides, **options).rows["after"]) == [20]
    by_value = labbook.compare(*sides, by="fa", baseline=str(default))
    assert (by_value.baseline, by_value.unpaired["value"].tolist()) == (f"fa={default}", [10])


def test_an_operations_parameter_gives_llama_bench_no_default():
    assert parse(ops({512: 5}) + tg(5), "a")["type_k"].isna().tolist() == [False, True]


def test_a_device_does_not_pass_to_a_tool_that_named_none():
    banner = "ggml_vulkan: 0 = A card (maker) | uma: 0\n"
    text = "".join(f"{side}\n{ops({512: n})}{banner}{tg(n)}" for side, n in [("before", 5), ("after", 6)])
    assert labbook.compare(parse(text, "a")).warnings == []


WORDS = [
    "a",
    " ",
    "|",
    ",",
    ";",
    '"',
    "\t",
    "t/s",
    "tg8",
    '{"a": 1}',
    "Device 0: x",
    "=",
    "'",
    "eval time =",
    "±",
]


@given(st.lists(st.sampled_from(WORDS), max_size=6).map("".join))
def test_our_own_csv_and_json_read_back_whole_whatever_the_names_hold(words):
    rows = parse(jsonl([10], [1], model_type=f"m {words}") + jsonl([20], [2], model_type="n"), "a")
    assert to_records(parse(exports.csv(rows) + "\n", "saved")) == to_records(rows)
    assert to_records(parse(exports.json_list(to_records(rows)), "saved")) == to_records(rows)


def test_a_saved_row_of_many_repetitions_is_not_too_long():
    rows = parse(jsonl([10], [1], samples_ts=[10.123] * 2000), "a")
    for saved in (exports.csv(rows), exports.json_list(to_records(rows))):
        assert parse(saved + "\n", "saved")["samples"][0] == (10.123,) * 2000


def test_lists_open_files_and_names_in_one_string(write):
    a, b = write("a.md", tg(10)), write("b.md", tg(20))
    assert list(labbook.read([a, b])["value"]) == list(labbook.read(a.parent.glob("[a].md"), b)["value"])
    for sides in ([[a, b]], [[a], [b]], [io.StringIO(tg(10)), io.BytesIO(tg(20).encode())]):
        comparison = labbook.compare(*sides, names="old,new")
        assert (comparison.baseline, *comparison.rows.loc[0, ["side", "speedup"]]) == ("old", "new", 2)


@pytest.mark.parametrize("given", [None, 5, {"a": 1}, b"a"])
def test_what_is_no_source_is_named(given):
    with pytest.raises(labbook.InputError, match=f"not {type(given).__name__}"):
        labbook.read(given)


def test_a_users_own_column_called_test_still_tells_rows_apart():
    def side(values):
        return pd.DataFrame({"tool": "t", "phase": "op", "unit": "ms", "test": ["x", "y"], "value": values})

    rows = labbook.compare(side([2, 9]), side([1, 3])).rows
    assert dict(zip(rows["test"], rows["speedup"], strict=True)) == {"x": 2, "y": 3}


def test_a_condition_may_end_in_a_bracket():
    rows = parse("  ADD(n=[1,2]): 9 runs - 2.00 us/run\n  ADD(n=[3,4]): 9 runs - 4.00 us/run\n", "a")
    assert list(labbook.compare(rows, rows, where="n=[3,4]").rows["before"]) == [4]
