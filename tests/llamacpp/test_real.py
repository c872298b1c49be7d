"""The tiny model, and llama.cpp itself on it."""

import json
import shlex
import subprocess

import gguf
import pytest

import labbook
from benchdata.settings import defaults_of
from benchdata.table import settings_of
from labbook.notebook import bench_command, confirm_command, load_sweep, server_command
from labbook.pages.build import build_reports
from page_reader import Page


@pytest.fixture
def model(labbook_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return labbook_command("tiny-model").out.strip()


def test_the_model_has_the_layers_asked_for_and_replaces_no_other_file(labbook_command, model, write):
    assert labbook_command("tiny-model", model, "--layers", 5).status == 0
    assert sum(tensor.name.endswith("attn_q.weight") for tensor in gguf.GGUFReader(model).tensors) == 5
    real = write("real.gguf", "hours of download")
    assert labbook_command("tiny-model", real).status == 2
    assert real.read_text() == "hours of download"


@pytest.mark.llamacpp
@pytest.mark.parametrize(
    "command",
    ["llama-bench -p 16 -n 4 -r 1", "llama-completion -p hello -n 8 -no-cnv --ignore-eos -c 64"],
    ids=["bench", "completion"],
)
def test_a_run_of_the_real_program(labbook_command, model, command):
    command += f" -m {model} -t 1"
    done = labbook_command(
        "run", "--before", command, "--after", command, "--launches", 3, "--out", "r", "--format", "json"
    )
    assert done.status == 0, done.err
    rows = json.loads(done.out)["rows"]
    assert [(row["phase"], row["low"] < row["high"]) for row in rows] == [
        ("prompt", True),
        ("generation", True),
    ]


@pytest.mark.llamacpp
def test_dropped_rows_are_noticed_and_a_notebook_takes_the_folders(labbook_command, model, tmp_path):
    command = f"llama-batched-bench -m {model} -c 256 -npp 64 -ntg 4 -npl 1,2,8 -kvu -t 1"
    done = labbook_command("run", "--before", command, "--after", command, "--launches", 3, "--out", "r")
    assert done.status == 0
    assert " of 3 rows" in done.err
    assert set(labbook.read("r")["B"]) <= {1, 2}
    pages, failures = build_reports(
        ["pr17103"], ["before=r/before", "after=r/after", "live_npp=64"], tmp_path
    )
    assert failures == []
    assert Page(pages[0]).lacks(", the first launch", "with llama.cpp on this machine's CPU") == []


def output_of(command):
    done = subprocess.run(shlex.split(command, comments=True), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{command}\n{done.stderr[-500:]}"
    return done.stdout


@pytest.mark.llamacpp
@pytest.mark.parametrize("format", ["md", "jsonl"])
@pytest.mark.parametrize(
    "held",
    [
        "",
        "-fa 1 -ctk q8_0 -ctv q8_0 -b 64 -ub 32 -ncmoe 2 -ngl 0 -mmp 0 -nkvo 1 -nopo 1 --poll 0",
        "-C 0x1 --cpu-strict 1 -sm row -embd 1 --no-host 1 -dio 1 -dev none -ot 'ffn_up=CPU;ffn_down=CPU'",
    ],
    ids=["defaults", "usual flags", "rare flags"],
)
def test_the_commands_of_a_sweep_choose_what_was_measured(labbook_command, model, write, held, format):
    def swept(command):
        return write("sweep", output_of(f"{command} -r 1 -o {format}".replace("MODEL.gguf", model)))

    rows, _ = load_sweep(swept(f"llama-bench -m {model} -p 8 -n 0 -t 1,2 {held}"))
    one, two = rows["settings"]
    [again] = settings_of(labbook.read(swept(bench_command(one))))
    assert {name: one[name] for name in again} == again
    assert [name for name in one.keys() - again.keys() if one[name] not in defaults_of(name)] == []

    output_of(server_command(one).partition("  #")[0] + " --version")  # it checks its arguments first
    race = confirm_command([one], [two], "race").replace("MODEL.gguf", model).replace("\\\n", "")
    assert labbook_command(*shlex.split(race)[1:], "--launches", 1).status == 0
    assert list(labbook.read("race").sort_values("side")["threads"]) == [2, 1]
