"""Which rows count as launches, and the options that pick rows and sides."""

import pytest

import labbook
from benchdata.problems import Kind
from benchdata.reading import parse
from samples import batched, bench, jsonl, kinds, timings

SLOW, FAST = [10, 10.2, 10.1], [20, 20.4, 20.2]


def only_row(comparison):
    [row] = comparison.rows.itertuples()
    return row.info_launches, row.verdict, row.confirmed


@pytest.mark.parametrize(
    ("seconds", "confirmed"), [([2, 3, 6], True), ([7, 8, 9], False)], ids=["in turn", "blocks"]
)
def test_rows_that_name_machine_and_model_are_launches(seconds, confirmed):
    comparison = labbook.compare(parse(jsonl(SLOW, [1, 4, 5]) + jsonl(FAST, seconds, "b"), "a"))
    assert only_row(comparison) == (3, "faster", confirmed)
    assert (Kind.NOT_CONFIRMED in kinds(comparison)) != confirmed


def test_a_launch_saved_three_times_is_one():
    comparison = labbook.compare(parse(jsonl([10], [1]) * 3, "a"), parse(jsonl([20], [2]) * 3, "b"))
    assert only_row(comparison) == (1, "faster", False)


def test_two_blocks_and_a_stray_launch_are_not_in_turn():
    before, after = jsonl([*SLOW, 10.3, 9.9], [1, 2, 3, 4, 9]), jsonl([*FAST, 20.1], [5, 6, 7, 8], "b")
    assert only_row(labbook.compare(parse(before + after, "a"))) == (4, "faster", False)


@pytest.mark.parametrize(
    ("field", "kind"), [("cpu_info", Kind.OTHER_MACHINE), ("model_filename", Kind.OTHER_MODEL)]
)
def test_another_machine_or_model_file_confirms_nothing(field, kind):
    before, after = jsonl(SLOW, [1, 4, 5]), jsonl(FAST, [2, 3, 6], "b", **{field: "another"})
    comparison = labbook.compare(parse(before, "a"), parse(after, "b"))
    assert only_row(comparison) == (3, "faster", False)
    assert kind in kinds(comparison)


def test_launches_against_themselves_confirm_nothing():
    launches = parse(jsonl([10, 10.01, 10.02], [1, 2, 3]), "a")
    comparison = labbook.compare(launches, launches)
    assert only_row(comparison) == (3, "same", False)
    assert Kind.SAME_INPUT in kinds(comparison)


def test_copies_of_a_file_are_one_launch(write):
    for n in range(3):
        paths = [write(f"{side}/{n}.md", bench({"tg8": rate})) for side, rate in [("a", 10), ("b", 20)]]
    comparison = labbook.compare([path.parent for path in paths], as_launches=True)
    assert only_row(comparison) == (1, "faster", False)


@pytest.mark.parametrize(("printed_by", "launches"), [("llama_perf_context_print: ", 3), ("", 1)])
def test_the_requests_of_one_server_are_one_launch(printed_by, launches):
    logs = ["".join(timings(100 + rate, rate) for rate in rates) for rates in (SLOW, FAST)]
    sides = [parse(log.replace("llama_perf_context_print: ", printed_by), "log") for log in logs]
    comparison = labbook.compare(sides, as_launches=True, where="phase=generation")
    assert only_row(comparison) == (launches, "faster", launches == 3)


@pytest.mark.parametrize(
    "before",
    [jsonl(SLOW, [1, 4, 5], cpu_info=""), jsonl([10], [1]) + jsonl([11], [4], "c")],
    ids=["no hardware", "two builds"],
)
def test_other_equal_rows_are_not_averaged(before):
    with pytest.raises(labbook.InputError, match="several times"):
        labbook.compare(parse(before, "a"), parse(jsonl([20], [2]), "b"))


@pytest.fixture
def folders(write):
    for name, slow, fast in zip(["m1", "m2", "m3"], SLOW, FAST, strict=True):
        made = write(f"old/{name}.txt", batched({1: slow})), write(f"new/{name}.md", batched({1: fast}))
    return [path.parent for path in made]


def test_three_macs_are_not_three_launches(folders):
    rows = labbook.compare(*folders, where="phase=generation").rows
    assert list(rows["name"]) == ["m1", "m2", "m3"]
    assert list(rows["before"]) == SLOW
    assert not rows["confirmed"].any()


def test_files_are_launches_if_the_user_says_so(folders):
    comparison = labbook.compare(*folders, where="phase=generation", as_launches=True)
    assert only_row(comparison) == (3, "faster", True)


def test_equal_rows_of_one_table_are_never_launches():
    twice = bench({"tg8": 10}) + bench({"tg8": 11}).splitlines(keepends=True)[-1]
    for as_launches in (True, False):
        with pytest.raises(labbook.InputError, match="repeated within one table") as refusal:
            labbook.compare(parse(twice, "a"), parse(bench({"tg8": 20}), "b"), as_launches=as_launches)
        assert "--as-launches" not in str(refusal.value)


def test_sides_from_the_file_names_in_one_folder(write):
    for name, rate in [("x-after", 20), ("x-before", 10), ("y-after", 90), ("y-before", 30)]:
        path = write(f"{name}.md", bench({"tg8": rate}))
    rows = labbook.compare(path.parent).rows
    assert dict(zip(rows["name"], rows["speedup"], strict=True)) == {"x": 2, "y": 3}


def test_an_absent_column_is_the_default():
    plain, both = bench({"tg8": 10}), bench({"tg8": 20}, fa=0) + bench({"tg8": 40}, fa=1)
    assert list(labbook.compare(parse(plain, "a"), parse(both, "b")).rows["speedup"]) == [2]
    assert list(labbook.compare(parse(plain, "a"), parse(both, "b"), where="fa=0").rows["speedup"]) == [2]
    assert list(labbook.compare(parse(plain + bench({"tg8": 40}, fa=1), "a"), by="fa").rows["speedup"]) == [4]


def test_names_and_another_baseline(write):
    paths = [write(f"{name}.md", bench({"tg8": rate})) for name, rate in [("a", 10), ("b", 20), ("c", 40)]]
    rows = labbook.compare(*paths, names=["x", "y", "z"], baseline="y").rows
    assert dict(zip(rows["side"], rows["speedup"], strict=True)) == {"x": 0.5, "z": 2}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("fa=on", [3, 4]),
        ("test=tg8@d64", [2, 4]),
        (["depth>0", "flash_attn!=1"], [2]),
        ("model=*LLAMA*,x", [1, 2]),
    ],
)
def test_where(where, kept):
    rows = parse(
        bench({"tg8": 1, "tg8 @ d64": 2}, "a llama", fa=0) + bench({"tg8": 3, "tg8 @ d64": 4}, fa=1), "a"
    )
    assert list(labbook.compare(rows, rows, where=where).rows["after"]) == kept


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "colour=red"}, "knows no 'colour'"),
        ({"where": "tg=9"}, "The values of tg are: 8"),
        ({"where": "tg"}, "needs a condition"),
        ({"baseline": "c"}, "one of 'before', 'after'"),
        ({"names": ["a"]}, "needs 2 different names"),
    ],
)
def test_bad_options(options, cause):
    rows = parse(bench({"tg8": 1}), "a")
    with pytest.raises(labbook.InputError, match=cause):
        labbook.compare(rows, rows, **options)
