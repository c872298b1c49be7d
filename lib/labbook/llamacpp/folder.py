"""Write a run's folder so that no interruption can lose a finished launch, or pass off half of one."""

import hashlib
import json
import os
import platform
import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import filelock

from labbook.errors import InputError
from labbook.llamacpp.children import find_program
from labbook.llamacpp.commands import parse_command
from labbook.measurements import Record
from labbook.readers.runs import FORMAT, RECORD, SIDES, VERSION, output_files, read_record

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


@contextmanager
def open_run(path: Path, commands: dict[str, str], launches: int) -> Iterator[RunFolder]:
    """Start a run in an empty folder, or resume the same run. No other run can enter meanwhile."""
    if path.is_file():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    if read_record(path) is None and any(file.name[0] != "." for file in path.iterdir()):
        raise InputError(f"{path} holds other files. Give --out a new or empty folder.")
    lock = filelock.FileLock(path / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another labbook run is using {path}.") from None
    try:
        record = read_record(path)
        if record and record["launches"]:
            _check_same(path, record, commands, launches)
        else:
            record = _new_record(commands, launches)
        folder = RunFolder(path, record)
        if folder.remaining():
            folder.save()
        yield folder
    finally:
        lock.release()


def _check_same(path: Path, record: Record, commands: dict[str, str], launches: int) -> None:
    for side in SIDES:
        if parse_command(record["commands"][side]) != parse_command(commands[side]):
            raise InputError(
                f"{path} holds a run with another --{side}: {record['commands'][side]}\n"
                "Give --out a new folder."
            )
        words = parse_command(commands[side]).words
        places = [{Path(folder, word).resolve() for folder in (record["directory"], ".")} for word in words]
        if any(len(both) > 1 and any(map(os.path.isfile, both)) for both in places):
            raise InputError(f"The run in {path} has relative paths. Resume it from {record['directory']}.")
        if _digest(commands[side]) != record["programs"][side]:
            raise InputError(
                f"{words[0]} has changed since the run in {path} began. Give --out a new folder."
            )
    if len(record["order"]) != launches:
        raise InputError(
            f"{path} holds a run of {len(record['order'])} launches a side. That number is fixed beforehand, "
            "since going on until the result pleases gives false alarms. Give --out a new folder."
        )


def _digest(command: str) -> str:
    """Of the program's own file. A change to its shared libraries alone goes unnoticed."""
    with Path(find_program(parse_command(command))).open("rb") as program:
        return hashlib.file_digest(program, "sha256").hexdigest()


def _new_record(commands: dict[str, str], launches: int) -> Record:
    return {
        "format": FORMAT,
        "version": VERSION,
        "labbook": version("llama-labbook"),
        "commands": commands,
        "programs": {side: _digest(command) for side, command in commands.items()},
        "directory": str(Path.cwd()),
        "machine": {"name": platform.node(), "system": platform.platform(), "cores": os.cpu_count()},
        "order": [random.SystemRandom().sample(SIDES, 2) for _ in range(launches)],
        "launches": [],
    }
