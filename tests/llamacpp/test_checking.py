"""The check that the sides of a run compute the same."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from benchdata.reading import load
from labbook import exports
from labbook.llamacpp.checking.readings import readings_like
from labbook.llamacpp.checking.setups import read_setups
from labbook.llamacpp.commands import parse_command
from labbook.notebook import Claim, judge

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fake tools are shell scripts")
TOOLS = ("llama-bench", "llama-batched-bench", "llama", "llama-perplexity", "test-backend-ops")
BENCH = "llama-bench -m m.gguf -fa 1"
BATCHED = "llama-batched-bench -m m.gguf -fa on -kvu -npl 4"
OPS = "test-backend-ops perf -o FLASH_ATTN_EXT -p kv=4096"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def build(write):
    def build(folder, fault="none", tools=TOOLS):
        fake = Path(__file__).with_name("fake_tools.py")
        for tool in tools:
            script = f'#!/bin/sh\n# {folder}\nexec "{sys.executable}" -S "{fake}" {tool} "{fault}" "$@"\n'
            write(f"{folder}/{tool}", script).chmod(0o755)

    return build


@pytest.fixture
def run(labbook_command):
    def run(*more, before=BENCH, after=None):
        sides = ["--before", f"old/{before}", "--after", f"new/{after or before}"]
        return labbook_command("run", *sides, "--launches", 1, "--warm-up", 0, "--out", "r", *more)

    return run


def output():
    return json.loads(Path("r/run.json").read_text())["sides"][1]["output"]


def calls(tool):
    return [call for call in map(json.loads, Path("calls").read_text().splitlines()) if call[0] == tool]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "words"),
    [
        ("none", "none", "matches", "read 1,024 tokens in batches of 1, 512."),
        ("none", "other rounding", "matches", "own rounding gives 0.003000"),
        ("loses lines", "loses lines", "matches", "0.000000"),
        ("old", "none", "matches", "0.000000"),
        (
            "none",
            "one token",
            "differs",
            "1.100000, where the timed model read 1,024 tokens in batches of 1,",
        ),
        ("none", "prompt", "differs", "in batches of 512"),
        ("none", "nan", "differs", "nan"),
        ("none", "crash", "differs", "of 'after' crashed"),
        ("none", "exit", "differs", "of 'after' exited with status 1"),
        ("none", "error", "differs", "of 'after' printed no result"),
        ("crash", "none", "not checked", "of 'before' crashed"),
        ("full disk", "none", "not checked", "of 'before' printed no result"),
        ("nan", "other rounding", "not checked", "differs from itself"),
    ],
)
def test_a_model(build, run, old, new, verdict, words):
    build("old", old)
    build("new", new)
    done = run("--format", "json", "--fail-on-regression")
    assert json.loads(done.out)["output"] == verdict
    assert words in output()["reason"]
    assert done.status == (verdict == "differs")
    assert f"Output: {verdict}." in done.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("fault", "reaches_it", "does_not"),
    [
        ("small batches", f"{BENCH} -p 16", f"{BENCH} -p 128"),
        ("small batches", f"{BENCH} -p 520", f"{BENCH} -p 1024"),
        ("small batches", f"{BENCH} -p 512 -ub 32,512", f"{BENCH} -p 512 -ub 64,512"),
        ("small batches", f"{BENCH} -p 192 -b 96 -ub 64", f"{BENCH} -p 192 -b 128 -ub 64"),
        ("sequences", BATCHED, BATCHED.replace("-kvu", "")),
        ("depth", f"{BENCH} -d 4096", f"{BENCH} -d 4000"),
        ("q8_0", f"{BENCH} --cache_type_k f16,q8_0", BENCH),
        ("q8_0", "llama bench -m m.gguf -ctk q8_0", "llama bench -m m.gguf"),
        ("one thread", f"{BENCH} -t 1-4*2", f"{BENCH} -t 2,4"),
        ("no repacking", f"{BENCH} --repack 0", f"{BENCH} --repack 1"),
    ],
)
def test_a_fault_is_found_if_the_timed_command_reaches_it(build, run, fault, reaches_it, does_not):
    build("old")
    build("new", fault)
    for out, command in enumerate([reaches_it, does_not]):
        run("--out", out, before=command)
    assert [labbook.compare(out).output for out in "01"] == ["differs", "matches"]


@given(st.integers(1, 3000), st.integers(0, 40_000), st.sampled_from([1, 8, 512]))
def test_some_reading_scores_the_end_of_each_timed_test(prompt, depth, largest_batch):
    timed = [
        {"tool": "llama-bench", "phase": "prompt", "pp": prompt, "depth": d} for d in (0, depth, depth // 2)
    ]
    readings = readings_like(timed, read_setups(parse_command(f"{BENCH} -b 4096 -ub {largest_batch}"))[0])
    for test in timed:
        end = max(test["depth"] + prompt, 256)
        own = [reading for reading in readings if reading.batch == min(prompt, largest_batch)]
        assert any(reading.context / 2 < end <= reading.context for reading in own)


def test_a_tool_that_reads_one_sequence_checks_no_more(build, run):
    build("old")
    build("new", "one sequence")
    run(before=BATCHED)
    assert output()["verdict"] == "not checked"


@pytest.mark.parametrize(
    ("before", "after", "verdict", "words"),
    [
        ("-embd 1", "-embd 1", "matches", "ran without -embd 1."),
        ("", "-embd 1", "not checked", "cannot take: -embd 1."),
        ("", "-r 3 --poll 0 -mmp 0 -nopo 1", "matches", "at worst."),
        ("", "--override-kv a=int:1", "differs", "0.020000"),
        ("", "-ctk q8_0", "differs as chosen", "0.020000, and the top token agrees 93.5 % of the time."),
        ("", "-m other.gguf", "differs as chosen", "0.020000"),
    ],
)
def test_options(build, run, before, after, verdict, words):
    build("old")
    build("new")
    done = run("--fail-on-regression", before=f"{BENCH} {before}", after=f"{BENCH} {after}")
    assert (output()["verdict"], done.status) == (verdict, verdict == "differs")
    assert words in output()["reason"]
    assert labbook.compare("r").output == verdict


@pytest.mark.parametrize(("command", "verdict"), [(BATCHED, "differs as chosen"), (BENCH, "matches")])
def test_variables_count_where_the_timed_program_obeys_them(build, labbook_command, command, verdict):
    build("old")
    sides = ["--before", f"old/{command}", "--after", f"LLAMA_ARG_CACHE_TYPE_K=q8_0 old/{command}"]
    labbook_command("run", *sides, "--launches", 1, "--out", "r")
    assert output()["verdict"] == verdict


@pytest.mark.parametrize("options", ["-ctv q8_0", "-sm tensor"])
@pytest.mark.parametrize(("fault", "verdict"), [("other rounding", "matches"), ("slight", "differs")])
def test_the_yardstick_where_flash_attention_cannot_be_switched_off(build, run, options, fault, verdict):
    build("old")
    build("new", fault)
    run(before=f"{BENCH} {options}")
    assert output()["verdict"] == verdict


def test_each_side_of_a_race_has_its_own_verdict(build, run):
    for folder, fault in [("old", "none"), ("new", "none"), ("bad", "prompt")]:
        build(folder, fault)
    done = run("--after", f"bad/{BENCH}", "--fail-on-regression")
    assert done.status == 1
    assert ("Output (after-1): matches" in done.out, "Output (after-2): differs" in done.out) == (True, True)
    assert labbook.compare("r/before", "r/after-1").output == "matches"
    assert list(labbook.compare("r", names="a,b,c").fastest["left_out"]) == [("c",)]


def test_a_change_that_hangs_in_the_check_differs(build, run, write):
    build("old")
    build("new")
    write("new/llama-perplexity", '#!/bin/sh\n[ "$1" = --help ] || sleep 60\n')
    run("--timeout", 2)
    assert (output()["verdict"], "new/llama-perplexity timed out" in output()["reason"]) == ("differs", True)


def test_a_crash_hides_behind_no_other_cache_type(build, run):
    build("old")
    build("new", "crash")
    run(after=f"{BENCH} -ctk q8_0")
    assert output()["verdict"] == "differs"


def test_a_row_that_the_warm_up_lost_is_checked_too(build, run, write):
    build("old")
    build("new", "sequences")
    rows = "| PP | TG | B | S_PP t/s | S_TG t/s |\\n| 512 | 8 | 1 | 9.0 | 5.0 |\\n"
    last_row = '[ -e "$0.seen" ] && echo "| 512 | 8 | 4 | 9.0 | 5.0 |"; touch "$0.seen"'
    for folder in ("old", "new"):
        write(f"{folder}/llama-batched-bench", f"#!/bin/sh\nprintf '{rows}'\n{last_row}\n")
    run("--warm-up", 1, before=BATCHED)
    assert output()["verdict"] == "differs"


@pytest.mark.parametrize("format", ["table", "md"])
def test_a_difference_stands_above_the_table_and_outlasts_saving(build, run, write, format):
    build("old")
    build("new", "prompt")
    assert "Output: differs" in run("--format", format).out.splitlines()[0]
    saved = labbook.compare(write("saved.csv", exports.csv(load("r"))))
    assert (saved.output, saved.gate().passes) == ("differs", False)
    assert (
        "Output: differs" in judge(saved, Claim("It is faster.", saved.rows, "gain")).table["reason"].item()
    )


def test_a_match_speaks_only_of_the_runs_own_two_sides(build, run, write):
    build("old")
    build("new")
    assert "Output: matches" in run().out
    run("--out", "other")
    assert labbook.compare(write("saved.csv", exports.csv(labbook.read("r")))).output == "matches"
    assert labbook.compare("r/before", "r/after").output == "matches"
    mixed = labbook.compare("r/before", "other/after")
    assert mixed.output == "not checked"
    assert "Output" not in repr(mixed)


def test_the_check_can_be_switched_on_later_and_never_erased(build, run):
    build("old")
    build("new", "prompt")
    assert "Output: not checked" in run("--no-check").out
    assert calls("llama-perplexity") == []
    assert run("--fail-on-regression").status == 1
    checks = calls("llama-perplexity")
    assert run("--fail-on-regression").status == 1
    assert run("--fail-on-regression", "--no-check").status == 1
    assert (calls("llama-perplexity"), len(calls("llama-bench"))) == (checks, 2)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("llama-bench -m m.gguf", None, "differs"),
        ("llama-bench -m m.gguf -fa 0,1", None, "differs"),
        ("llama-bench -m m.gguf -fa 0", None, "matches"),
        ("llama-bench -m m.gguf -fa 0", BENCH, "differs"),
        (f"{BENCH} -ctk q8_0 -ctv q8_0", None, "differs"),
        (BENCH, "llama-bench -m other.gguf -fa 1", "differs"),  # no fault hides behind a choice
        (BENCH, f"{BENCH} -ctk q8_0", "differs"),
        ("llama-bench", None, "not checked"),
    ],
)
def test_the_commands_own_settings_are_checked(build, run, before, after, verdict):
    build("old")
    build("new", "one token")
    assert run(before=before, after=after).status == 0
    assert output()["verdict"] == verdict


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("llama-bench -m m -fa 1 -ngl -1,0 -dev A/B", [f"-ngl {n} -dev A,B -fa on" for n in (999, 0)]),
        ("nice -n 5 llama-bench --model m -fa 0 -t 2-3", [f"-t {n} -ngl 999 -fa off" for n in (2, 3)]),
        (
            "llama-bench -m m -fa 1 -fitt 9 -ot a=B;c=D -ot e=F",
            [f"-fitt 9 -fa on -ot {n}" for n in ("a=B,c=D", "e=F")],
        ),
        ("llama-batched-bench -m m -fa -npl 1,2 -ngl -1 -ts 1,2", ["-ngl -1 -ts 1,2 -fa on"]),
        ("llama-completion -m m -p hello --n_gpu_layers=3", ["-ngl 3"]),
    ],
)
def test_the_set_ups_of_a_command(typed, expected):
    setups = [str(setup.without("-ctk", "-ctv")) for setup in read_setups(parse_command(typed))]
    assert [sorted(setup.split()) for setup in setups] == [sorted(setup.split()) for setup in expected]


@pytest.mark.parametrize(("fault", "verdict"), [("none", "matches"), ("slight", "not checked")])
def test_one_program_is_not_its_own_yardstick(build, run, fault, verdict):
    build("old", fault)
    Path("new").symlink_to("old")
    run(before="llama-bench -m m.gguf -fa 0", after=BENCH)
    assert output()["verdict"] == verdict


def test_a_tool_that_is_not_the_sides_own_checks_nothing(build, run, write):
    build("old")
    build("new", tools=["llama-bench"])
    assert "no llama-perplexity beside" in run().out
    Path("new/llama-perplexity").symlink_to("../old/llama-perplexity")
    assert "they share one" in run().out

    Path("new/llama-perplexity").unlink()
    build("new", tools=["llama-perplexity"])
    write("new/CMakeCache.txt", "")
    os.utime(write("new/ggml/libggml-cpu.a", ""), (2**32, 2**32))
    assert "older than the rest of its build" in run().out
    assert read_setups(parse_command("ssh host llama-bench -m m.gguf")) == []


@pytest.mark.parametrize(
    ("old", "new", "command", "verdict"),
    [
        ("none", "none", OPS, "matches"),
        ("none", "failing case", OPS, "differs"),
        ("none", "failing case", f"{OPS} -b Vulkan0", "differs"),
        ("failing case", "failing case", OPS, "not checked"),
        ("none", "no cases", OPS, "not checked"),
        ("none", "one token", f"{OPS} -b CPU", "differs"),  # an edit to the reference itself
        ("none", "depth", f"{OPS}0 -b Vulkan0", "differs"),  # beyond the test mode's cases
        ("error", "error", f"{OPS} -b CPU", "not checked"),
        ("none", "none", "test-backend-ops perf -o CONV_2D -p w=1 -b CPU", "not checked"),
        ("none", "none", "test-backend-ops perf -o CONV_2D -p w=1 -b CUDA0", "matches"),
    ],
)
def test_operations(build, run, old, new, command, verdict):
    build("old", old)
    build("new", new)
    assert run(before=command).status == 0
    assert output()["verdict"] == verdict


def test_only_the_cases_like_the_timed_ones_are_tested(build, run):
    build("old")
    build("new")
    run(before="test-backend-ops perf -o FLASH_ATTN_EXT -p kv=256 -b Vulkan0")
    assert output()["reason"] == "All 1 cases of test-backend-ops pass."
    assert "kv=512,nb=1,type_K=f16): OK" in Path("r/check.log").read_text()


@pytest.mark.llamacpp
@pytest.mark.parametrize(("option", "verdict"), [("", "matches"), ("--rope-freq-base 100", "differs")])
def test_the_real_tool_on_the_tiny_model(labbook_command, run, write, option, verdict):
    labbook_command("tiny-model", "m.gguf")
    for folder, added in [("old", ""), ("new", option)]:
        write(f"{folder}/llama-bench", f'#!/bin/sh\n{shutil.which("llama-bench")} "$@"\n').chmod(0o755)
        write(f"{folder}/llama-perplexity", f'#!/bin/sh\nllama-perplexity "$@" {added}\n').chmod(0o755)
    command = "llama-bench -m m.gguf -p 8 -n 0 -r 1 -t 1"
    run(before=f"{command} -fa 0", after=f"{command} -fa 1")
    assert output()["verdict"] == verdict, output()
