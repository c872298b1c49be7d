"""Execute a run's plan: launch its two commands in turn, in random order within each pair."""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from benchdata.formats.banners import devices_in
from benchdata.formats.runs import SIDES
from benchdata.reading import scan_launch
from benchdata.table import Record
from labbook.errors import RunError, SideFailed, working_on_side
from labbook.llamacpp.commands import expected_rows
from labbook.llamacpp.folder import FAILED_LOG, RunFolder, open_run
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.processes import Launcher, Outcome, open_launcher
from labbook.llamacpp.progress import Progress

HOW_TO_RESUME = "The finished launches are kept, and the same command resumes."
Check = Callable[[list[str]], object]


def execute(plan: Plan, out: Path, *, check: Check | None = None, quiet: bool = False) -> list[str]:
    """Start or resume a run, and return the folders of its two sides.

    Args:
        plan: What to launch, and how often.
        out: The run's folder.
        check: Called with the sides' folders after the first pair. It raises to stop a useless run early.
        quiet: Show no progress.
    """
    out = out.expanduser()
    try:
        with open_run(out, plan) as folder, open_launcher() as launcher:
            _Run(plan, folder, launcher, quiet).finish(check)
    except KeyboardInterrupt:
        print(f"Interrupted. {HOW_TO_RESUME}", file=sys.stderr)
        raise
    except OSError as error:
        raise RunError(f"Cannot write to {out}: {error.strerror}. {HOW_TO_RESUME}") from None
    return folder.side_folders()


class _Run:
    """The launches that this process makes into an open run folder."""

    def __init__(self, plan: Plan, folder: RunFolder, launcher: Launcher, quiet: bool) -> None:
        self.plan = plan
        self.folder = folder
        self.launcher = launcher
        self.quiet = quiet
        self.has_launched = False

    def finish(self, check: Check | None) -> None:
        """Warm up, and make the launches that the folder still lacks."""
        remaining = self.folder.remaining()
        total = 2 * self.plan.launches
        done = total - len(remaining)
        if not remaining:
            self._say(
                f"Nothing is launched: {self.folder.path} is a finished run. "
                "To measure anew, give another --out."
            )
            return
        if done:
            self._say(f"Resuming after {done} of {total} launches.")
        self._warm_up()

        warned = set()
        with Progress("launches", total, done, quiet=self.quiet) as progress:
            for side, number in remaining:
                records = self._measure(side, number)
                warning = self._missing_rows_warning(side, records)
                if warning and warning not in warned:
                    warned.add(warning)
                    progress.print_note(warning)
                progress.update()
                if check and len(self.folder.record["launches"]) == 2:
                    check(self.folder.side_folders())

    def _warm_up(self) -> None:
        sides = [side for _ in range(self.plan.warm_up) for side in SIDES]
        for number, side in enumerate(sides, 1):
            self._cool_down()
            self._say(f"warm-up {number}/{len(sides)} ({side})")
            self._launch(side, "The warm-up")

    def _measure(self, side: str, number: int) -> list[Record]:
        """Make one launch, add it to the folder, and return its measurements."""
        self._cool_down()
        started = datetime.now(UTC).isoformat()
        clock = time.monotonic()
        outcome, records = self._launch(side, f"Launch {number}")
        launch = {
            "side": side,
            "number": number,
            "started": started,
            "seconds": round(time.monotonic() - clock, 3),
            "devices": devices_in((outcome.stderr + outcome.stdout).decode(errors="replace")),
        }
        self.folder.add(launch, bytes(outcome.stdout), bytes(outcome.stderr))
        return records

    def _launch(self, side: str, name: str) -> tuple[Outcome, list[Record]]:
        """Launch a side's command, and read its measurements. Raise `SideFailed` if there are none."""
        with working_on_side(side):
            outcome = self.launcher.launch(self.plan.command(side), self.plan.timeout)
        stdout, stderr = bytes(outcome.stdout), bytes(outcome.stderr)
        if outcome.failure:
            lines = [f"{name} of --{side} {outcome.failure}."]
        else:
            records, problems = scan_launch(("stdout", stdout), ("stderr", stderr))
            if records:
                return outcome, records
            lines = [f"{name} of --{side} printed no results.", *map(str, problems[:3])]

        log = self.folder.path / FAILED_LOG
        self.folder.write(log, stdout + stderr)
        if stdout or stderr:
            lines += [f"Its output, all of which is in {log}, ends:", outcome.last_lines()]
        raise SideFailed(side, RunError("\n".join([*lines, HOW_TO_RESUME])))

    def _missing_rows_warning(self, side: str, records: list[Record]) -> str | None:
        printed = sum(record["phase"] == "generation" for record in records)
        expected = expected_rows(self.plan.command(side))
        if expected is None or not 0 < printed < expected:
            return None
        return (
            f"--{side} printed {printed} of {expected} rows. batched-bench skips those that need "
            "a larger -c, and on a busy machine it can lose its last one."
        )

    def _cool_down(self) -> None:
        """Pause before every launch but the first."""
        if self.has_launched:
            time.sleep(self.plan.cool_down)
        self.has_launched = True

    def _say(self, message: str) -> None:
        if not self.quiet:
            print(message, file=sys.stderr)
