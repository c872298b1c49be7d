"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from benchdata.table import Record

STEPS = re.compile(rb"(?m)^\[ *(\d+)(?:%|/(\d+))\]")  # as Make and Ninja count them


def _console(quiet: bool = False) -> Console:
    return Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True, force_jupyter=False
    )


@contextmanager
def build_progress(step: str) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that takes the build's output as it comes."""
    console, tenths = _console(), set[int]()
    columns = TextColumn(step), BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def advance(output: bytes) -> None:
            for done, total in STEPS.findall(output)[-1:]:
                done, total = int(done), int(total or 100) or 1
                bar.update(task, completed=done, total=total, description=f"{done}/{total}")
                if not console.is_terminal and 10 * done // total not in tenths:
                    tenths.add(10 * done // total)
                    console.print(f"{step} {done}/{total}")

        yield advance


@contextmanager
def launch_progress(
    folder: Path, record: Record, quiet: bool
) -> Iterator[tuple[Callable[[str | None], None], Callable[[], None]]]:
    """Yields a function that says a note once, and one to call after each launch. Nothing runs in between."""
    console = _console(quiet)
    done, total = record["launches"], 2 * len(record["order"])
    said: set[str | None] = {None}

    def time_left() -> str:
        left = (
            sum(launch.get("seconds", 0) for launch in done) / len(done) * (total - len(done))
            if done
            else None
        )
        return "" if left is None else f"{timedelta(seconds=round(left))} left"

    columns = TextColumn("launches"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(time_left(), total=total, completed=len(done))

        def say(note: str | None) -> None:
            if note not in said:
                said.add(note)
                console.print(note)

        def advance() -> None:
            bar.update(task, completed=len(done), description=time_left(), refresh=True)
            if not console.is_terminal:
                console.print(f"launch {len(done)}/{total} ({done[-1]['side']}), {time_left()}")

        if len(done) == total:
            console.print(
                f"Nothing is launched: {folder} is a finished run. To measure anew, give another --out."
            )
        elif done:
            console.print(f"Resuming after {len(done)} of {total} launches.")
        yield say, advance
