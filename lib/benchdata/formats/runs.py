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
BUILD = {"source": str, "options": [str], "compiler": str}
SHAPE = {  # of a record; a name with ? may be missing
    "version": int,
    "commands": dict.fromkeys(SIDES, str),
    "programs": dict,
    "directory": str,
    "order": [[str]],
    "launches": [{"side": str, "number": int, "started": str, "seconds?": int | float, "devices?": [str]}],
    "libraries?": dict,
    "builds?": {"before?": BUILD, "after?": BUILD},
    "stand_ins?": dict,
    "machine?": {"cpu?": str, "system?": str},
    "warm_up?": int,
    "cool_down?": int | float,
}


@dataclass(frozen=True)
class Run:
    folder: Path
    launches: list[Record]
    missing: int


def read_record(folder: Path) -> Record | None:
    """The folder's record; None where it has none. Only the launches that it lists have finished."""
    path = folder / RECORD
    if not path.is_file():
        return None
    data = path.read_bytes()
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        record = None
    if isinstance(record, dict) and record.get("format") == FORMAT:
        if type(version := record.get("version")) is int and version != VERSION:
            raise InputError(f"{path} has format version {version}; this labbook reads {VERSION}.")
        if _is_whole(record):
            return record
    elif FORMAT.encode() not in data and not (folder / "before" / "01.txt").exists():
        return None  # some other program's file of that name
    raise InputError(f"{path} is damaged. Move it away to read the launches' files with --as-launches.")


def _is_whole(record: Record) -> bool:
    if not _fits(record, SHAPE) or not record["order"]:
        return False
    planned = [(side, number) for number, pair in enumerate(record["order"], 1) for side in pair]
    done = [(launch["side"], launch["number"]) for launch in record["launches"]]
    builds = record.get("builds") or dict.fromkeys(SIDES)
    has_both = all(sorted(sides) == sorted(SIDES) for sides in [*record["order"], builds])
    return has_both and len(set(done)) == len(done) and set(done) <= set(planned)


def _fits(value: Any, shape: Any) -> bool:
    """Whether a JSON value has a shape such as `SHAPE`."""
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    return isinstance(value, dict) and all(
        _fits(value[name], part) if (name := key.rstrip("?")) in value else key.endswith("?")
        for key, part in shape.items()
    )


def output_files(folder: Path, launch: Record) -> tuple[Path, Path]:
    """Where a launch's standard output and standard error are kept."""
    stem = folder / launch["side"] / f"{launch['number']:02}"
    return stem.with_suffix(".txt"), stem.with_suffix(".log")


def run_at(place: Path) -> Run | None:
    """The run in this folder, or the side of one that this folder is; None for any other path."""
    if not place.is_dir():
        return None
    folder, sides = place, set(SIDES)
    if not (place / RECORD).exists() and place.resolve().name in SIDES:
        folder, sides = place.resolve().parent, {place.resolve().name}
        folder = place.parent if place.parent.resolve() == folder else folder  # as the user wrote it
    record = read_record(folder)
    if record is None:
        return None
    launches = [launch for launch in record["launches"] if launch["side"] in sides]
    return Run(folder, launches, missing=2 * len(record["order"]) - len(record["launches"]))


def about(places: Iterable[Path]) -> list[str]:
    """How the runs among these paths were made, a fact to a line."""
    folders = dict.fromkeys(run.folder for place in places if (run := run_at(place)))
    return list(
        dict.fromkeys(format_cell(fact) for folder in folders for fact in _facts(read_record(folder) or {}))
    )


def _facts(record: Record) -> list[str]:
    builds, models, machine = record.get("builds"), record.get("stand_ins", {}), record.get("machine", {})
    commands = dict(record["commands"])
    for path in models:  # where a stand-in was kept says nothing
        commands = {side: line.replace(path, Path(path).name) for side, line in commands.items()}
    facts = [f"{side.capitalize()}: {builds[side]['source'] if builds else commands[side]}" for side in SIDES]
    if builds:
        options = " ".join(builds["after"]["options"]) or "the default options"
        facts += [f"Command: {commands['after']}", f"Built with: {options}; {builds['after']['compiler']}"]
    facts += [f"Model: {name}, and not a real one" for name in models.values()]
    devices = dict.fromkeys(name for launch in record["launches"] for name in launch.get("devices", []))
    parts = [*devices, machine.get("cpu"), f"{machine.get('cores')} cores", machine.get("system")]
    facts += [f"Launched on: {', '.join(dict.fromkeys(filter(None, parts)))}"] * bool(machine)
    planned, done = len(record["order"]), len(record["launches"])
    method = f"Launches: {planned} a side, in turn"
    if done < 2 * planned:
        method = f"Launches: only {done} of the {2 * planned} that were planned, in turn"
    method += f", after {record.get('warm_up')} discarded" * bool(record.get("warm_up"))
    return [
        *facts,
        method + f", with pauses of {format_cell(record.get('cool_down'))} s" * bool(record.get("cool_down")),
    ]
