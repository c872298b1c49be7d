"""The folder that `labbook run` fills: a record, and each launch's raw output."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchdata.errors import InputError
from benchdata.table import Record, format_cell

RECORD = "run.json"
FORMAT, VERSION = "labbook run", 1
SIDES = ("before", "after")
BUILD_SHAPE = {"source": str, "options": [str], "compiler": str}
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
}


@dataclass(frozen=True)
class Run:
    """A run's folder, the finished launches that are to be read, and how many are still to do."""

    folder: Path
    launches: list[Record]
    missing: int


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
    if not _has_shape(record, RECORD_SHAPE) or not _is_consistent(record):
        raise damaged
    return record


def _has_shape(value: Any, shape: Any) -> bool:
    """Tell whether a JSON value has a shape such as `RECORD_SHAPE`."""
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    for key, field_shape in shape.items():
        name = key.removesuffix("?")
        is_fine = _has_shape(value[name], field_shape) if name in value else key.endswith("?")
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
    folder, sides = place, set(SIDES)
    resolved = place.resolve()
    if resolved.name in SIDES and not (place / RECORD).exists():
        sides = {resolved.name}
        # Messages show the path as the user wrote it, where that leads to the same folder.
        folder = place.parent if place.parent.resolve() == resolved.parent else resolved.parent
    record = read_record(folder)
    if record is None:
        return None
    launches = [launch for launch in record["launches"] if launch["side"] in sides]
    return Run(folder, launches, missing=len(SIDES) * len(record["order"]) - len(record["launches"]))


def about(places: Iterable[Path]) -> list[str]:
    """Say how the runs among these paths were made, a fact to a line and each fact once."""
    facts = []
    for run in filter(None, map(run_at, places)):
        record = read_record(run.folder)
        assert record
        facts += _describe_programs(record)
        if record.get("machine"):
            facts.append(_describe_machine(record))
        facts.append(_describe_launches(record))
    return list(dict.fromkeys(map(format_cell, facts)))


def _describe_programs(record: Record) -> list[str]:
    stand_ins = record.get("stand_ins", {})
    commands = dict(record["commands"])
    for path in stand_ins:  # where a stand-in model was kept says nothing
        commands = {side: command.replace(path, Path(path).name) for side, command in commands.items()}
    if builds := record.get("builds"):
        options = " ".join(builds["after"]["options"]) or "the default options"
        facts = [
            f"Before: {builds['before']['source']}",
            f"After: {builds['after']['source']}",
            f"Command: {commands['after']}",
            f"Built with: {options}; {builds['after']['compiler']}",
        ]
    else:
        facts = [f"Before: {commands['before']}", f"After: {commands['after']}"]
    return facts + [f"Model: {name}, and not a real one" for name in stand_ins.values()]


def _describe_machine(record: Record) -> str:
    machine = record["machine"]
    devices = [name for launch in record["launches"] for name in launch.get("devices", [])]
    parts = [*devices, machine.get("cpu"), f"{machine.get('cores')} cores", machine.get("system")]
    distinct_parts = dict.fromkeys(part for part in parts if part)
    return f"Launched on: {', '.join(distinct_parts)}"


def _describe_launches(record: Record) -> str:
    rounds, done = len(record["order"]), len(record["launches"])
    planned = len(SIDES) * rounds
    if done < planned:
        text = f"Launches: only {done} of the {planned} that were planned, in turn"
    else:
        text = f"Launches: {rounds} a side, in turn"
    if record.get("warm_up"):
        text += f", after {record['warm_up']} discarded"
    if record.get("cool_down"):
        text += f", with pauses of {format_cell(record['cool_down'])} s"
    return text
