"""Execute a run's plan: launch its two commands in turn, in random order within each pair."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.formats.banners import devices_in
from benchdata.formats.runs import SIDES, Output
from benchdata.problems import Problem
from benchdata.reading import scan_launch
from benchdata.table import Record
from benchdata.text.privacy import without_secrets_of
from labbook.errors import RunError, SideFailed, working_on_side
from labbook.llamacpp import checking, stopping
from labbook.llamacpp.commands import ATTEMPTS_FOR_LOST_LINES, CAN_LOSE_LAST_LINES, expected_rows
from labbook.llamacpp.fingerprints import Watch, watched_files
from labbook.llamacpp.folder import FAILED_LOG, RunFolder, open_run
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.processes import Launcher, Outcome, open_launcher
from labbook.llamacpp.progress import Progress

HOW_TO_RESUME = "The finished launches are kept, and the same command resumes."
CompareSides = Callable[[list[str]], Comparison]
IsSettled = Callable[[Comparison], bool]


def execute(
    plan: Plan,
    out: Path,
    *,
    compare_sides: CompareSides = compare,
    is_settled: IsSettled = stopping.has_no_unclear_row,
) -> list[str]:
    """Start or resume a run, and return the folders of its two sides.

    Args:
        plan: What to launch, and how often.
        out: The run's folder.
        compare_sides: Compares the sides' folders at each look, and after the first pair, where an error
            stops a useless run early.
        is_settled: Tells whether a run without a fixed number of launches can stop.
    """
    out = out.expanduser()
    try:
        with open_run(out, plan) as folder, open_launcher() as launcher:
            _Run(plan, folder, launcher, compare_sides, is_settled).finish()
    except KeyboardInterrupt:
        print(f"Interrupted. {HOW_TO_RESUME}", file=sys.stderr)
        raise
    except OSError as error:
        raise RunError(f"Cannot write to {out}: {error.strerror}. {HOW_TO_RESUME}") from None
    return folder.side_folders()


@dataclass
class _Run:
    """The launches that this process makes into an open run folder."""

    plan: Plan
    folder: RunFolder
    launcher: Launcher
    compare_sides: CompareSides
    is_settled: IsSettled

    def __post_init__(self) -> None:
        self.commands = {side: self.plan.command(side) for side in SIDES}
        self.watch = Watch(
            file for command in self.commands.values() for file in watched_files(command).values()
        )
        self.most_rows = dict.fromkeys(SIDES, 1)  # that a launch of each side has printed
        self.warnings: set[str] = set()
        self.has_launched = False

    def finish(self) -> None:
        """Check the output, warm up, and launch until the folder lacks nothing and needs no more."""
        record = self.folder.record
        if self.folder.remaining() or "output" in record:
            self._check_output()
        if not self.folder.remaining() and not self._plan_next_look():
            _say(
                f"Nothing is launched: {self.folder.path} is a finished run. "
                "To measure anew, give another --out."
            )
            return
        if record["launches"]:
            _say(f"Resuming after {len(record['launches'])} of {2 * len(record['order'])} launches.")
        self._warm_up()
        self._launch_remaining()
        while self._plan_next_look():
            self._launch_remaining()

    def _check_output(self) -> None:
        """Record whether the sides compute the same. A check that came to a verdict is not repeated."""
        earlier = self.folder.record.get("output")
        if not self.plan.checks_output:
            finding = checking.SKIPPED
        elif earlier and earlier["verdict"] != Output.NOT_CHECKED:
            return
        else:
            _say("Checking that both sides compute the same. --no-check skips this.")
            sides = checking.Sides(self.commands, self.plan.built_tools, self.launcher, self.plan.timeout)
            finding = checking.check_output(sides)
            self._check_unchanged_files()
            if sides.log:
                self.folder.write_output(self.folder.path / checking.LOG_FILE, bytes(sides.log))
        self.folder.record["output"] = asdict(finding)
        self.folder.save_record()
        _say(f"Output: {finding.verdict}.")

    def _plan_next_look(self) -> bool:
        """Plan the launches up to the next look, unless the run is settled or they exceed its budget."""
        pairs = stopping.next_look(self.folder.record)
        if pairs is None or self.is_settled(self.compare_sides(self.folder.side_folders())):
            return False
        minutes = stopping.budget_needed(self.folder.record, pairs)
        if minutes > self.plan.budget:
            _say(
                f"The run is not settled, and {pairs} pairs would exceed its budget. "
                f"The same command with --budget {math.ceil(minutes)} or more goes on from here."
            )
            return False
        _say(f"Not settled yet: going on to {pairs} pairs.")
        self.folder.extend(pairs)
        return True

    def _launch_remaining(self) -> None:
        record = self.folder.record
        seconds_earlier, start = record.get("seconds", 0), time.monotonic()
        with Progress("launches", 2 * len(record["order"]), len(record["launches"])) as progress:
            for side, number in self.folder.remaining():
                launch, outcome, measurements = self._measure(side, number)
                record["seconds"] = round(seconds_earlier + time.monotonic() - start, 3)
                self.folder.add(launch, bytes(outcome.stdout), bytes(outcome.stderr))
                warning = self._missing_rows_warning(side, measurements)
                if warning and warning not in self.warnings:
                    self.warnings.add(warning)
                    progress.print_note(warning)
                progress.update()
                if len(record["launches"]) == 2:
                    self.compare_sides(self.folder.side_folders())

    def _warm_up(self) -> None:
        sides = [side for _ in range(self.plan.warm_up) for side in SIDES]
        for number, side in enumerate(sides, 1):
            self._cool_down()
            _say(f"warm-up {number}/{len(sides)} ({side})")
            self._launch(side, "The warm-up")

    def _measure(self, side: str, number: int) -> tuple[Record, Outcome, list[Record]]:
        """Make one launch. Return its entry for the record, its outcome and its measurements."""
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
        return launch, outcome, records

    def _launch(self, side: str, name: str) -> tuple[Outcome, list[Record]]:
        """Launch a side's command, and read its measurements. Raise `SideFailed` if there are none."""
        outcome, records, problems = self._launch_until_whole(side)
        if records:
            return outcome, records

        lines = [f"{name} of --{side} {outcome.failure or 'printed no results'}.", *map(str, problems[:3])]
        stdout, stderr = bytes(outcome.stdout), bytes(outcome.stderr)
        log = self.folder.path / FAILED_LOG
        self.folder.add_failure(side, lines[0])
        self.folder.write_output(log, stdout + stderr)
        if stdout or stderr:
            last_lines = without_secrets_of(self.plan.typed[side], outcome.last_lines().encode()).decode()
            lines += [f"Its output, all of which is in {log}, ends:", last_lines]
        raise SideFailed(side, RunError("\n".join([*lines, HOW_TO_RESUME])))

    def _launch_until_whole(self, side: str) -> tuple[Outcome, list[Record], list[Problem]]:
        """Launch a side's command, and again if its last lines seem lost. A failed launch has no records."""
        command = self.commands[side]
        for attempt in range(ATTEMPTS_FOR_LOST_LINES if command.program_name in CAN_LOSE_LAST_LINES else 1):
            if attempt:
                _say(f"--{side} exited without all of its results, so it is launched again.")
                self._cool_down()
            with working_on_side(side):
                outcome = self.launcher.launch(command, self.plan.timeout)
            self._check_unchanged_files()
            if outcome.failure:
                return outcome, [], []
            records, problems = scan_launch(
                ("stdout", bytes(outcome.stdout)), ("stderr", bytes(outcome.stderr))
            )
            if len(records) >= self.most_rows[side]:
                self.most_rows[side] = len(records)
                break
        return outcome, records, problems

    def _check_unchanged_files(self) -> None:
        if changed := self.watch.changed_files():
            raise InputError(
                f"{changed[0]} has changed during the run, so the last launch is discarded. "
                "Put it back and repeat the command, or give --out a new folder."
            )

    def _missing_rows_warning(self, side: str, records: list[Record]) -> str | None:
        printed = sum(record["phase"] == "generation" for record in records)
        expected = expected_rows(self.commands[side])
        if expected is None or not 0 < printed < expected:
            return None
        return (
            f"--{side} printed {printed} of {expected} rows. "
            "batched-bench skips those that need a larger -c, and on a busy machine it can lose its last one."
        )

    def _cool_down(self) -> None:
        """Pause before every launch but the first."""
        if self.has_launched:
            time.sleep(self.plan.cool_down)
        self.has_launched = True


def _say(message: str) -> None:
    print(message, file=sys.stderr)
