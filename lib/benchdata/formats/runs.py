"""The folder that `labbook run` fills: a record, and each launch's raw output."""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from benchdata.errors import InputError
from benchdata.problems import Kind, Problem
from benchdata.table import COMMIT, LOOKS, MATCHED_RUN, ROUND, Record

RECORD = "run.json"
FORMAT, VERSION = "labbook run", 1
SIDES = ("before", "after")
BUILD_SHAPE = {"source": str, "options": [str], "compiler": str, "unknown_options?": [str]}
NO_CHECK = {"verdict": "not checked", "reason": "The run holds no check."}
RECORD_SHAPE = {  # a name with ? may be missing
    "version": int,
    "commands": dict.fromkeys(SIDES, str),
    "programs": dict,
    "directory": str,
    "order": [[str]],
    "launches": [{"side": str, "number": int, "started": str, "seconds?": int | float, "devices?": [str]}],
    "libraries?": dict,
    "builds?": {"before?": BUILD_SHAPE, "after?": BUILD_SHAPE},
    "stand_ins?": dict,
    "machine?": {"cpu?": str, "system?": str},
    "warm_up?": int,
    "cool_down?": int | float,
    "files?": {"before": dict, "after": dict},
    "environment?": [str],
    "looks?": [int],
    "seconds?": int | float,
    "output?": {"verdict": str, "reason": str},
    "failures?": [{"side": str, "message": str}],
    "notes?": [str],
}


class Output(StrEnum):
    """Whether the two sides compute the same."""

    MATCHES = "matches"
    DIFFERS = "differs"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Run:
    """A run's folder and its record, and the sides of it that are to be read."""

    folder: Path
    record: Record
    sides: tuple[str, ...]

    @property
    def launches(self) -> list[Record]:
        """The finished launches of those sides."""
        return [launch for launch in self.record["launches"] if launch["side"] in self.sides]

    @property
    def output(self) -> Output:
        return Output(self.record.get("output", NO_CHECK)["verdict"])

    @property
    def output_line(self) -> str:
        return "Output: {verdict}. {reason}".format_map(self.record.get("output", NO_CHECK))

    def fields_of(self, launch: Record) -> Record:
        """Return what the record adds to each measurement of a launch."""
        fields = {
            "side": launch["side"],
            "launch": launch["number"],
            "info_test_time": launch["started"],
            ROUND: launch["number"],
        }
        if self.record.get("looks"):
            fields[LOOKS] = len(self.record["looks"])
        if self.output is Output.MATCHES:
            fields[MATCHED_RUN] = f"run of {self.record['launches'][0]['started']}"
        if self.record.get("builds"):
            fields[COMMIT] = None  # a program names its commit, but no patch or uncommitted change
        return fields

    def problems(self) -> list[Problem]:
        """List the doubts that the record holds."""
        problems = []
        if self.output is Output.DIFFERS and "after" in self.sides:
            problems.append(Problem(Kind.OTHER_OUTPUT, self.output_line))
        for failure in self.record.get("failures", []):
            if failure["side"] in self.sides:
                problems.append(Problem(Kind.FAILED_LAUNCH, failure["message"], side=failure["side"]))
        if missing := len(SIDES) * len(self.record["order"]) - len(self.record["launches"]):
            message = f"The run in {self.folder} is unfinished: {missing} launches are still to do."
            problems.append(Problem(Kind.UNFINISHED_RUN, message))
        return problems + [Problem(Kind.NOTE, note) for note in self.record.get("notes", [])]


def read_record(folder: Path) -> Record | None:
    """Return a folder's record, or None where it has none. Only the launches that it lists have finished."""
    path = folder / RECORD
    if not path.is_file():
        return None
    data = path.read_bytes()
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        record = None
    damaged = InputError(f"{path} is damaged. Move it away to read the launches' files with --as-launches.")

    if not isinstance(record, dict) or record.get("format") != FORMAT:
        if FORMAT.encode() in data or (folder / "before" / "01.txt").exists():
            raise damaged
        return None  # some other program's file of that name
    version = record.get("version")
    if type(version) is int and version != VERSION:
        raise InputError(f"{path} has format version {version}; this labbook reads {VERSION}.")
    if not has_shape(record, RECORD_SHAPE) or not _is_consistent(record):
        raise damaged
    return record


def has_shape(value: Any, shape: Any) -> bool:
    """Tell whether a JSON value has a shape such as `RECORD_SHAPE`."""
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    for key, field_shape in shape.items():
        name = key.removesuffix("?")
        is_fine = has_shape(value[name], field_shape) if name in value else key.endswith("?")
        if not is_fine:
            return False
    return True


def _is_consistent(record: Record) -> bool:
    """Tell whether the rounds and builds have both sides, and each launch was planned and done once."""
    rounds, builds = record["order"], record.get("builds")
    if not rounds or any(sorted(sides) != sorted(SIDES) for sides in rounds):
        return False
    if builds and sorted(builds) != sorted(SIDES):
        return False
    if record.get("output", NO_CHECK)["verdict"] not in list(Output):
        return False
    planned = {(side, number) for number, sides in enumerate(rounds, 1) for side in sides}
    done = [(launch["side"], launch["number"]) for launch in record["launches"]]
    return len(set(done)) == len(done) and set(done) <= planned


def output_files(folder: Path, launch: Record) -> tuple[Path, Path]:
    """Return the files that hold a launch's standard output and standard error."""
    stem = folder / launch["side"] / f"{launch['number']:02}"
    return stem.with_suffix(".txt"), stem.with_suffix(".log")


def run_at(place: Path) -> Run | None:
    """Return the run in this folder, or the side of one that this folder is; None for any other path."""
    if not place.is_dir():
        return None
    folder = place
    sides: tuple[str, ...] = SIDES
    resolved = place.resolve()
    if resolved.name in SIDES and not (place / RECORD).exists():
        sides = (resolved.name,)
        # Messages show the path as the user wrote it, where that leads to the same folder.
        folder = place.parent if place.parent.resolve() == resolved.parent else resolved.parent
    record = read_record(folder)
    return Run(folder, record, sides) if record else None
