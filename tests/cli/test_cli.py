import io
import json
import shlex
import subprocess
import sys

import pytest

from labbook import InputError, cli
from samples import PUBLISHED, batched, bench

SPLIT_K = [PUBLISHED / "pr-12627" / "before.txt", PUBLISHED / "pr-12627" / "after.txt"]


def test_compare_as_json(labbook_command, write):
    before, after = write("a", bench({"tg8": 10, "pp8": 7}, deviation=0)), write("b", bench({"tg8": 15}))
    result = json.loads(labbook_command("compare", before, after, "--format", "json").out)
    assert result["rows"] == [
        {
            **{"side": "b", "tool": "llama-bench", "phase": "generation", "unit": "t/s"},
            **{"before": 10, "after": 15, "speedup": 1.5, "low": None, "high": None},
            **{"verdict": "faster", "confirmed": False},
            "settings": {"model": "qwen2 1.5B Q8_0", "pp": 0, "tg": 8, "depth": 0},
        }
    ]
    assert [(row["side"], row["line"], row["value"]) for row in result["unpaired"]] == [("a", 4, 7)]
    assert [problem["kind"] for problem in result["problems"]] == ["missing row"]
    assert result["warnings"] == [result["problems"][0]["message"]]


@pytest.mark.parametrize("format", ["table", "md", "csv"])
def test_every_format_shows_the_rows_and_those_without_a_partner(labbook_command, write, format):
    before, after = write("a", batched({1: 10, 2: 77.75})), write("b", batched({1: 15}))
    result = labbook_command("compare", before, after, "--format", format)
    assert result.status == 0
    assert "1.5" in result.out
    assert "77.75" in result.out + result.err


def test_the_table_fits_a_terminal_and_says_provisional(labbook_command):
    out = labbook_command("compare", *SPLIT_K).out
    assert max(map(len, out.splitlines())) <= 100
    assert "4.914" in out
    assert "Provisional" in out


def test_threshold(labbook_command):
    rows = json.loads(labbook_command("compare", *SPLIT_K, "--threshold", 20, "--format", "json").out)["rows"]
    assert [row["verdict"] for row in rows[-3:]] == ["same", "faster", "faster"]


def test_read_from_standard_input(labbook_command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bench({"tg8": 12.5}).encode())))
    [record] = json.loads(labbook_command("read", "-", "--format", "json").out)
    assert record["source"] == "stdin"
    assert record["line"] == 3
    assert record["value"] == 12.5
    assert record["stddev"] == 0.1


def test_a_folder_means_its_files(labbook_command):
    assert len(json.loads(labbook_command("read", PUBLISHED / "pr-19025", "--format", "json").out)) == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["read", "no-such-file"], "Cannot read no-such-file"),
        (["read", PUBLISHED / "sources.toml"], "No measurement"),
        (["compare", SPLIT_K[0]], "one side only"),
        (["compare", *SPLIT_K, "--threshold", "-1"], "threshold"),
        (["compare", SPLIT_K[0], "--by", "colour"], "fa"),
        (["compare", SPLIT_K[0], PUBLISHED / "pr-3710" / "single-batch.txt"], "sides of its own"),
    ],
)
def test_unusable_input_exits_2_with_the_cause(labbook_command, arguments, cause):
    result = labbook_command(*arguments)
    assert result.status == 2
    assert result.out == ""
    assert cause in result.err


def test_a_choice_comes_as_commands_to_paste(capsys, write):
    path = write("my paste", f"A\n{bench({'tg8': 5})}B\n{bench({'tg8': 10})}")
    arguments = ["compare", str(path), "--fail-on-regression"]
    with pytest.raises((SystemExit, InputError)) as stop:
        cli.app(arguments)  # sys.argv holds pytest's own arguments
    message = f"{stop.value}\n{capsys.readouterr().err}"
    assert shlex.join(["labbook", *arguments]) + " --" in message


@pytest.mark.parametrize("arguments", [["--help"], ["compare", *SPLIT_K]], ids=["help", "compare"])
def test_a_quick_command_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "labbook", *arguments]
    log = subprocess.run(command, capture_output=True, check=True).stderr.decode(errors="replace")
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"matplotlib", "numba", "torch", "gguf", "IPython", "nbformat", "jupyter_client"}
