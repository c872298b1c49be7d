"""The folder that `labbook run` fills: a record, and each launch's raw output."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchdata.formats.run_record import (
    RECORD,
    SIDE_NAME,
    Finding,
    Launch,
    Output,
    RunRecord,
    SideRecord,
    read_record,
)
from benchdata.problems import Kind, Problem
from benchdata.table import AS_CHOSEN, COMMIT, LADDER, LOOKS, MATCHED_RUN, ROUND, Record

NO_CHECK = Finding(verdict=Output.NOT_CHECKED, reason="The run holds no check.")
PASSED_CHECK = (Output.MATCHES, Output.DIFFERS_AS_CHOSEN)


@dataclass(frozen=True)
class Run:
    """A run's folder and its record, and the names of the sides of it that are to be read."""

    folder: Path
    record: RunRecord
    names: list[str]

    @property
    def launches(self) -> list[Launch]:
        """The finished launches of those sides."""
        return [launch for launch in self.record.launches if launch.side in self.names]

    def fields_of(self, launch: Launch) -> Record:
        """Return what the record adds to each measurement of a launch."""
        baseline, *changes = self.record.sides
        side = self.record.side(launch.side)
        fields = {
            "side": side.name,
            "launch": launch.number,
            "info_test_time": launch.started,
            ROUND: launch.number,
        }
        if self.record.looks:
            fields[LOOKS] = len(self.record.looks)
        if self.record.ladder:
            fields[LADDER] = 1
        checked_sides = changes if side is baseline else [side]
        if any(finding_of(checked).verdict in PASSED_CHECK for checked in checked_sides):
            fields[MATCHED_RUN] = f"run of {self.record.launches[0].started}"
        if finding_of(side).verdict is Output.DIFFERS_AS_CHOSEN:
            fields[AS_CHOSEN] = 1
        if side.build:
            fields[COMMIT] = None  # a program names its commit, but no patch or uncommitted change
        return fields

    def problems(self) -> list[Problem]:
        """List the doubts that the record holds."""
        problems = []
        for side in map(self.record.side, self.names):
            if finding_of(side).verdict is Output.DIFFERS:
                label = "Output" if len(self.record.sides) == 2 else f"Output ({side.name})"
                problems.append(
                    Problem(Kind.OTHER_OUTPUT, f"{label}: {describe_output(side)}", side=side.name)
                )
            if side.same_as:
                problems.append(Problem(Kind.SAME_INPUT, _describe_sameness(side)))
        for failure in self.record.failures:
            if failure.side in self.names:
                problems.append(Problem(Kind.FAILED_LAUNCH, failure.message, side=failure.side))
        if missing := len(self.record.remaining()):
            message = f"The run in {self.folder} is unfinished: {missing} launches are still to do."
            problems.append(Problem(Kind.UNFINISHED_RUN, message))
        return problems + [Problem(Kind.NOTE, note) for note in self.record.notes]


def finding_of(side: SideRecord) -> Finding:
    return side.output or NO_CHECK


def describe_output(side: SideRecord) -> str:
    finding = finding_of(side)
    return f"{finding.verdict}. {finding.reason}"


def _describe_sameness(side: SideRecord) -> str:
    code = "source" if side.build else "program"
    return (
        f"{side.name!r} has the same {code} and command as {side.same_as!r}, so it can only show the noise."
    )


def output_files(folder: Path, launch: Launch) -> tuple[Path, Path]:
    """Return the files that hold a launch's standard output and standard error."""
    stem = folder / launch.side / f"{launch.number:02}"
    return stem.with_suffix(".txt"), stem.with_suffix(".log")


def run_at(place: Path) -> Run | None:
    """Return the run in this folder, or the side of one that this folder is; None for any other path."""
    if not place.is_dir():
        return None
    resolved = place.resolve()
    if not re.match(SIDE_NAME, resolved.name) or (place / RECORD).exists():
        record = read_record(place)
        return Run(place, record, record.names) if record else None
    # Messages show the path as the user wrote it, where that leads to the same folder.
    folder = place.parent if place.parent.resolve() == resolved.parent else resolved.parent
    record = read_record(folder)
    return Run(folder, record, [resolved.name]) if record and resolved.name in record.names else None
