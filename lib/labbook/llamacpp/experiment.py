"""`labbook run`: launch two commands in turn, in random order within each pair."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from labbook.errors import RunError
from labbook.llamacpp.children import Launcher, launcher
from labbook.llamacpp.commands import Command, expected_rows, parse_command
from labbook.llamacpp.folder import FAILED, RunFolder, open_run
from labbook.readers.files import scan_launch
from labbook.readers.runs import SIDES

RESUME = "The finished launches are kept, and the same command resumes."


def run_in_turn(
    before: str,
    after: str,
    out: Path,
    launches: int,
    timeout: float | None = None,
    *,
    check: Callable[[list[str]], object] = len,
    quiet: bool = False,
) -> list[str]:
    """Returns the two sides' folders. `check` gets them after the first pair, to stop a useless run early."""
    typed = {"before": before, "after": after}
    commands = {side: parse_command(line) for side, line in typed.items()}
    out = out.expanduser()
    sides = [str(out / side) for side in SIDES]
    try:
        with (
            open_run(out, typed, launches) as folder,
            launcher() as starter,
            _progress(folder, quiet) as advance,
        ):
            for side, number in folder.remaining():
                advance(_launch(folder, starter, commands[side], side, number, timeout))
                if len(folder.record["launches"]) == 2:
                    check(sides)
    except KeyboardInterrupt:
        print(f"Interrupted. {RESUME}", file=sys.stderr)
        raise
    except OSError as error:
        raise RunError(f"Cannot write to {out}: {error.strerror}. {RESUME}") from None
    return sides


def _launch(
    folder: RunFolder, starter: Launcher, command: Command, side: str, number: int, timeout: float | None
) -> str | None:
    """Run one launch and keep it. Returns what the user should know about it."""
    started, clock = datetime.now(UTC).isoformat(), time.monotonic()
    outcome = starter.launch(command, timeout)
    seconds, output, log = time.monotonic() - clock, bytes(outcome.output), bytes(outcome.log)
    records, problems = ([], []) if outcome.fault else scan_launch(("stdout", output), ("stderr", log))
    if not records:
        folder.write(folder.path / FAILED, output + log)
        lines = [f"Launch {number} of --{side} {outcome.fault or 'printed no results'}.", *problems[:3]]
        if output or log:
            lines += [f"Its output, all of which is in {folder.path / FAILED}, ends:", outcome.ending()]
        raise RunError("\n".join([*lines, RESUME]))
    folder.add(
        {"side": side, "number": number, "started": started, "seconds": round(seconds, 3)}, output, log
    )
    printed, wanted = sum(record["phase"] == "generation" for record in records), expected_rows(command)
    if wanted and 0 < printed < wanted:
        return (
            f"--{side} printed {printed} of {wanted} rows. batched-bench skips those that need a larger -c, "
            "and on a busy machine it can lose its last one."
        )
    return None


@contextmanager
def _progress(folder: RunFolder, quiet: bool) -> Iterator[Callable[[str | None], None]]:
    """A bar in a terminal, and a line for each launch in a log. Neither works while a launch is timed."""
    console = Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True, force_jupyter=False
    )
    done, total = folder.record["launches"], 2 * len(folder.record["order"])
    said: set[str | None] = {None}

    def time_left() -> str:
        left = sum(launch["seconds"] for launch in done) / len(done) * (total - len(done)) if done else None
        return "" if left is None else f"{timedelta(seconds=round(left))} left"

    columns = TextColumn("launches"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(time_left(), total=total, completed=len(done))

        def advance(note: str | None) -> None:
            if note not in said:
                said.add(note)
                console.print(note)
            bar.update(task, completed=len(done), description=time_left(), refresh=True)
            if not console.is_terminal:
                console.print(f"launch {len(done)}/{total} ({done[-1]['side']}), {time_left()}")

        if len(done) == total:
            console.print(
                f"Nothing is launched: {folder.path} is a finished run. To measure anew, give another --out."
            )
        elif done:
            console.print(f"Resuming after {len(done)} of {total} launches.")
        yield advance
