"""`labbook run`, with real child processes."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import psutil
import pytest

from labbook import InputError
from labbook.llamacpp.building import Build
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.plan import Plan, default_run_folder
from labbook.llamacpp.processes import find_program
from labbook.llamacpp.sources import Source
from labbook.llamacpp.toolchain import Toolchain
from repositories import eventually
from samples import INPUTS

FAKE = f'"{sys.executable}" -S "{Path(__file__).with_name("fake_bench.py")}"'
RUN = ["run", "--before", f"{FAKE} 100", "--after", f"SCALE=2 {FAKE} 101", "--launches", "3", "--out", "out"]
RUN += ["--warm-up", "0"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    return write("script", "")


def no_child_is_left():
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(lambda: all(is_gone(int(pid)) for pid in Path("pids").read_text().split()))


def changed(*words):
    """RUN with other values for these options."""
    options = dict(zip([*RUN[1::2], *words[::2]], [*RUN[2::2], *words[1::2]], strict=True))
    return ["run", *(word for option in options.items() for word in option)]


def finished():
    return len(json.loads(Path("out/run.json").read_text())["launches"])


def calls():
    return Path("calls").read_text().split()


def test_a_run_confirms_and_can_be_compared_again(labbook_command):
    done = labbook_command(*RUN, "--format", "json")
    [row] = json.loads(done.out)["rows"]
    assert round(row["speedup"], 1) == 2
    assert row["verdict"] == "faster"
    assert row["confirmed"]
    assert [sorted(calls()[n : n + 2]) for n in (0, 2, 4)] == [["100", "101"]] * 3
    assert "could have detected" in done.err
    for again in (["compare", "out/before", "out/after"], ["compare", "out"], RUN):
        assert labbook_command(*again, "--format", "json").out == done.out
    assert len(calls()) == 6


@posix_only
@pytest.mark.parametrize(
    "actions",
    ["1 nothing", "1 more\n2 more\n4 more\n5 more"],
    ids=["no row", "fewer rows"],
)
def test_a_launch_that_lost_its_last_lines_is_made_again(labbook_command, write, script, actions):
    write("llama-completion", f"#!/bin/sh\n{FAKE} 100").chmod(0o755)
    script.write_text(actions)
    sides = ["--before", "./llama-completion", "--after", "./llama-completion"]
    done = labbook_command(*changed(*sides, "--launches", 1, "--warm-up", 1))
    assert done.status == 0, done.err
    assert (len(calls()), finished()) == (5, 2)


def test_the_order_within_pairs_is_random(labbook_command, script):
    script.write_text("1 fail\n2 fail")
    orders = []
    for out in ("out", "again"):
        labbook_command(*RUN, "--launches", 60, "--out", out)
        orders.append(json.loads(Path(out, "run.json").read_text())["order"])
    assert orders[0] != orders[1]
    assert [first for first, _ in orders[0]].count("before") == 30


def test_a_cold_first_launch_is_discarded_by_default(labbook_command):
    assert "after 1 discarded" in labbook_command(*RUN[:-2]).out
    assert (len(calls()), finished()) == (8, 6)


@posix_only
@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("nice -n 1 env A=1 ./bench", "bench"),
        ("sh bench.sh", "bench.sh"),
        ("./bench -m a.gguf,b.gguf", "b.gguf"),
        ("./bench -m m-00001-of-2.gguf", "m-00002-of-2.gguf"),
    ],
)
def test_a_file_that_changes_under_its_name(labbook_command, write, command, file):
    for name in ("bench", "bench.sh", "a.gguf", "b.gguf", "m-00001-of-2.gguf", "m-00002-of-2.gguf"):
        write(name, f'#!/bin/sh\n{FAKE} 100\necho >> "$LOG"\n[ ! -e meddle ] || echo >> {file}\n').chmod(
            0o755
        )
    run = changed("--after", f"LOG={write('its own log', '').name!r} {command}")
    assert labbook_command(*run).status == 0
    assert "Nothing is launched" in labbook_command(*run).err
    write("meddle", "")
    in_mid_run = labbook_command(*run, "--out", "other")
    assert f"{file} has changed during the run" in in_mid_run.err
    assert list(Path("other").glob("after/*")) == []
    assert f"{file} has changed since the run" in labbook_command(*run).err


@pytest.mark.parametrize(("launch", "passes"), [(1, True), (2, False)], ids=["baseline", "change"])
def test_a_failed_launch_is_still_reported_after_resuming(labbook_command, script, launch, passes):
    script.write_text(f"{launch} fail")
    assert labbook_command(*RUN[:-2]).status == 1
    done = labbook_command(*RUN[:-2], "--format", "md", "--fail-on-regression")
    assert "exited with status 1" in done.out
    assert (done.status == 0) == passes


@posix_only
def test_a_rebuilt_program_is_not_passed_off_with_old_results(labbook_command, write, monkeypatch):
    program = write("bench", f"#!/bin/sh\n{FAKE} 100\n")
    program.chmod(0o755)
    run = changed("--before", "./bench", "--launches", 1, "--out", Path("out").absolute())
    assert labbook_command(*run).status == 0
    assert "Nothing is launched" in labbook_command(*run).err
    program.write_text(f"#!/bin/sh\n{FAKE} 50\n")
    assert "./bench has changed" in labbook_command(*run).err
    monkeypatch.chdir("out")
    assert "relative paths" in labbook_command(*run).err


@pytest.mark.parametrize(
    ("action", "cause"),
    [("fail", "exited with status 1"), ("nothing", "printed no results"), ("hang", "timed out after 2 s")],
)
def test_a_bad_launch_stops_the_run_which_then_resumes(labbook_command, script, action, cause):
    script.write_text(f"4 {action}")
    done = labbook_command(*RUN, "--timeout", 2)
    assert done.status == 1
    assert cause in done.err
    assert "loading" in done.err
    assert finished() == 3
    assert "3 launches are still to do" in labbook_command("compare", "out").err
    assert action != "hang" or no_child_is_left()
    assert labbook_command(*RUN).status == 0
    assert finished() == 6
    assert len(calls()) == 7


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_no_child_and_resumes(labbook_command, script, name):
    script.write_text("4 hang")
    code = "import signal, labbook.cli; signal.signal(2, signal.default_int_handler); labbook.cli.main()"
    with subprocess.Popen([sys.executable, "-c", code, *RUN], stderr=subprocess.PIPE) as run:
        assert eventually(Path("pids").exists)
        assert "Another labbook run" in labbook_command(*RUN).err
        run.send_signal(getattr(signal, name))
        assert b"Traceback" not in run.stderr.read()
    assert no_child_is_left()
    assert run.returncode != 0
    assert finished() == 3
    assert labbook_command(*RUN).status == 0
    assert len(calls()) == 7


@pytest.mark.parametrize("failing_write", [6, 7, 8], ids=["output", "log", "record"])
def test_a_half_written_launch_never_counts(labbook_command, monkeypatch, failing_write):
    writes = iter(range(1, 100))

    def sync(_):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    done = labbook_command(*RUN)
    assert done.status == 1
    assert "No space left" in done.err
    assert len(json.loads(labbook_command("read", "out", "--format", "json").out)) == 1
    assert labbook_command(*RUN).status == 0
    assert finished() == 6


def test_exported_variables_are_shown_and_must_stay(labbook_command, monkeypatch):
    monkeypatch.setenv("GGML_CUDA_DISABLE_GRAPHS", "1")
    assert "GGML_CUDA_DISABLE_GRAPHS=1" in labbook_command(*RUN).out
    monkeypatch.delenv("GGML_CUDA_DISABLE_GRAPHS")
    assert "other exported variables" in labbook_command(*RUN).err


def test_a_folder_takes_one_run_only(labbook_command, write):
    labbook_command(*RUN)
    for change, cause in [
        (["--after", f"{FAKE} 7"], "another --after"),
        (["--launches", 4], "fixed beforehand"),
        (["--out", "."], "other files"),
    ]:
        done = labbook_command(*changed(*change))
        assert done.status == 2
        assert cause in done.err
    write("out/run.json", Path("out/run.json").read_text().replace('"version": 1', '"version": 2'))
    assert "format version 2" in labbook_command("compare", "out").err
    assert len(calls()) == 6


def test_warm_ups_are_discarded_and_come_again_on_resuming(labbook_command, script, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        "labbook.llamacpp.experiment.time", SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic)
    )
    words = changed("--warm-up", 2, "--cool-down", 7.5)
    script.write_text("6 fail")
    assert labbook_command(*words).status == 1
    assert finished() == 1
    assert "--warm-up 2 --cool-down 7.5" in labbook_command(*RUN).err
    assert "after 2 discarded, with pauses of 7.5 s" in labbook_command(*words).out
    assert len(calls()) == 6 + 4 + 5
    assert finished() == 6
    assert pauses.count(7.5) == 5 + 8


def test_a_run_of_the_first_release_resumes(labbook_command, script):
    script.write_text("3 fail")
    labbook_command(*RUN)
    old = json.loads((INPUTS / "release-1/run/run.json").read_text())
    record = {
        name: value for name, value in json.loads(Path("out/run.json").read_text()).items() if name in old
    }
    Path("out/run.json").write_text(json.dumps(record | {"machine": old["machine"]}))
    without_defaults = [*RUN[:5], "--out", "out"]  # ten launches and no warm-up were the defaults then
    assert labbook_command(*without_defaults).status == 0
    assert (finished(), len(calls())) == (6, 3 + 2 + 4)


def test_a_finished_run_of_an_earlier_release_is_shown_and_left_as_it_is(labbook_command):
    labbook_command(*RUN)
    old = json.loads((INPUTS / "release-677fc57/run/run.json").read_text())
    record = json.loads(Path("out/run.json").read_text())
    text = json.dumps({name: record[name] for name in old})
    Path("out/run.json").write_text(text)
    done = labbook_command(*RUN[:5], "--out", "out")
    assert "Output: not checked" in done.out
    assert (len(calls()), Path("out/run.json").read_text()) == (6, text)


def test_a_missing_program_is_found_before_any_launch(labbook_command):
    done = labbook_command(*changed("--after", "no-such-program -m x"))
    assert done.status == 1
    assert "no-such-program was not found" in done.err
    assert not Path("calls").exists()
    assert labbook_command(*RUN).status == 0


def test_a_useless_option_stops_the_run_after_one_pair(labbook_command):
    assert labbook_command(*RUN, "--where", "tg=9").status == 2
    assert len(calls()) == 2


def test_commands_as_people_type_them():
    home = os.path.expanduser("~")  # noqa: PTH111
    typed = r"""A=1 B="x y" C:\bin\b.exe -m ~/m --model=~/n '~/far' "a;b" $HOME -ot x=CPU ''"""
    words = [
        r"C:\bin\b.exe",
        "-m",
        f"{home}/m",
        f"--model={home}/n",
        "~/far",
        "a;b",
        "$HOME",
        "-ot",
        "x=CPU",
        "",
    ]
    assert parse_command(typed) == Command(words, {"A": "1", "B": "x y"})


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("a 2>&1", "without a shell"),
        ("a | b", "without a shell"),
        ("a 'b", "not closed"),
        ("A=1", "no program"),
    ],
)
def test_commands_that_cannot_work(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_command(typed)


def test_a_path_finds_its_program_with_the_suffix_of_windows(write):
    write("bin/bench.exe", "").chmod(0o755)
    assert Path(find_program(parse_command("bin/bench"))) == Path("bin/bench.exe")


def test_the_default_folder_is_the_one_that_earlier_releases_chose():
    source = Source(PurePosixPath("repo"), "c" * 40, "tree", "main")
    build = Build(PurePosixPath("bench"), source, Toolchain([], [], "cc", "key"))
    plan = Plan({"before": "bench", "after": "bench"}, 3, warm_up=0, builds={"before": build, "after": build})
    assert default_run_folder(plan) == Path("runs/ccccccc-ccccccc-5f5b10")
