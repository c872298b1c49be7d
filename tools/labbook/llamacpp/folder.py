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

import filelock

from benchdata import InputError
from benchdata.formats.runs import FORMAT, RECORD, SIDES, VERSION, output_files, read_record
from benchdata.table import Record
from benchdata.text.privacy import for_posting, without_secrets_of
from labbook.llamacpp.commands import Command
from labbook.llamacpp.fingerprints import (
    file_digest,
    fingerprint,
    libraries_digest,
    named_files,
    watched_files,
)
from labbook.llamacpp.model import read_stand_in_name
from labbook.llamacpp.plan import Plan, check_run_folder
from labbook.llamacpp.processes import find_program
from labbook.llamacpp.resuming import check_same_run
from labbook.llamacpp.stopping import LOOKS
from labbook.machine import processor

LOCK_FILE = ".lock"
UNFINISHED_FILE = ".unfinished"
FAILED_LOG = "failed.log"
TUNING_VARIABLE = re.compile(r"GGML_|LLAMA_ARG_|OMP_NUM_THREADS|\w+_VISIBLE_DEVICES")


class RunFolder:
    """A run's folder, and the record that its run.json holds. docs/measurements.md has the format."""

    def __init__(self, path: Path, record: Record, plan: Plan) -> None:
        self.path = path
        self.record = record
        self.typed = " ".join(plan.typed.values())  # with its secrets, which no file may hold

    def side_folders(self) -> list[str]:
        return [str(self.path / side) for side in SIDES]

    def remaining(self) -> list[tuple[str, int]]:
        """Return the side and number of each launch that is still to do, in order."""
        planned = [(side, number) for number, pair in enumerate(self.record["order"], 1) for side in pair]
        return planned[len(self.record["launches"]) :]

    def add(self, launch: Record, stdout: bytes, stderr: bytes) -> None:
        """Store a launch. Its output goes first, since it counts from the moment that the record lists it."""
        stdout_file, stderr_file = output_files(self.path, launch)
        self.write_output(stdout_file, stdout)
        self.write_output(stderr_file, stderr)
        self.record["launches"].append(launch)
        self.save_record()

    def add_failure(self, side: str, message: str) -> None:
        """Remember a failed launch, so that the result still reports it once the run has been resumed."""
        self.record.setdefault("failures", []).append({"side": side, "message": message})
        self.save_record()

    def extend(self, pairs: int) -> None:
        """Plan more launches, up to so many pairs in all."""
        self.record["order"] += _draw_order(pairs - len(self.record["order"]))
        self.save_record()

    def save_record(self) -> None:
        self._write(self.path / RECORD, json.dumps(_for_posting(self.record), indent=1).encode())

    def write_output(self, file: Path, data: bytes) -> None:
        """Write what a program printed, without the secrets of the commands."""
        self._write(file, without_secrets_of(self.typed, data))

    def _write(self, file: Path, data: bytes) -> None:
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
        folder = RunFolder(path, _record_to_continue(path, plan), plan)
        if folder.remaining():
            folder.save_record()
        yield folder
    finally:
        lock.release()


def _record_to_continue(path: Path, plan: Plan) -> Record:
    """Return the folder's record if it is of this run. Another run's is replaced only if it has no launch."""
    stored, new = read_record(path), _for_posting(_new_record(plan))
    if stored is None:
        return new
    try:
        check_same_run(path, _for_posting(stored), new)
    except InputError:
        if stored["launches"]:
            raise
        return new
    return stored


def _for_posting(record: Record) -> Record:
    """Mask the secrets and the home folder in all of a record's texts."""
    long_lists = ("order", "launches")  # they hold no text of the user's
    return {name: value if name in long_lists else _masked(value) for name, value in record.items()}


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return for_posting(value) if isinstance(value, str) else value


def _draw_order(pairs: int) -> list[list[str]]:
    """Draw which side goes first in a pair, and reverse that in the next, so that they lead in turn."""
    order: list[list[str]] = []
    for _ in range(0, pairs, 2):
        first = random.SystemRandom().sample(SIDES, 2)
        order += [first, first[::-1]]
    return order[:pairs]


def _new_record(plan: Plan) -> Record:
    commands = {side: plan.command(side) for side in SIDES}
    programs = {side: Path(find_program(command)) for side, command in commands.items()}
    return {
        "format": FORMAT,
        "version": VERSION,
        "labbook": version("llama-labbook"),
        "commands": dict(plan.typed),
        "builds": {side: build.to_record() for side, build in plan.builds.items()},
        "programs": {side: file_digest(programs[side]) for side in SIDES},
        "libraries": {side: libraries_digest(programs[side], commands[side]) for side in SIDES},
        "files": {side: _fingerprints(commands[side]) for side in SIDES},
        "environment": _exported_variables(),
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
        "notes": list(plan.notes),
        "looks": [] if plan.launches else LOOKS,
        "seconds": 0,
        "order": _draw_order(plan.launches or LOOKS[0]),
        "launches": [],
    }


def _exported_variables() -> list[str]:
    """List the variables from the user's shell that can change llama.cpp's speed."""
    return [f"{name}={value}" for name, value in sorted(os.environ.items()) if TUNING_VARIABLE.match(name)]


def _fingerprints(command: Command) -> dict[str, str]:
    return {name: fingerprint(file) for name, file in watched_files(command).items()}


def _stand_ins_in(commands: list[Command]) -> dict[str, str]:
    """Find our own models among the commands' arguments, and return the name of each by its path."""
    names = {path: read_stand_in_name(path) for command in commands for path in named_files(command)}
    return {path: name for path, name in names.items() if name}
