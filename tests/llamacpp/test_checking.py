"""The check that both sides of a run compute the same."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import labbook
from benchdata.reading import load
from benchdata.show import exports
from labbook.llamacpp.checking.setups import read_setups
from labbook.llamacpp.commands import parse_command
from labbook.notebook import Claim, judge

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fake tools are shell scripts")
TOOLS = ("llama-bench", "llama-perplexity", "test-backend-ops")
BENCH = "llama-bench -m m.gguf -fa 1"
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
    return json.loads(Path("r/run.json").read_text())["output"]


def calls(tool):
    return [call for call in map(json.loads, Path("calls").read_text().splitlines()) if call[0] == tool]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "words"),
    [
        ("none", "none", "matches", "0.000000"),
        ("loses lines", "loses lines", "matches", "0.003000"),
        ("old", "none", "matches", "0.000000"),
        ("none", "one token", "differs", "1.100000, one token at a time"),
        ("none", "prompt", "differs", "1.100000, on a prompt"),
        ("none", "nan", "differs", "nan"),
        ("none", "crash", "differs", "of --after crashed"),
        ("none", "exit", "differs", "of --after exited with status 1"),
        ("crash", "none", "not checked", "of --before crashed"),
        ("none", "error", "not checked", "of --after printed no result"),
        ("nan", "none", "not checked", "differs from itself"),
    ],
)
def test_a_model(build, run, old, new, verdict, words):
    build("old", old)
    build("new", new)
    done = run("--format", "json", "--fail-on-regression")
    assert json.loads(done.out)["output"] == verdict
    assert words in output()["reason"]
    assert done.status == (verdict == "differs")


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


def test_the_check_can_be_switched_off_and_on_without_timing_again(build, run):
    build("old")
    build("new", "prompt")
    assert "Output: not checked" in run("--no-check").out
    assert calls("llama-perplexity") == []
    assert run("--fail-on-regression").status == 1
    checks = calls("llama-perplexity")
    assert run("--fail-on-regression").status == 1
    assert run("--fail-on-regression", "--no-check").status == 0
    assert (calls("llama-perplexity"), len(calls("llama-bench"))) == (checks, 2)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("llama-bench -m m.gguf", None, "differs"),
        ("llama-bench -m m.gguf -fa 0,1", None, "differs"),
        ("llama-bench -m m.gguf -fa 0", None, "matches"),
        ("llama-bench -m m.gguf -fa 0", BENCH, "differs"),
        (f"{BENCH} -ctk q8_0 -ctv q8_0", None, "differs"),
        (BENCH, "llama-bench -m other.gguf -fa 1", "not checked"),
        (BENCH, f"{BENCH} -ctk q8_0", "not checked"),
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
        ("llama-bench -m m -fa 1 -t 1,8,2 -ngl 0 -dev A/B", "-t 8 -ngl 0 -dev A,B -fa on"),
        ("nice -n 5 llama-bench --model m -fa 0 -t 2-6 -nkvo 1", "-t 6 -ngl 99 -nkvo -fa off"),
        ("llama-batched-bench -m m -fa -npl 1,2 -ngl -1 -ts 1,2", "-ngl -1 -ts 1,2 -fa on"),
        ("llama-completion -m m -p hello", "-fa auto"),
    ],
)
def test_options_in_the_words_of_llama_perplexity(typed, expected):
    [setup] = read_setups(parse_command(typed))
    assert " ".join(setup.arguments(has_bare_fa=False)).endswith(f"-ctv f16 {expected}")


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
        ("none", "none", "test-backend-ops perf -o CONV_2D -b CPU", "not checked"),
        ("none", "none", "test-backend-ops perf -o CONV_2D -b CUDA0", "matches"),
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
    run(before=f"{OPS} -b Vulkan0")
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
