"""Write a run's folder so that no interruption can lose a finished launch, or pass off half of one."""

import json
import os
import platform
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import filelock

from benchdata import InputError
from benchdata.formats.runs import FORMAT, RECORD, SIDES, VERSION, output_files, read_record
from benchdata.table import Record
from labbook.llamacpp.commands import parse_command
from labbook.llamacpp.model import name_in
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.programs import libraries_digest, program_digest
from labbook.machine import processor

LOCK, UNFINISHED, FAILED = ".lock", ".unfinished", "failed.log"


class RunFolder:
    def __init__(self, path: Path, record: Record) -> None:
        self.path, self.record = path, record

    def remaining(self) -> list[tuple[str, int]]:
        """The side and number of each launch that is still to do, in order."""
        planned = [(side, number) for number, pair in enumerate(self.record["order"], 1) for side in pair]
        return planned[len(self.record["launches"]) :]

    def add(self, launch: Record, output: bytes, log: bytes) -> None:
        """Keep the output first. The launch counts from the moment that the record lists it."""
        for file, data in zip(output_files(self.path, launch), (output, log), strict=True):
            self.write(file, data)
        self.record["launches"].append(launch)
        self.save()

    def save(self) -> None:
        self.write(self.path / RECORD, json.dumps(self.record, indent=1).encode())

    def write(self, file: Path, data: bytes) -> None:
        file.parent.mkdir(exist_ok=True)
        with (self.path / UNFINISHED).open("wb") as unfinished:
            unfinished.write(data)
            unfinished.flush()
            os.fsync(unfinished.fileno())
        (self.path / UNFINISHED).replace(file)


def check_usable(path: Path) -> None:
    if path.is_file():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    if path.exists() and read_record(path) is None and any(file.name[0] != "." for file in path.iterdir()):
        raise InputError(f"{path} holds other files. Give --out a new or empty folder.")


@contextmanager
def open_run(path: Path, plan: Plan) -> Iterator[RunFolder]:
    """Start a run in an empty folder, or resume the same run. No other run can enter meanwhile."""
    check_usable(path)
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another labbook run is using {path}.") from None
    try:
        record = read_record(path)
        if record and record["launches"]:
            _check_same(path, record, plan)
        else:
            record = _new_record(plan)
        folder = RunFolder(path, record)
        if folder.remaining():
            folder.save()
        yield folder
    finally:
        lock.release()


def _check_same(path: Path, record: Record, plan: Plan) -> None:
    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{reason}\nGive --out a new folder.")

    for side in SIDES:
        if parse_command(record["commands"][side]) != parse_command(plan.typed[side]):
            refuse(f"{path} holds a run with another --{side}: {record['commands'][side]}")
        words = plan.command(side).words
        places = [{Path(folder, word).resolve() for folder in (record["directory"], ".")} for word in words]
        if any(len(both) > 1 and any(map(os.path.isfile, both)) for both in places):
            raise InputError(f"The run in {path} has relative paths. Resume it from {record['directory']}.")
    now = _new_record(plan)
    then = now | record  # what an older record does not state cannot be checked
    for side in SIDES:
        built, building = (state["builds"].get(side, {}) for state in (then, now))
        if any(built.get(name) != building.get(name) for name in ("commit", "options")):
            refuse(f"{path} holds a run with another build for --{side}.")
        if any(then[part].get(side) != now[part][side] for part in ("programs", "libraries")):
            program = parse_command(plan.typed[side]).words[0]
            refuse(f"{program} has changed since the run in {path} began, or one of its libraries has.")
    if len(record["order"]) != plan.launches:
        refuse(
            f"{path} holds a run of {len(record['order'])} launches a side. That number is fixed beforehand, "
            "since going on until the result pleases gives false alarms."
        )
    if (then["warm_up"], then["cool_down"]) != (plan.warm_up, plan.cool_down):
        refuse(f"{path} holds a run with --warm-up {then['warm_up']} --cool-down {then['cool_down']:g}.")


def _new_record(plan: Plan) -> Record:
    commands = {side: plan.command(side) for side in SIDES}
    paths = {
        part for command in commands.values() for word in command.words for part in re.split("[=,]", word)
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "labbook": version("llama-labbook"),
        "commands": dict(plan.typed),
        "builds": {side: build.record() for side, build in plan.builds.items()},
        "programs": {side: program_digest(command) for side, command in commands.items()},
        "libraries": {side: libraries_digest(command) for side, command in commands.items()},
        "stand_ins": {path: name for path in sorted(paths) if (name := name_in(path))},
        "directory": str(Path.cwd()),
        "machine": {
            "name": platform.node(),
            "system": platform.platform(),
            "cpu": processor(),
            "cores": os.cpu_count(),
        },
        "warm_up": plan.warm_up,
        "cool_down": plan.cool_down,
        "order": [random.SystemRandom().sample(SIDES, 2) for _ in range(plan.launches)],
        "launches": [],
    }
