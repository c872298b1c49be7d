"""`labbook run --bisect`, under real git."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import pytest

from benchdata.comparison.statistics import verdict
from benchdata.problems import EFFECTS, Kind, Problem
from labbook.llamacpp.launching import bisecting
from repositories import commit, git, make_repository, set_rate

RUN = ["run", "--repo", ".", "--before", "good", "--after", "HEAD", "--command", "llama-bench"]
RUN += ["--launches", "3", "--bisect", "10", "--out", "../runs"]
HISTORY = {"a": 201, "broken": "oops", "crashes": "*(volatile int *)0", "b": 199, "culprit": 170, "c": 171}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "cache"))
    repo = make_repository(tmp_path / "repo")
    git(repo, "tag", "good")
    for title, rate in HISTORY.items():
        set_rate(repo, rate)
        commit(repo, title)
        git(repo, "tag", title)
    monkeypatch.chdir(repo)
    return repo


def bisect(repo, *words):
    git(repo, "bisect", "start", "c", "good")
    command = ["git", "bisect", "run", sys.executable, "-m", "labbook", *RUN, *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.compiler
def test_git_finds_the_slow_commit_past_broken_ones(repo):
    done = bisect(repo)
    assert done.returncode == 0, done.stderr
    assert f"{git(repo, 'rev-parse', 'culprit')} is the first bad commit" in done.stdout.replace(
        "'bad'", "bad"
    )
    assert "Bisect: skip" in done.stderr
    assert done.stderr.count("Building llama-bench of good") == 1
    assert Path("../runs", git(repo, "rev-parse", "culprit")[:12], "run.json").exists()


@pytest.mark.compiler
def test_it_stops_as_soon_as_it_can_answer(repo, labbook_command):
    words = [word for word in RUN if word not in ("--launches", "3")]
    assert labbook_command(*words).status == 1
    [folder] = Path("../runs").iterdir()
    assert len(list(folder.glob("after/*.txt"))) == 5


@pytest.mark.compiler
def test_a_mistake_stops_git_and_marks_nothing(repo):
    assert bisect(repo, "--launchs", "3").returncode != 0
    assert "\ngit bisect" not in git(repo, "bisect", "log").partition("git bisect start")[2]


@pytest.mark.compiler
@pytest.mark.parametrize(
    ("change", "status"),
    [
        (["HEAD", "broken"], 125),
        (["HEAD", "crashes"], 125),
        (["good", "broken"], 128),
        (["good", "crashes"], 128),
        (["good", "no-such-ref"], 128),
        (["llama-bench", "no-such-program"], 128),
        (["10", "0"], 128),
        (["10", "ten"], 128),
        (["--out", "--where"], 128),
        (["--launches", "--baseline"], 128),
    ],
    ids=str,
)
def test_only_a_fault_of_the_commit_is_skipped(repo, labbook_command, change, status):
    assert labbook_command(*(change[1] if word == change[0] else word for word in RUN)).status == status


@pytest.mark.parametrize(
    ("row", "kinds", "word"),
    [
        ((0.94, 0.89, 0.99), [], "bad"),
        ((0.94, 0.89, 0.99), [Kind.MISSING_ROW], "bad"),
        ((0.94, 0.89, 0.99), [Kind.OTHER_MODEL], "skip"),
        ((0.90, 0.80, 1.01), [], "skip"),
        ((0.96, 0.93, 0.99), [], "good"),
        ((0.96, 0.93, 0.99), [Kind.NOTE], "good"),
        *(((0.96, 0.93, 0.99), [kind], "skip") for kind in EFFECTS),
        ((1.00, 0.89, 1.12), [], "skip"),
        ((0.50, None, None), [], "skip"),
    ],
)
def test_the_rule_for_a_loss_of_ten_percent(row, kinds, word):
    rows = pd.DataFrame([row, (1, 0.99, 1.01)], columns=["speedup", "low", "high"], dtype=float)
    rows["verdict"] = verdict(rows["speedup"], rows["low"], rows["high"], 2)
    comparison = SimpleNamespace(all_rows=rows, problems=[Problem(kind, "") for kind in kinds])
    assert bisecting.judge_comparison(comparison, 10).verdict == word


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rnu", *RUN[1:]], "No such command"),
        (RUN[1:], "No such option"),
        (["run", "--bisect=10"], "Missing option"),
        ([*RUN, "--by", "fa"], "does not go with --by"),
        ([*RUN, "--help"], ""),
    ],
    ids=["mistyped run", "no run", "no sides", "by", "help"],
)
def test_a_usage_error_stops_git(labbook_command, words, message):
    done = labbook_command(*words)
    assert done.status == 128
    assert message in done.err
    assert "Traceback" not in done.err


@pytest.mark.parametrize("error", [KeyboardInterrupt(), BrokenPipeError(32, "closed"), KeyError("a bug")])
def test_an_interrupt_or_a_bug_stops_git(labbook_command, monkeypatch, error):
    monkeypatch.setattr(bisecting, "judge_commit", Mock(side_effect=error))
    done = labbook_command(*RUN)
    assert done.status == 128
    assert ("Traceback" in done.err) == isinstance(error, KeyError)


@pytest.mark.compiler
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_stops_git(repo):
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([sys.executable, "-m", "labbook", *RUN], stdout=full).returncode == 128
