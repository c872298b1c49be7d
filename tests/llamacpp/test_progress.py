"""The progress bar, in a terminal and in a log."""

import sys
import threading

from labbook.llamacpp import progress
from labbook.llamacpp.progress import Progress


def count_to(total, done=0):
    with Progress("launches", total, done) as bar:
        bar.print_note("a note")
        for _ in range(done, total):
            bar.update()


def test_a_log_is_not_flooded(capsys):
    count_to(1000)
    assert capsys.readouterr().err == "a note\n"


def test_a_log_gets_whole_lines_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    count_to(4, done=3)
    assert capsys.readouterr().err == "a note\nlaunches 4/4, 00:00 left\n"


def test_a_terminal_gets_a_bar_that_resumes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    count_to(4, done=2)
    shown = capsys.readouterr().err
    assert [f"| {done}/4" in shown for done in (1, 2, 3, 4)] == [False, True, True, True]
    assert shown.count("\n") == 1  # after the note


def test_no_thread_runs_beside_a_launch(monkeypatch):
    monkeypatch.setattr(Progress, "monitor", None)  # an earlier bar's thread would be reused
    threads = set(threading.enumerate())
    with Progress("launches", 2):
        assert set(threading.enumerate()) <= threads
