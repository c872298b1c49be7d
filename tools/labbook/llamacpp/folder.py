"""Write a run's folder so that no interruption can lose a finished launch, or pass off half of one."""

import hashlib
import json
import os
import platform
import random
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import filelock

from benchdata import InputError
from benchdata.formats.runs import FORMAT, RECORD, SIDES, VERSION, output_files, read_record
from benchdata.table import Record
from labbook.llamacpp import cache
from labbook.llamacpp.building import is_library
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.model import read_stand_in_name
from labbook.llamacpp.plan import Plan, check_run_folder
from labbook.llamacpp.processes import find_program
from labbook.machine import processor

LOCK_FILE = ".lock"
UNFINISHED_FILE = ".unfinished"
FAILED_LOG = "failed.log"


class RunFolder:
    """A run's folder, and the record that its run.json holds. docs/run.md has the format."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path = path
        self.record = record

    def side_folders(self) -> list[str]:
        return [str(self.path / side) for side in SIDES]

    def remaining(self) -> list[tuple[str, int]]:
        """Return the side and number of each launch that is still to do, in order."""
        planned = [(side, number) for number, pair in enumerate(self.record["order"], 1) for side in pair]
        return planned[len(self.record["launches"]) :]

    def add(self, launch: Record, stdout: bytes, stderr: bytes) -> None:
        """Store a launch. Its output goes first, since it counts from the moment that the record lists it."""
        stdout_file, stderr_file = output_files(self.path, launch)
        self.write(stdout_file, stdout)
        self.write(stderr_file, stderr)
        self.record["launches"].append(launch)
        self.save_record()

    def save_record(self) -> None:
        self.write(self.path / RECORD, json.dumps(self.record, indent=1).encode())

    def write(self, file: Path, data: bytes) -> None:
        """Write a file whole or not at all, even if the power fails."""
        file.parent.mkdir(exist_ok=True)
        unfinished = self.path / UNFINISHED_FILE
        with unfinished.open("wb") as opened:
            opened.write(data)
            opened.flush()
            os.fsync(opened.fileno())
        unfinished.replace(file)


@contextmanager
def open_run(path: Path, plan: Plan) -> Iterator[RunFolder]:
    """Start a run in an empty folder, or resume the same run. No other run can enter meanwhile."""
    check_run_folder(path)
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another labbook run is using {path}. Wait for it, or give another --out."
        ) from None
    try:
        record = read_record(path)
        if record and record["launches"]:
            _check_same_commands(path, record, plan)
            _check_same_setup(path, record, plan)
        else:
            record = _new_record(plan)
        folder = RunFolder(path, record)
        if folder.remaining():
            folder.save_record()
        yield folder
    finally:
        lock.release()


def _check_same_commands(path: Path, record: Record, plan: Plan) -> None:
    """Refuse to resume with other commands, or where their relative paths mean other files."""
    for side in SIDES:
        if parse_command(record["commands"][side]) != parse_command(plan.typed[side]):
            _refuse_to_resume(f"{path} holds a run with another --{side}: {record['commands'][side]}")
        for word in plan.command(side).words:
            file_then = Path(record["directory"], word).resolve()
            file_now = Path(word).resolve()
            if file_then != file_now and any(map(os.path.isfile, (file_then, file_now))):
                raise InputError(
                    f"The run in {path} has relative paths. Resume it from {record['directory']}."
                )


def _check_same_setup(path: Path, record: Record, plan: Plan) -> None:
    """Refuse to resume with other builds, programs or numbers of launches."""
    now = _new_record(plan)
    then = now | record  # what an older record does not state cannot be checked
    for side in SIDES:
        build_then = then["builds"].get(side, {})
        build_now = now["builds"].get(side, {})
        if any(build_then.get(name) != build_now.get(name) for name in ("commit", "options")):
            _refuse_to_resume(f"{path} holds a run with another build for --{side}.")
        if any(then[digests].get(side) != now[digests][side] for digests in ("programs", "libraries")):
            program = parse_command(plan.typed[side]).words[0]
            _refuse_to_resume(
                f"{program} has changed since the run in {path} began, or one of its libraries has."
            )
    if len(record["order"]) != plan.launches:
        _refuse_to_resume(
            f"{path} holds a run of {len(record['order'])} launches a side. That number is fixed beforehand, "
            "since going on until the result pleases gives false alarms."
        )
    if then["warm_up"] != plan.warm_up or then["cool_down"] != plan.cool_down:
        _refuse_to_resume(
            f"{path} holds a run with --warm-up {then['warm_up']} --cool-down {then['cool_down']:g}."
        )


def _refuse_to_resume(reason: str) -> NoReturn:
    raise InputError(f"{reason}\nGive --out a new folder.")


def _new_record(plan: Plan) -> Record:
    commands = {side: plan.command(side) for side in SIDES}
    programs = {side: Path(find_program(command)) for side, command in commands.items()}
    return {
        "format": FORMAT,
        "version": VERSION,
        "labbook": version("llama-labbook"),
        "commands": dict(plan.typed),
        "builds": {side: build.to_record() for side, build in plan.builds.items()},
        "programs": {side: _file_digest(programs[side]) for side in SIDES},
        "libraries": {side: _libraries_digest(programs[side], commands[side]) for side in SIDES},
        "stand_ins": _stand_ins_in(list(commands.values())),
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


def _stand_ins_in(commands: list[Command]) -> dict[str, str]:
    """Find our own models among the commands' arguments, and return the name of each by its path."""
    words = [word for command in commands for word in command.words]
    paths = {part for word in words for part in re.split("[=,]", word)}
    names = {path: read_stand_in_name(path) for path in sorted(paths)}
    return {path: name for path, name in names.items() if name}


def _libraries_digest(program: Path, command: Command) -> str:
    """Hash the libraries beside a program, where llama.cpp puts its own, and those that ldd lists."""
    program = program.resolve()
    files = [file for file in program.parent.iterdir() if is_library(file)]
    if ldd := shutil.which("ldd"):
        listing = subprocess.run([ldd, program], capture_output=True, env=os.environ | command.environment)
        files += [Path(path) for path in re.findall(r"=> (.+) \(0x", os.fsdecode(listing.stdout))]
    distinct_files = {file.resolve() for file in files if file.exists()}
    return cache.digest(sorted(_file_digest(file) for file in distinct_files))


def _file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
