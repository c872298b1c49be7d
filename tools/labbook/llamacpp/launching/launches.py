"""Make one launch of a side, and read its results."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchdata import InputError
from benchdata.formats.banners import buffers_in, devices_in
from benchdata.formats.launches import scan_launch
from benchdata.formats.run_record import Launch
from benchdata.problems import Problem
from benchdata.reading import check_units
from benchdata.show.privacy import for_posting
from benchdata.table import Record
from benchdata.text.captions import Given
from labbook.errors import working_on_side
from labbook.llamacpp.commands import ATTEMPTS_FOR_LOST_LINES, CAN_LOSE_LAST_LINES, expected_rows
from labbook.llamacpp.launching.fingerprints import Watch, watched_files
from labbook.llamacpp.launching.plan import Plan, Side
from labbook.llamacpp.processes import Launcher, Outcome
from labbook.llamacpp.serving.jobs import Jobs
from labbook.llamacpp.serving.load import is_server
from labbook.messages import say

DRAFT_OPTION = re.compile(r"(?<!\S)(?:--spec-(?!type none)|-md |-hfd |--model-draft )")
REMOTE_STARTERS = {"ssh", "adb", "docker", "podman", "kubectl"}  # their own memory says nothing


@dataclass(frozen=True)
class Launched:
    """What became of a launch. It has failed if there are no `measurements`."""

    side: Side
    started: datetime
    seconds: float
    outcome: Outcome
    measurements: list[Record]
    problems: list[Problem]
    fuller_log: bytes = b""  # of a server's untimed launch

    def to_record(self, number: int) -> Launch:
        text = (self.fuller_log or self.outcome.stderr + self.outcome.stdout).decode(errors="replace")
        is_remote = any(Path(word).name in REMOTE_STARTERS for word in self.side.command.words)
        return Launch(
            side=self.side.name,
            number=number,
            started=self.started.isoformat(),
            seconds=round(self.seconds, 3),
            devices=devices_in(text),
            peak_mib=None if is_remote else self.outcome.peak_mib,
            buffers_mib=buffers_in(text),
            drafted=self._total("info_drafted"),
            accepted=self._total("info_accepted"),
        )

    def describe_failure(self) -> str:
        """Say what went wrong, as the end of a sentence. The last line of a server's launch has the cause."""
        if is_server(self.side.command) and self.outcome.stderr and not self.outcome.has_timed_out:
            return f"failed: {self.outcome.stderr.splitlines()[-1].decode(errors='replace')}"
        return f"{self.outcome.failure or 'printed no results'}."

    def notes(self) -> list[str]:
        """List what a reader of the run's result should know of this launch."""
        if not is_server(self.side.command):
            return self._notes_on_dropped_rows()
        notes = []
        if self._total("info_refilled"):
            notes.append(
                f"{self.side.name!r} could not save or restore its cache, so each launch filled it anew."
            )
        if DRAFT_OPTION.search(" ".join(self.side.command.arguments)) and not self._total("info_drafted"):
            notes.append(f"{self.side.name!r} drafted no token on this text.")
        if self._total("info_drafted") and self._total("info_repeated_text"):
            notes.append(
                "The text was repeated to fill the request, which flatters drafts. Give longer --prompts."
            )
        return notes

    def _total(self, name: str) -> int | None:
        return sum(record.get(name) or 0 for record in self.measurements) or None

    def _notes_on_dropped_rows(self) -> list[str]:
        printed = sum(record["phase"] == "generation" for record in self.measurements)
        expected = expected_rows(self.side.command)
        if expected is None or not 0 < printed < expected:
            return []
        return [
            f"{self.side.name!r} printed {printed} of {expected} rows. "
            "batched-bench skips those that need a larger -c, and on a busy machine it can lose its last one."
        ]


class SideLauncher:
    """Launches a plan's sides, with its pauses, for as long as none of their files changes."""

    def __init__(self, plan: Plan, launcher: Launcher, given: Given, jobs: Jobs | None) -> None:
        self.jobs = jobs
        self.method = plan.method
        self.launcher = launcher
        self.given = given
        self.watch = Watch(file for side in plan.sides for file in watched_files(side.command).values())
        self.fullest: dict[str, list[Record]] = {}  # each side's launch with the most measurements
        self.fuller_logs: dict[str, bytes] = {}
        self.has_launched = False

    def launch(self, side: Side) -> Launched:
        """Launch a side's command, and again if its last lines seem lost."""
        launched = self._launch_once(side)
        repeats = ATTEMPTS_FOR_LOST_LINES - 1 if side.command.tool_name in CAN_LOSE_LAST_LINES else 0
        for _ in range(repeats):
            if launched.outcome.failure or self._is_whole(launched):
                break
            say(f"{side.name!r} exited without all of its results, so it is launched again.")
            launched = self._launch_once(side)
        if self._is_whole(launched):
            self.fullest[side.name] = launched.measurements
        return launched

    def prepare(self, side: Side) -> None:
        """Have a server name its devices, and fill its cache. If that fails, its launch will say why."""
        if not self.jobs:
            return
        if self.jobs.has_depth:
            say(f"Filling the cache of {side.name!r}, once.")
        with working_on_side(side.name):
            outcome = self.launcher.launch(self.jobs.command(side.command, "fill"), self.method.timeout)
        self.fuller_logs[side.name] = bytes(outcome.stderr)

    def check_unchanged_files(self) -> None:
        if changed := self.watch.changed_files():
            raise InputError(
                f"{changed[0]} has changed during the run, so the last launch is discarded. "
                "Put it back and repeat the command, or give --out a new folder."
            )

    def _is_whole(self, launched: Launched) -> bool:
        return len(launched.measurements) >= max(len(self.fullest.get(launched.side.name, [])), 1)

    def _launch_once(self, side: Side) -> Launched:
        if self.has_launched:
            time.sleep(self.method.cool_down)
        self.has_launched = True
        started, clock = datetime.now(UTC), time.monotonic()
        with working_on_side(side.name):
            command = self.jobs.command(side.command, "measure") if self.jobs else side.command
            outcome = self.launcher.launch_with_meter(command, self.method.timeout)
        seconds = time.monotonic() - clock
        self.check_unchanged_files()
        if outcome.failure:
            return Launched(side, started, seconds, outcome, [], [])
        output, log = ("stdout", bytes(outcome.stdout)), ("stderr", bytes(outcome.stderr))
        measurements, problems = scan_launch(for_posting(side.typed), output, log, self.given)
        check_units((measurements, problems))
        fuller_log = self.fuller_logs.get(side.name, b"")
        return Launched(side, started, seconds, outcome, measurements, problems, fuller_log)
