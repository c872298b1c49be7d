"""Execute a run's plan: warm up, check the output, and launch the sides in turn until the run is settled."""

import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchdata.comparison import Comparison, compare
from benchdata.formats.run_record import VERSION, Failure, Finding, Output, SideRecord
from benchdata.formats.runs import finding_of
from benchdata.problems import Kind, Problem
from benchdata.reading import load
from benchdata.show.privacy import MASK
from benchdata.show.run_facts import describe_dates
from benchdata.table import to_records
from benchdata.text.captions import Given
from labbook.errors import RunError, SideFailed
from labbook.llamacpp import checking
from labbook.llamacpp.launching import stopping
from labbook.llamacpp.launching.fingerprints import can_watch
from labbook.llamacpp.launching.folder import FAILED_LOG, RunFolder, open_run
from labbook.llamacpp.launching.launches import Launched, SideLauncher
from labbook.llamacpp.launching.plan import Plan, Side
from labbook.llamacpp.processes import open_launcher
from labbook.llamacpp.progress import Progress
from labbook.llamacpp.serving.jobs import open_jobs
from labbook.messages import say

HOW_TO_RESUME = "The finished launches are kept, and the same command resumes."
CompareSides = Callable[[list[str]], Comparison]
IsSettled = Callable[[Comparison], bool]


@dataclass(frozen=True)
class Finished:
    """The folder of each side, and what is in doubt because the run was only shown again."""

    folders: list[str]
    problems: list[Problem]


def execute(
    plan: Plan,
    out: Path,
    *,
    given: Given | None = None,
    compare_sides: CompareSides = compare,
    is_settled: IsSettled = stopping.has_nothing_unclear,
) -> Finished:
    """Start or resume a run.

    Args:
        plan: What to launch, and how often.
        out: The run's folder.
        given: What a script's table holds, where it does not say so.
        compare_sides: Compares the sides' folders at each look, and after the first round, where an error
            stops a useless run early.
        is_settled: Tells whether a run without a fixed number of launches can stop.
    """
    out = out.expanduser()
    try:
        with open_run(out, plan) as folder, open_jobs(plan.load, out) as jobs, open_launcher() as launcher:
            sides = SideLauncher(plan, launcher, given or Given(), jobs)
            if folder.record.version == VERSION:  # an earlier release's run stays as it is
                _Run(plan, folder, sides, compare_sides, is_settled).finish()
    except KeyboardInterrupt:
        say(f"Interrupted. {HOW_TO_RESUME}")
        raise
    except OSError as error:
        raise RunError(f"Cannot write to {out}: {error.strerror}. {HOW_TO_RESUME}") from None
    return Finished(folder.side_folders(), [] if sides.has_launched else [_shown_again(plan, folder)])


def _shown_again(plan: Plan, folder: RunFolder) -> Problem:
    """Say that a result is old. It settles nothing if a side may have changed unseen since."""
    message = (
        f"Nothing is launched: {folder.path} is a finished run, measured {describe_dates(folder.record)}."
    )
    has_gaps = any(
        side.files is None or (not side.key and MASK in side.command) for side in folder.record.sides
    )
    if has_gaps or not all(can_watch(side.command) for side in plan.sides):
        return Problem(
            Kind.OLD_RESULT, f"{message} labbook cannot see whether all that it ran is still the same."
        )
    return Problem(Kind.NOTE, f"{message} To measure anew, give another --out.")


class _Run:
    """The launches that this process makes into an open run folder."""

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        sides: SideLauncher,
        compare_sides: CompareSides,
        is_settled: IsSettled,
    ) -> None:
        self.plan, self.method = plan, plan.method
        self.folder, self.record = folder, folder.record
        self.sides = sides
        self.compare_sides, self.is_settled = compare_sides, is_settled
        self.checked_rows: dict[str, int] = {}  # how many of its rows each side's check knew of

    def finish(self) -> None:
        """Launch until the folder lacks nothing and needs no more."""
        self._forgive_lack_of_time()
        if self.record.remaining() or self._plan_next_look():
            if self.record.launches:
                say(f"Resuming after {len(self.record.launches)} of {len(self.record.planned())} launches.")
            for side in self.plan.sides:
                self.sides.prepare(side)
            if self.method.warm_up:
                self._warm_up()
                self._check_output()  # which needs to have seen a launch of each side
            self._launch_remaining()
            while self._plan_next_look():
                self._launch_remaining()
        self._check_output()

    def _forgive_lack_of_time(self) -> None:
        """A warm-up that ran into a lower `--timeout` than today's has failed at nothing."""
        limit = self.method.timeout or math.inf
        self.record.failures = [
            one for one in self.record.failures if (one.warm_up_timeout or math.inf) >= limit
        ]
        self.folder.save_record()

    def _check_output(self) -> None:
        """Record whether each side computes what the baseline does. A difference is never erased."""
        baseline, *changes = self.plan.sides
        for side in changes:
            stored = self.record.side(side.name)
            if not self._needs_check(stored):
                continue
            self.checked_rows[side.name] = len(self.sides.fullest.get(side.name, []))
            if self.method.checks_output:
                say(f"Checking the output of {side.name!r}. --no-check skips this.")
                stored.output = self._check_side(baseline, side)
                say(f"Output: {stored.output.verdict}.")
            else:
                stored.output = stored.output or checking.SKIPPED
            self.folder.save_record()

    def _needs_check(self, side: SideRecord) -> bool:
        """Check a side that has no verdict. Check it again if it has timed more than its warm-up printed."""
        verdict = finding_of(side).verdict
        if side.name not in self.checked_rows:
            return verdict is Output.NOT_CHECKED
        has_more_rows = len(self.sides.fullest[side.name]) > self.checked_rows[side.name]
        return has_more_rows and verdict is not Output.DIFFERS

    def _check_side(self, baseline: Side, side: Side) -> Finding:
        with tempfile.TemporaryDirectory() as scratch:
            checker = checking.Checker(self.sides.launcher, self.method.timeout, Path(scratch))
            finding = checking.check_output(
                checker, self._as_timed(baseline), self._as_timed(side), self.sides.jobs
            )
        self.sides.check_unchanged_files()
        if checker.log:
            log = self.folder.path / checking.LOG_FILE
            self.folder.write(log, (log.read_bytes() if log.exists() else b"") + checker.log)
        return finding

    def _as_timed(self, side: Side) -> checking.TimedSide:
        given = self.sides.given
        timed = self.sides.fullest.get(side.name) or to_records(
            load(self.folder.path / side.name, unit=given.unit, test=given.test)
        )
        return checking.TimedSide(side.name, side.command, timed, side.perplexity, side.changes_outside_check)

    def _plan_next_look(self) -> bool:
        """Plan the launches up to the next look, unless the run is settled or they exceed its budget."""
        rounds = stopping.next_look(self.record)
        if rounds is None or self.is_settled(self.compare_sides(self.folder.side_folders())):
            return False
        minutes = stopping.budget_needed(self.record, rounds)
        if minutes > self.method.budget:
            say(
                f"The run is not settled, and {rounds} rounds would exceed its budget. "
                f"The same command with --budget {math.ceil(minutes)} or more goes on from here."
            )
            return False
        say(f"Not settled yet: going on to {rounds} rounds.")
        self.folder.extend(rounds)
        return True

    def _warm_up(self) -> None:
        turns = [side for _ in range(self.method.warm_up) for side in self.plan.sides]
        start = time.monotonic()
        for number, side in enumerate(turns, 1):
            say(f"warm-up {number}/{len(turns)} ({side.name})")
            self._launch(side, number=None)
        self._warn_of_length((time.monotonic() - start) / self.method.warm_up)

    def _launch_remaining(self) -> None:
        record = self.record
        seconds_earlier, start = record.seconds, time.monotonic()
        with Progress("launches", len(record.planned()), len(record.launches)) as progress:
            for name, number in record.remaining():
                launched = self._launch(self.plan.sides[record.names.index(name)], number)
                record.seconds = round(seconds_earlier + time.monotonic() - start, 3)
                for note in launched.notes():
                    if note not in record.notes:
                        record.notes.append(note)
                        progress.print_note(note)
                outcome = launched.outcome
                self.folder.add(launched.to_record(number), bytes(outcome.stdout), bytes(outcome.stderr))
                progress.update()
                if len(record.launches) == len(record.sides):
                    self.compare_sides(self.folder.side_folders())
                    if not self.method.warm_up:
                        self._warn_of_length(record.seconds)

    def _warn_of_length(self, seconds_per_round: float) -> None:
        if warning := stopping.warning_of_length(self.record, seconds_per_round, self.method.budget):
            say(warning)

    def _launch(self, side: Side, number: int | None) -> Launched:
        """Make a round's launch, or a warm-up. If it fails, record that and raise `SideFailed`."""
        launched = self.sides.launch(side)
        if launched.measurements:
            return launched

        outcome, log = launched.outcome, self.folder.path / FAILED_LOG
        which = f"Launch {number}" if number else "The warm-up"
        message = f"{which} of {side.name!r} {launched.describe_failure()}"
        limit = self.method.timeout if outcome.has_timed_out and not number else None
        self.record.failures.append(Failure(side=side.name, message=message, warm_up_timeout=limit))
        self.folder.save_record()
        self.folder.write(log, bytes(outcome.stdout + outcome.stderr))
        lines = [message, *map(str, launched.problems[:3])]
        if self.sides.jobs:
            lines.append(f"The server's log is in {log}.")
        elif outcome.stdout or outcome.stderr:
            lines += [f"Its output, all of which is in {log}, ends:", outcome.last_lines()]
        if self.record.launches:
            lines.append(HOW_TO_RESUME)
        raise SideFailed(side.name, RunError("\n".join(lines)))
