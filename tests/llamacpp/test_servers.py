"""`labbook run` on llama-server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

import labbook
from labbook.llamacpp.commands import parse_command
from labbook.llamacpp.serving.jobs import open_jobs
from labbook.llamacpp.serving.load import LoadOptions, load_for
from repositories import eventually

SERVER = "llama-server -m tiny.gguf -t 1 -c 2048"
real = pytest.mark.llamacpp


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch, labbook_command):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    labbook_command("tiny-model")


@pytest.fixture
def run(labbook_command):
    def run(after, *more, before=SERVER):
        return labbook_command(
            "run", "--before", before, "--after", after, "--launches", 1, "--out", "r", *more
        )

    return run


@pytest.fixture
def wrapped(write):
    """A llama-server that passes its arguments on to the real one, in another way."""

    def wrapped(line):
        write("other/llama-server", f"#!/bin/sh\nserver={shutil.which('llama-server')}\n{line}\n").chmod(
            0o755
        )
        return f"other/{SERVER}"

    return wrapped


def servers_here():
    processes = psutil.process_iter(["name", "cwd"])
    return [one for one in processes if one.info == {"name": "llama-server", "cwd": str(Path.cwd())}]


@pytest.mark.parametrize(
    ("before", "after", "options", "message"),
    [
        (SERVER, f"ssh mac '{SERVER}'", [], "cannot drive a llama-server behind ssh"),
        (SERVER, "llama-bench -m tiny.gguf", [], "Only some of the commands"),
        ("sh a.sh", "sh b.sh", ["--users", 2], "need commands that start llama-server"),
        (SERVER, "llama-server --models-dir .", [], "Give llama-server its model"),
        (SERVER, SERVER, ["--request", "d8000"], "needs a test such as"),
        (SERVER, SERVER, ["--prompts", "tiny.gguf"], "no text in UTF-8"),
        (SERVER, SERVER, ["--prompts", "."], "--prompts needs a text file"),
        (SERVER, SERVER, ["--prompts", "a", "--prompts", "b"], "Join the texts"),
    ],
)
def test_what_cannot_be_driven_is_refused_at_once(run, before, after, options, message):
    done = run(after, *options, before=before)
    assert (done.status, message in done.err, Path("r").exists()) == (2, True, False)


def test_requests_as_llama_bench_spells_them():
    options = LoadOptions(["PP256+tg64 @ d4096", "tg8", "pp8", "tg8"])
    load = load_for([parse_command(SERVER)], options)
    assert [tuple(request) for request in load.requests] == [(256, 64, 4096), (0, 8, 0), (8, 0, 0)]


@pytest.mark.skipif(os.name != "posix", reason="the server is a shell script")
def test_only_the_address_and_the_key_are_ours(write, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "theirs")
    write("llama-server", "").chmod(0o755)
    server = parse_command(
        "LLAMA_ARG_API_PREFIX=/x ./llama-server --host 0.0.0.0 -m m --port=80 --api_key k -np 2"
    )
    with open_jobs(load_for([server], LoadOptions()), Path("r")) as jobs:
        command = jobs.command(server, "measure")
        assert jobs.folder.stat().st_mode & 0o077 == 0
    assert " ".join(command.words[6:-1]) == "-m m -np 2 --host 127.0.0.1 --port 0 --api-key-file"
    assert [name for name in command.whole_environment if "API" in name and "LLAMA" in name] == []


@real
def test_a_deep_request_from_two_users(run, write, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, "no such proxy")
    prompts = write("ours.txt", "The merger with Zanzibar stays secret. " * 50)
    options = ["--request", "pp8+tg4@d600", "--users", 2, "--prompts", prompts, "--format", "md"]
    done = run(f"{SERVER} -ub 256 --host 0.0.0.0 -v", *options)
    assert done.status == 0, done.err
    rows = labbook.compare("r").rows
    assert rows[["unit", "test", "B"]].to_numpy().tolist() == [
        [u, "pp8+tg4 @ d600", 2] for u in ("ms", "t/s", "t/s")
    ]
    assert "from 2 users at once, on the text of ours.txt" in done.out
    assert ("Output: matches" in done.out, "Zanzibar" in done.out, "anew" in done.out) == (True, False, False)
    assert re.findall(r"prompt eval time.* / +(\d+) tokens", Path("r/before/01.log").read_text()) == [
        "8",
        "8",
    ]
    assert (servers_here(), list(Path().rglob("*.slot"))) == ([], [])
    assert "another --request" in run(f"{SERVER} -ub 256 --host 0.0.0.0 -v").err


@real
@pytest.mark.parametrize(
    ("added", "chosen", "verdict"),
    [("--rope-freq-base 100", "", "differs"), ("", "-ctk q8_0", "differs as chosen")],
)
def test_the_check(run, wrapped, added, chosen, verdict):
    server = wrapped(f'exec $server "$@" {added}')
    done = run(f"{server} {chosen}", "--request", "tg4@d300")
    assert labbook.compare("r").output == verdict, done.out


@real
def test_a_server_that_cannot_restore_refills_and_says_so(run, wrapped):
    server = wrapped(
        'for last; do :; done; for file in "$last"/*.slot; do echo > "$file"; done; exec $server "$@"'
    )
    done = run(server, "--request", "tg4@d300", "--no-check")
    assert "'after' could not save or restore its cache" in done.err
    assert re.findall(r"prompt eval time.* / +(\d+) tokens", Path("r/after/01.log").read_text()) == [
        "300",
        "1",
    ]


@real
def test_drafts_are_counted_and_checked(run):
    drafts = "--spec-type ngram-simple --spec-ngram-simple-size-n 1 --spec-ngram-simple-size-m 2"
    done = run(f"{SERVER} {drafts}", "--request", "pp512+tg96")
    assert re.search(r"Drafted tokens that were accepted, on that text: after \d+ %", done.out), done.err
    assert re.search(r"Output: matches.*With drafts, \d+ of 96", done.out)


@real
def test_an_error_reply(run, wrapped):
    done = run(wrapped('exec $server "$@" --api-prefix /elsewhere'))
    assert (done.status, "llama-server answered /props with 404" in done.err) == (1, True)


@real
@pytest.mark.parametrize(
    ("after", "options", "message"),
    [
        ("llama-server -m missing.gguf", [], "before it was ready"),
        (f"{SERVER} -ctk q8", [], "Unsupported cache type: q8"),
        (SERVER, ["--prompts", "short.txt"], "Give --prompts one of 128 or more"),
        (f"{SERVER} -c 256", [], "a slot of llama-server holds 256"),
        (f"{SERVER} -np 1", ["--users", 2, "--request", "tg4@d8"], "Raise its -np"),
        (SERVER, ["--request", "tg2000", "--timeout", 0.7], "timed out"),
    ],
)
def test_a_failure_is_named_and_leaves_no_server(run, write, after, options, message):
    write("short.txt", "Hi")
    done = run(after, *options)
    assert (done.status, message in done.err, "Traceback" in done.err) == (1, True, False), done.err
    assert eventually(lambda: not servers_here())
    assert json.loads(Path("r/run.json").read_text())["launches"] == []


@real
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_server_outlives_an_interrupted_run(name):
    code = "import signal, labbook.cli; signal.signal(2, signal.default_int_handler); labbook.cli.main()"
    words = ["run", "--before", SERVER, "--after", f"{SERVER} -ub 64", "--request", "tg1500@d300"]
    with subprocess.Popen([sys.executable, "-c", code, *words, "--out", "r"], stderr=subprocess.PIPE) as run:
        assert any(b"warm-up" in line for line in run.stderr)
        assert eventually(servers_here)
        run.send_signal(getattr(signal, name))
        assert b"Traceback" not in run.stderr.read()
    assert eventually(lambda: not servers_here())
    assert name == "SIGKILL" or list(Path().rglob("*.slot")) == []


@real
def test_a_race_fills_each_cache_and_measures_each_yardstick_once(run, wrapped):
    server = wrapped('echo "$@" >> launched.txt; exec $server "$@" $FAULT') + " -ctk q8_0 -ctv q8_0"
    faulty = [f"FAULT='--rope-freq-base {base}' {server}" for base in (100, 200)]
    run(faulty[0], "--after", faulty[1], "--request", "tg4@d300", "--users", 2, before=server)
    assert labbook.compare("r").output == "differs"
    lines = Path("launched.txt").read_text().splitlines()
    yardsticks = Counter(line.partition("-ctv q8_0 ")[2].partition("--host")[0].strip() for line in lines)
    del yardsticks[""]
    fill_and_probe = 2
    assert yardsticks == dict.fromkeys(
        ["-ctk f16 -ctv f16", "-ctk f16 -ctv f16 -fa off", "-ub 7"], fill_and_probe
    )


@real
def test_each_launch_lays_its_memory_out_anew_and_the_first_names_the_gpu(run, wrapped):
    banner = "llama_prepare_model_devices: using device CUDA0 (Planted GPU) (unknown id) - 9 MiB free"
    lines = [
        f'case "$*" in *"-lv 4"*) echo "{banner}";; esac',
        'cat "$LABBOOK_CACHE"/slots-*/key.txt >> keys.txt',
        'exec $server "$@"',
    ]
    done = run(wrapped("\n".join(lines)), "--request", "tg2")
    assert len(set(map(len, Path("keys.txt").read_text().split()))) > 1
    assert "Planted GPU" in done.out
    assert "CPU KV" in json.loads(Path("r/run.json").read_text())["launches"][0]["buffers_mib"]


@real
def test_the_throughput_counts_the_wait_in_a_queue(run):
    run(f"{SERVER} -np 1", "--users", 3, "--request", "pp8+tg64", "--no-check")
    queued = labbook.compare("r").rows.set_index("metric").after
    assert queued["throughput of all users"] < 2 * queued["generation"]  # and not that of three at once
