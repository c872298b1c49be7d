"""`labbook run`, with real child processes."""

import errno
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from labbook import InputError
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.processes import find_program
from repositories import eventually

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
        assert json.loads(labbook_command(*again, "--format", "json").out)["rows"] == [row]
    assert len(calls()) == 6


@posix_only
@pytest.mark.parametrize(
    "actions",
    ["1 nothing", "1 more\n2 more\n4 more\n5 more"],
    ids=["no row", "fewer rows"],
)
def test_a_launch_that_lost_its_last_lines_is_made_again(labbook_command, write, script, actions):
    line = "eval time = 1.00 ms / 8 runs (0.13 ms per token, 100.00 tokens per second)"
    write("llama-completion", f"#!/bin/sh\n{FAKE} 100 | sed -n 's#.* tg.*#{line}#p' >&2").chmod(0o755)
    script.write_text(actions)
    sides = ["--before", "./llama-completion", "--after", "./llama-completion"]
    done = labbook_command(*changed(*sides, "--launches", 1, "--warm-up", 1))
    assert done.status == 0, done.err
    assert (len(calls()), finished()) == (5, 2)


@posix_only
def test_a_scripts_bare_figures_are_refused_with_a_command_that_works(labbook_command, write):
    write("bench.sh", 'echo "| test | figure |"; echo "| tg8 | $1.$$ |"')
    sides = ["--before", "sh bench.sh 10", "--after", "sh bench.sh 20"]
    refused = labbook_command(*changed(*sides), "--fail-on-regression")
    in_seconds = shlex.split(refused.err.splitlines()[-1])[1:]
    done = labbook_command(*in_seconds)
    assert (refused.status, in_seconds[-1], done.status) == (2, "s", 1)
    assert done.err.splitlines()[-1].startswith("Failed: Slower: the one row")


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


@pytest.mark.parametrize("failing_write", [5, 6, 7], ids=["output", "log", "record"])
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
        (["--after", f"{FAKE} 7"], "another command for 'after'"),
        (["--launches", 4], "fixed beforehand"),
        (["--out", "."], "other files"),
    ]:
        done = labbook_command(*changed(*change))
        assert done.status == 2
        assert cause in done.err
    write("out/run.json", Path("out/run.json").read_text().replace('"version": 2', '"version": 3'))
    assert "format version 3" in labbook_command("compare", "out").err
    assert len(calls()) == 6


def test_warm_ups_are_discarded_and_come_again_on_resuming(labbook_command, script, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        "labbook.llamacpp.launching.launches.time",
        SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic),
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


def rewrite_as_version_1():
    record = json.loads(Path("out/run.json").read_text())
    sides = record.pop("sides")
    for old, new in [("commands", "command"), ("programs", "program"), ("files", "files")]:
        record[old] = {side["name"]: side[new] for side in sides}
    text = json.dumps(record | {"version": 1})
    Path("out/run.json").write_text(text)
    return text


def test_an_unfinished_run_of_an_earlier_release_opens_and_does_not_resume(labbook_command, script):
    script.write_text("3 fail")
    labbook_command(*RUN)
    text = rewrite_as_version_1()
    assert "unfinished run of an earlier release" in labbook_command(*RUN).err
    assert "only 2 of the 6" in labbook_command("compare", "out").out
    assert Path("out/run.json").read_text() == text


def test_a_finished_run_of_an_earlier_release_is_shown_and_left_as_it_is(labbook_command):
    labbook_command(*RUN)
    text = rewrite_as_version_1()
    done = labbook_command(*RUN[:5], "--out", "out")
    assert "Output: not checked" in done.out
    assert (len(calls()), Path("out/run.json").read_text()) == (6, text)


@pytest.mark.parametrize("name", ["LLAMA_SET_ROWS", "LLAMA_API_KEY"])
def test_a_finished_run_is_not_shown_for_other_variables(labbook_command, monkeypatch, name):
    monkeypatch.setenv(name, "first-value")
    assert labbook_command(*RUN).status == 0
    monkeypatch.setenv(name, "other-value")
    refused = labbook_command(*RUN)
    assert (refused.status, refused.out) == (2, "")


def test_an_old_result_says_so_and_settles_nothing_behind_a_script(labbook_command):
    assert labbook_command(*RUN, "--fail-on-regression").status == 0
    again = labbook_command(*RUN, "--fail-on-regression", "--format", "md")
    assert (again.status, "finished run, measured on 20" in again.out) == (2, True)
    assert labbook_command("compare", "out", "--fail-on-regression").status == 0


def test_one_command_on_both_sides_settles_nothing(labbook_command):
    done = labbook_command(*changed("--after", f"{FAKE}   100"), "--fail-on-regression")
    assert (done.status, "can only show the noise" in done.err) == (2, True)


def test_a_row_that_only_some_of_the_changes_launches_have_is_missing(labbook_command, write):
    steady = "print('| test | t/s |\\n| tg8 | 5.0 |\\n| tg16 | 5.0 |')"
    write("script", "1 more\n3 more")
    words = changed("--before", f'"{sys.executable}" -c "{steady}"', "--after", f"{FAKE} 100")
    done = labbook_command(*words, "--fail-on-regression")
    assert (done.status, "Only some launches of 'after'" in done.err) == (1, True)


def test_a_warm_up_that_only_lacked_time_is_forgiven(labbook_command, script):
    script.write_text("2 hang")
    assert labbook_command(*RUN[:-2], "--timeout", 1).status == 1
    assert labbook_command(*RUN[:-2], "--fail-on-regression").status == 0


@pytest.mark.parametrize("warm_up", [0, 1])
def test_a_long_run_says_how_long_it_will_take(labbook_command, warm_up):
    words = [*RUN[:5], "--warm-up", warm_up, "--out"]
    assert "minutes for 5 rounds" in labbook_command(*words, "long", "--budget", 0).err
    assert "minutes" not in labbook_command(*words, "short").err


@posix_only
def test_each_sides_peak_memory_is_its_own(labbook_command):
    fills = f"""\"{sys.executable}\" -c "b'x' * 300 * 2**20; print('- tg8: 5.0 t/s')" """
    done = labbook_command(*changed("--after", fills, "--before", """sh -c 'echo "- tg8: 5.0 t/s"'"""))
    small, large = re.search(r"before (\d+) MiB, after (\d+) MiB", done.out).groups()
    assert int(small) < 50 < 300 < int(large)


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
