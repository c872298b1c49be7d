import os

import pytest

import labbook
from benchdata.problems import Kind
from labbook.notebook import (
    Claim,
    judge,
    launch_batched_bench,
    load_comparison,
    load_post,
    measure,
    show_switch,
)
from samples import INPUTS, PUBLISHED, batched, bench, kinds, ops, timings

TIMINGS, BATCHED = {"timings": []}, {"batched-bench": ["B"]}


def speedups(comparison):
    rows = comparison.rows.drop_duplicates("setup", keep="last")
    return dict(zip(rows["setup"], rows["speedup"], strict=True))


def test_lists_pair_by_name_or_are_refused(write):
    before = [write("m3-before.txt", timings(10, 10)), write("m1-before.txt", timings(20, 20))]
    after = [write("m1-after.txt", timings(10, 10)), write("m3-after.txt", timings(30, 30))]
    matched = load_post(19025, before, after, needs=TIMINGS)
    assert speedups(matched) == {"m3": 3, "m1": 0.5}
    assert matched.problems == []
    with pytest.raises(labbook.InputError, match="pair by name"):
        load_post(19025, before, [after[0], write("m4-after.txt", timings(5, 5))], needs=TIMINGS)


def test_a_file_of_one_side_given_as_both_lets_no_claim_hold(write):
    path = write("a", batched({1: 5, 2: 6}))
    comparison = load_post(13496, path, path, needs=BATCHED)
    verdicts = judge(comparison, Claim("Nothing is lost.", comparison.rows, "no loss")).table["verdict"]
    assert kinds(comparison) == [Kind.SAME_INPUT]
    assert list(verdicts) == ["cannot tell"]


def test_a_setting_that_the_notebook_varies_must_not_be_the_change():
    run = INPUTS / "release-1" / "run"
    with pytest.raises(labbook.InputError, match="with fa stated, and the same on both sides"):
        load_post(12627, run, run, needs={"llama-bench": ["fa", "tg"]})


def test_one_folder_as_both_sides():
    folder = PUBLISHED / "pr-19025"
    comparison = load_post(19025, folder, folder, needs=TIMINGS)
    assert speedups(comparison) == pytest.approx({"gen4": 1.120, "gen5": 1.008}, abs=1e-3)
    assert list(comparison.measurements["setup"]) == ["gen4", "gen4", "gen5", "gen5"] * 2


def test_any_other_setting_makes_another_set_up(write):
    before, after = (batched({1: 10}, pp=8) + batched({1: rate}, pp=16) for rate in (10, 20))
    assert speedups(load_post(13496, write("a", before), write("b", after), needs=BATCHED)) == {
        "pp=8": 1,
        "pp=16": 2,
    }


def test_files_of_different_tools_are_one_set_up(write):
    before, after = (
        [write(f"ops/{s}", ops({8: r})), write(f"model/{s}", bench({"tg8": r}))]
        for s, r in [("a", 1), ("b", 2)]
    )
    comparison = load_post(12627, before, after, needs={"test-backend-ops": ["kv"], "llama-bench": ["fa"]})
    assert list(comparison.rows["setup"]) == ["your files"] * 2
    assert comparison.problems == []


def test_rows_without_a_partner_name_their_file(write):
    before, after = write("a", batched({1: 5, 2: 6})), write("b", batched({1: 5}))
    [problem] = load_post(13496, before, after, needs=BATCHED).problems
    assert problem.kind == Kind.MISSING_ROW
    assert str(before) in problem.message


def test_a_run_keeps_its_launches():
    run = INPUTS / "release-1" / "run"
    comparison = load_post(12627, run / "before", run / "after", needs={"llama-bench": ["pp", "tg"]})
    assert comparison.rows["confirmed"].all()
    assert len(comparison.measurements) == 12


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (timings(1, 1), {}, "needs llama-batched-bench's table, but .*a holds a timing block"),
        (batched({1: 5}), {"keep": "B > 1"}, "needs rows with B > 1"),
        ("| B | S_TG t/s |\n| 1 | 5.00 |\n", {}, "with pp, tg stated"),
        (batched({1: 5}), {"threshold": "big"}, "threshold must be a number"),
    ],
)
def test_unusable_input_is_named(write, text, options, cause):
    with pytest.raises(labbook.InputError, match=cause):
        load_post(13496, write("a", text), write("a", text), needs=BATCHED, **options)


def test_a_choice_is_offered_as_a_parameter_too(write):
    with pytest.raises(labbook.InputError, match="by='fa'"):
        load_comparison(write("a", bench({"tg8": 5}, fa=0) + bench({"tg8": 6}, fa=1)))


def test_mistyped_names_get_the_choice():
    with pytest.raises(labbook.InputError, match=r"no switch 'split'.*workers, update_every, splits"):
        show_switch("split")
    with pytest.raises(labbook.InputError, match=r"'piece' is no experiment.*pieces"):
        measure("piece", live=False)


def test_a_loader_takes_the_options_of_compare_as_text_and_no_others(write):
    path = write("a", "| test | x | y |\n| tg8 | 10 | 20 |\n| pp8 | 1 | 1 |\n")
    options = {"unit": "ms", "baseline": "y", "where": "test=tg8", "threshold": "5%", "as_launches": "no"}
    for comparison in (load_comparison(path, **options), load_post(19025, path, path, **options)):
        assert (list(comparison.rows["speedup"]), comparison.threshold) == ([2], 5)
    with pytest.raises(labbook.InputError, match="no option 'treshold'"):
        load_comparison(path, treshold=5)


def test_a_posts_notebook_calls_no_sides_without_an_order_before_and_after(write):
    path = write("a", f"v0.3.1\n{timings(20, 20)}\nmaster\n{timings(10, 10)}")
    with pytest.raises(labbook.InputError, match="parameter 'baseline'"):
        load_post(19025, path, path, needs=TIMINGS)
    assert set(load_post(19025, path, path, needs=TIMINGS, baseline="v0.3.1").rows["speedup"]) == {0.5}


def test_a_hand_made_table_stands_in_for_the_tool_whose_tests_it_has(write):
    path = write("a", "| PP | TG | B | S_TG t/s old | S_TG t/s new |\n| 64 | 8 | 4 | 10.0 | 20.0 |\n")
    [row] = load_post(13496, path, path, needs=BATCHED).rows.itertuples()
    assert (row.tool, row.B, row.speedup) == ("batched-bench", 4, 2)


@pytest.mark.llamacpp
def test_batched_bench_is_launched_in_turn(capsys):
    flags = "-c 1024 -npp 16 -ntg 4 -npl 1,2,4 -t 1 -dev none"  # on a busy machine, it can lose its last row
    runs = launch_batched_bench(f"{flags} -fa off", f"{flags} -fa on", recorded="batched-bench-tgs.csv")
    assert "Measured as this notebook ran" in capsys.readouterr().out
    assert runs.groupby("fa")["launch"].nunique().to_dict() == {0: 3, 1: 3}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_the_recorded_run_stands_in_for_a_batched_bench_that_fails(write, capsys):
    program = write("my bin/llama-batched-bench", "#!/bin/sh\nexit 3\n")
    program.chmod(0o755)
    runs = launch_batched_bench("-fa off", "-fa on", recorded="batched-bench-tgs.csv", folder=program.parent)
    shown = capsys.readouterr().out
    assert "status 3" in shown
    assert "Recorded by us" in shown
    assert list(runs["side"].unique()) == ["before", "after"]
