"""Results as people post them. Each case is a small text of our own, with the pairs that it holds."""

import re

import pytest

import labbook
from benchdata.problems import Kind
from benchdata.reading import parse
from benchdata.text.side_words import parse_label
from samples import batched, bench, kinds, ops, timings


def tg(rate, **settings):
    return bench({"tg8": rate}, **settings)


def row(rate, model="m 1B"):
    return f"| {model} | 1.00 GiB | 1.10 B | CUDA | 99 | tg8 | {rate:.2f} ± 0.10 |\n"


def sweep(rate):
    header = "| PP | TG | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s |\n"
    return f"{header}| 64 | 16 | 128 | 0.640 | 100.00 | {16 / rate:.3f} | {rate:.2f} |\n"


ONE, TWO = [(10, 20)], [(10, 20), (30, 40)]
PAIRS = {
    "headings": (f"## Before\n{tg(10)}## After\n{tg(20)}", ONE),
    "the change first": (f"• PR\n\n{tg(20)}\n• master\n\n{tg(10)}", ONE),
    "summaries": (
        "".join(
            f"<details><summary><b>{s}</b></summary>\n\n{tg(r)}</details>\n"
            for s, r in [("old", 10), ("new", 20)]
        ),
        ONE,
    ),
    "a sentence": (f"On master I get these numbers:\n{tg(10)}And with this PR:\n{tg(20)}", ONE),
    "without and with": (f"with this PR\n{tg(20)}without this PR\n{tg(10)}", ONE),
    "commits beside the words": (f"master (1a2b3c4):\n{tg(10)}PR @ 5d6e7f8\n{tg(20)}", ONE),
    "a word and a command": (f"master: ./llama-bench -m a\n{tg(10)}PR: ./llama-bench -m a\n{tg(20)}", ONE),
    "across logs and prompts": (
        f"before\n```\nmain: seed = 1\nme@box:~/new$ ./bench\n{tg(10)}```\nafter\n{tg(20)}",
        ONE,
    ),
    "machines above sides": (f"A:\nbefore\n{tg(10)}after\n{tg(20)}B:\nbefore\n{tg(30)}after\n{tg(40)}", TWO),
    "sides above machines": (f"before\nA\n{tg(10)}B\n{tg(30)}after\nB\n{tg(40)}A\n{tg(20)}", TWO),
    "a title above those": (f"Results\nbefore\nA\n{tg(10)}B\n{tg(30)}after\nA\n{tg(20)}B\n{tg(40)}", TWO),
    "both in a heading": (f"# A, main\n{tg(10)}# B, main\n{tg(30)}# B (PR)\n{tg(40)}# A - PR\n{tg(20)}", TWO),
    "two levels": (
        "".join(f"# {m}\n## 7B\nmaster\n{tg(a)}PR\n{tg(b)}" for m, (a, b) in zip("AB", TWO, strict=True)),
        TWO,
    ),
    "a missing commit": (f"# A\nmaster 1a2b3c4\n{tg(10)}PR\n{tg(20)}# B\nmaster\n{tg(30)}PR\n{tg(40)}", TWO),
    "three sides": (f"mainline:\n{tg(10)}main:\n{tg(15)}PR:\n{tg(20)}", [(10, 15), (10, 20)]),
    "two commits of the change": (
        f"master\n{tg(10)}PR 1a2b3c4\n{tg(15)}PR 5d6e7f8\n{tg(20)}",
        [(10, 15), (10, 20)],
    ),
    "a section without a side": (f"## Before\n{tg(10)}## After\n{tg(20)}## Other\n{tg(99)}", ONE),
    "build lines": (f"{tg(10)}\nbuild: 5d6e7f8 (902)\n\n{tg(20)}\nbuild: 1a2b3c4 (901)\n", ONE),
    "no header": (f"Before:\n{row(10)}After:\n{row(20)}", ONE),
    "a header on one side only": (f"Before:\n{tg(10)}\nAfter:\n{row(20, 'qwen2 1.5B Q8_0')}", ONE),
    "a mark in a cell": (row(20, "m 1B (PR)") + row(10), ONE),
    "both marked, one not": (row(10, "m [master]") + row(99, "m") + row(20, "m [PR]"), ONE),
    "a column of sides": (tg(20, branch="PR") + tg(10, branch="master"), ONE),
    "a diff": ("| model | test | t/s |\n-| m | tg8 | 10.00 |\n+| m | tg8 | 20.00 |\n", ONE),
    "a side before each line": (f"before: {ops({1: 10})}after: {ops({1: 20})}", ONE),
    "sweep-bench": (f"main branch\n{sweep(10)}PR\n{sweep(20)}", [(10, 20), (100, 100)]),
    "two prompts a side": (
        f"before\n{timings(10, 30, 5)}{timings(1, 3, 9)}after\n{timings(2, 4, 9)}{timings(20, 40, 5)}",
        [(1, 2), (3, 4), *TWO],
    ),
    "columns: one side named": ("| test | t/s fix-main-loop | t/s master |\n| tg8 | 20.00 | 10.00 |\n", ONE),
    "columns: one named, no unit": ("| test | my-branch | master |\n| tg8 | 20.00 | 10.00 |\n", ONE),
    "columns: commits": (
        "| Test | t/s 1234567 | t/s 12e4567 | Speedup |\n| tg8 | 10.00 | 20.00 | 2.00 |\n",
        ONE,
    ),
    "columns: a branch named diff": (
        "| Test | t/s master | t/s me/diff-fix |\n| tg8 | 10.00 | 20.00 |\n",
        ONE,
    ),
    "columns: a quotient": ("| test | master | PR | PR/master |\n| tg8 | 10.00 | 20.00 | 2.00 |\n", ONE),
    "columns: tests": (
        "| model | pp8 master | pp8 PR | tg8 PR | tg8 master |\n| m | 10.0 | 20.0 | 40.0 | 30.0 |\n",
        TWO,
    ),
    "columns: a second setting": (
        "| test | master fa | PR fa | master | PR |\n| tg8 | 10.0 | 20.0 | 30.0 | 40.0 |\n",
        TWO,
    ),
    "columns: two header lines": (
        "| B | S_PP t/s | S_TG t/s |\n| | old | new | old | new |\n| 1 | 10.0 | 20.0 | 30.0 | 40.0 |\n",
        TWO,
    ),
    "columns: spanning cells": (
        "| | master | | PR | |\n|-|-|-|-|-|\n"
        "| model | pp8 | tg8 | pp8 | tg8 |\n| m | 10.0 | 30.0 | 20.0 | 40.0 |\n",
        TWO,
    ),
    "columns: equal rows": ("| test | before | after |\n| tg8 | 10.0 | 20.0 |\n| tg8 | 30.0 | 40.0 |\n", TWO),
    "columns: a gap and remarks": (
        "| test | before | after |\n| tg8 | ~10.0 | 20.0 (+100%) |\n| pp8 | OOM | 5.0 |\n",
        ONE,
    ),
    "columns: operations": (
        "| GGML op | Op parameters | GFLOPS master | GFLOPS x |\n| ADD | n=[1,2] | 10.00 | 20.00 |\n",
        ONE,
    ),
    "columns: no header": ("| m | tg8@d4 | 10.00 | 20.00 | 2.00 |\n", ONE),
    "a remark below a label": (f"master:\n{tg(10)}PR:\nRebased on master\n{tg(20)}", ONE),
    "a remark below a heading": (f"# Before\nWith the new driver:\n{tg(10)}# After\n{tg(20)}", ONE),
    "a branch in the prompt": (
        "".join(f"{s}:\nme@pc ~/x (master)\n{tg(r)}" for s, r in [("old", 10), ("new", 20)]),
        ONE,
    ),
    "a label outweighs build numbers": (
        f"{tg(10)}build: 1a2b3c4 (9)\n\nPR:\n{tg(20)}build: 5d6e7f8 (8)\n",
        ONE,
    ),
    "sides on the build lines": (
        f"{tg(20)}build: 1a2b3c4 (8) (PR)\n{tg(10)}build: 5d6e7f8 (9) (master)\n",
        ONE,
    ),
    "a second version": (f"master\n{tg(10)}PR\n{tg(15)}PR v2\n{tg(20)}", [(10, 15), (10, 20)]),
    "divider rows": ("| test | t/s |\n| **PR** | |\n| tg8 | 20.0 |\n| master | |\n| tg8 | 10.0 |\n", ONE),
    "a cell more": ("| test | t/s |\n| tg8 | 20.0 | PR |\n| tg8 | ~~9.0~~ 10.0 | master |\n", ONE),
    "padded cells": (
        "| model | test | t/s |\n| m (old) |  tg8 |  10 |\n| pp8 t/s (new) |  tg8 |  20 |\n",
        ONE,
    ),
    "html": (
        "<tr><th>test</th><th>old</th><th>new</th></tr>\n<tr><td>tg8</td><td>10.0</td><td>20.0</td></tr>\n",
        ONE,
    ),
    "columns: other measures": (
        "| test | old t/s | new t/s | old VRAM | new VRAM |\n| tg8 | 10 | 20 | 7 | 8 |\n",
        ONE,
    ),
    "columns: the test by another name": (
        "| Metric | Before | After |\n| tg8 | 10 | 20 |\n| PPL | 7 | 8 |\n",
        ONE,
    ),
    "columns: a whole case": ("| Test | old (TFLOPS) | new (TFLOPS) |\n| ADD(n=1) | 10.0 | 20.0 |\n", ONE),
    "columns: new in a branch's name": ("| test | t/s new-fa | t/s fa-v2 |\n| tg8 | 10 | 20 |\n", ONE),
    "an arrow is no ±": ("| test | t/s |\n| tg8 | 10.00 → 20.00 |\n", ONE),
    "whole numbers below commits": (
        "| test | 1a2b3c4 | 5d6e7f8 |\n| tg8 | 10 | 20 |\n| pp8 | 30 | 40 |\n",
        TWO,
    ),
    "thousands": (
        "| test | old | new |\n| pp8 | 1,000 | 2 000 |\n| pp9 | 3,000.5 | 4.5k |\n",
        [(1000, 2000), (3000.5, 4500)],
    ),
    "units and remarks": ("| test | old | new |\n| tg8 | ≈10 tok/s | 20 tps (second try) |\n", ONE),
    "a column of remarks": (
        "branch,test,tps,notes\nmaster,tg8,10,cold\nPR,tg8,20,\nmaster,pp8,30,\nPR,pp8,40,\n",
        TWO,
    ),
    "the change in front": (
        "       gain   new   old\ntg8   +100%  20.0  10.0\npp8    +33%  40.0  30.0\n",
        TWO,
    ),
    "builds as rows": ("| release | pp8 | tg8 |\n| b7001 | 10 | 30 |\n| b7002 | 20 | 40 |\n", TWO),
    "a log runs into the header": (f"before\nloading....{tg(10)}after\nwarming up {tg(20)}", ONE),
    "a log runs into a row": ("| test | old | new |\nload: done| tg8 | 10.0 | 20.0 |\n", ONE),
    "with and without": (f"## With graphs\n{tg(20)}## Without graphs\n{tg(10)}", ONE),
    "on and off": (f"fusion on:\n{tg(20)}fusion off:\n{tg(10)}", ONE),
    "good and bad": (f"First bad commit:\n{tg(20)}Last good commit:\n{tg(10)}", ONE),
    "columns: pre and post": ("| test | post t/s | pre t/s |\n| tg8 | 20.0 | 10.0 |\n", ONE),
    "a side at a commit": (f"## PR7@5d6e7f8\n{tg(20)}## main@1a2b3c4\n{tg(10)}", ONE),
    "only the baseline is named": (f"my-branch:\n{tg(20)}master:\n{tg(10)}", ONE),
    "columns: deviations": ("test,old,old_sd,new,new_sd\ntg8,10,1,20,2\n", ONE),
    "columns: releases": ("| test | b9000 | b10000 |\n| tg8 | 10 | 20 |\n", ONE),
    "a cited pull request": (f"Before:\n{tg(10)}After:\n#12345 is included as well\n{tg(20)}", ONE),
    "columns: peaks beside the sides": (
        "| test | old t/s | old peak t/s | new t/s | new peak t/s |\n| tg8 | 10 | 15 | 20 | 25 |\n",
        ONE,
    ),
    "columns: two tables": (
        "| test | base t/s | a t/s |\n| tg8 | 10 | 20 |\n\n| test | base t/s | b t/s |\n| tg8 | 30 | 40 |\n",
        TWO,
    ),
    "columns: gaps in two tables": (
        "| test | old | new |\n| pp8 | 10 | 20 |\n| tg8 | 5 | OOM |\n\n"
        "| test | old | new |\n| pp9 | 30 | 40 |\n| tg8 | OOM | 6 |\n",
        TWO,
    ),
}


@pytest.mark.parametrize("case", PAIRS)
def test_sides_are_found(case):
    text, expected = PAIRS[case]
    states_unit = re.search(r"t/s|tps|tok/s|FLOPS|us/run|per second|GiB", text)
    rows = labbook.compare(parse(text, case, unit=None if states_unit else "t/s")).rows
    assert sorted(zip(rows["before"], rows["after"], strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "option"),
    [
        (f"### One GPU\n{tg(10)}### Two GPUs\n{tg(20)}", "--by heading"),
        (f"# master vs PR\n{tg(10)}{tg(20)}", "--by table"),
        (f"I ran it with a fan on:\n{tg(10)}On my day off, without coffee:\n{tg(20)}", "--by table"),
        (f"A\n{tg(10)}build: 1a2b3c4 (1)\n\nB\n{tg(20)}build: 5d6e7f8 (2)\n", "--by heading"),
        (f"{tg(10)}\nThe new quants are what I like best.\n{tg(20)}", "--by table"),
        ("main-1  | " + timings(10, 10) + timings(20, 20), "--by table"),
    ],
)
def test_sides_that_are_not_evident_are_never_guessed(text, option):
    with pytest.raises(labbook.InputError, match=rf"(?s)table 1: .*lines \d.*table 2: .*{option}"):
        labbook.compare(parse(text, "paste"))
    assert set(labbook.compare(parse(text, "paste"), by=option.split()[1]).rows["speedup"]) == {2}


@pytest.mark.parametrize(
    ("label", "side", "rest"),
    [
        ("RTX 4070, this PR (1a2b3c4)", "PR", "RTX 4070"),
        ("Before (master)", "before", ""),
        ("master + PR #123", "PR", "+"),
        ("Without patch", "without patch", ""),
        ("With patch", "patched", ""),
        ("Post-PR", "PR", ""),
        ("PR1234", "PR", ""),
        ("master, no PR", "master", ""),
        ("master with PR", "PR", ""),
        ("This PR (vs master)", "PR", ""),
        ("PR reverted", "PR reverted", ""),
        ("origin/master", "master", ""),
        ("New quant types", None, "New quant types"),
        ("before/after", None, "before/after"),
        ("main.cpp", None, "main.cpp"),
    ],
)
def test_labels(label, side, rest):
    assert (parse_label(label).side, parse_label(label).rest) == (side, rest)


def test_a_number_too_small_to_be_measured_is_no_result():
    with pytest.raises(labbook.InputError, match="No measurement"):
        parse("| test | t/s |\n| tg8 | 1e-320 |\n", "a")


def test_labels_below_their_results_pair_nothing():
    rows = parse(f"{tg(10)}(master)\n{tg(20)}(PR)\n{tg(30)}(master)\n", "a")
    assert rows["side"].isna().all()
    assert kinds(rows) == [Kind.LEFT_OUT]


def test_labels_below_their_results_also_undo_a_side_in_a_cell():
    rows = parse(f"{row(10)}{row(20, 'm 1B (PR)')}\n(master)\n", "a")
    assert rows["side"].isna().all()
    assert kinds(rows) == [Kind.LEFT_OUT]


@pytest.mark.parametrize("sign", ["Â±", "┬▒", "+/-", "+-", "?", "\ufffd", "卤", "&plusmn;"])
def test_a_mangled_plus_minus(sign):
    assert list(parse(tg(10).replace("±", sign), "a")[["value", "stddev"]].iloc[0]) == [10, 0.1]


@pytest.mark.parametrize("margin", ["> > ", "2026-01-02T03:04:05.6789012Z ", "bench-1  | ", "\x1b[0m"])
def test_what_stands_before_every_line(margin):
    clean = batched({1: 50, 2: 60})
    dressed = "".join(margin + line for line in clean.splitlines(keepends=True))
    assert parse(dressed, "a").equals(parse(clean, "a"))


def test_batched_rows_are_known_by_their_arithmetic():
    rows = parse(batched({2: 60}).splitlines()[-1] + "\n\n| 1 | 2 | 3 | 4 | 5 | 6 | 7 |\n", "a")
    assert (list(rows["value"]), list(rows["B"])) == ([1000, 60], [2, 2])


def test_pipes_in_a_tensor_pattern():
    assert list(parse(tg(10, ot="ffn_(up|down)=CPU"), "a")["ot"]) == ["ffn_(up|down)=CPU"]


def test_a_log_line_between_a_case_and_its_time():
    assert list(parse(ops({512: 10}).replace("):", "): compiling shaders\ndone\n"), "a")["value"]) == [10]


@pytest.mark.parametrize(
    ("typed", "warns"), [("2.00", False), ("+100%", False), ("1.50", True), ("+50.0%", True)]
)
def test_a_typed_speedup_is_checked(typed, warns):
    comparison = labbook.compare(
        parse(f"| test | old t/s | new t/s | speedup |\n| tg8 | 10.00 | 20.00 | {typed} |\n", "a")
    )
    notes = [problem.line for problem in comparison.problems if problem.kind is Kind.NOTE]
    assert notes == ([2] if warns else [])


def test_other_token_counts_pair_with_a_warning():
    comparison = labbook.compare(parse(f"before\n{timings(5, 5, 40)}after\n{timings(6, 6, 50)}", "a"))
    assert len(comparison.rows) == 2
    assert comparison.problems[0].kind is Kind.NOTE
    assert re.search(r"\b40\b.*\b50\b", comparison.problems[0].message)


def test_a_blank_cell_means_as_above():
    text = "| model | threads | test | t/s |\n| a | 4 | pp8 | 1 |\n| | | tg8 | 2 |\n| b | | tg8 | 3 |\n"
    assert parse(text, "a")[["model", "threads"]].to_numpy().tolist() == [["a", 4], ["a", 4], ["b", 4]]


@pytest.mark.parametrize("test", ["tg8 @ d=8192", "tg8@d8,192", "tg8 @ 8k", "tg8 (depth 8192)", "TG8 d8192"])
def test_spellings_of_a_depth(test):
    assert list(parse(f"| test | t/s |\n| {test} | 5 |\n", "a")["test"]) == ["tg8 @ d8192"]


def test_tests_as_columns_with_a_gap():
    rows = parse("| GPU | pp 64 | tg 8 |\n| big | 10 | 20 |\n| small | OOM | 30 |\n", "a", unit="t/s")
    found = rows[["device", "test", "value"]].to_numpy().tolist()
    assert found == [["big", "pp64", 10], ["big", "tg8", 20], ["small", "tg8", 30]]


def test_a_users_own_csv():
    text = 'day,backend,test,tok/s,comment\n3 May,a,tg8,10,"hot, 100% fan"\n3 May,b,tg8,20,\n'
    assert list(labbook.compare(parse(text, "a"), by="backend").rows["speedup"]) == [2]


def test_a_peak_is_no_side():
    rows = parse("| test | t/s | peak t/s |\n| tg8 | 10.0 | 15.0 |\n", "a")
    assert list(rows["value"]) == [10]
    with pytest.raises(labbook.InputError, match="one side only"):
        labbook.compare(rows)


@pytest.mark.parametrize(
    ("old", "new"),
    [("master/m.md", "pr/m.md"), ("x_off.md", "x_on.md"), ("pre-x.md", "post-x.md"), ("good/a", "bad/a")],
)
def test_sides_from_the_names_of_files_and_folders(write, tmp_path, old, new):
    write(old, tg(10))
    write(new, tg(20))
    assert list(labbook.compare(tmp_path).rows["speedup"]) == [2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("| test | unit | old | new |\n| pp8 | J | 5 | 9 |\n", "'J' is not the unit"),
        ("| test | old | new |\n| pp8 | 1.050 | 980 |\n", "could be 1050"),
        (f"{tg(10)}^ master\n{tg(20)}^ PR\n", "one side only"),
        (f"{tg(10)}Above is master, below is the PR\n{tg(20)}", "one side only"),
    ],
)
def test_what_would_be_read_backwards_is_refused(text, cause):
    with pytest.raises(labbook.InputError, match=cause):
        labbook.compare(parse(text, "a"))
