"""Write a run's folder so that no interruption can lose a finished launch, or pass off half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from benchdata import InputError
from benchdata.formats.run_record import RECORD, VERSION, Launch, RunRecord, read_record
from benchdata.formats.runs import output_files
from benchdata.show.privacy import for_posting
from labbook.llamacpp import cache
from labbook.llamacpp.launching.plan import Plan
from labbook.llamacpp.launching.recording import as_json, new_record
from labbook.llamacpp.launching.resuming import check_same_run
from labbook.llamacpp.launching.rounds import draw_rounds

RUNS = Path("runs")  # the default place of run folders
LOCK_FILE = ".lock"
UNFINISHED_FILE = ".unfinished"
FAILED_LOG = "failed.log"


@dataclass
class RunFolder:
    """A run's folder, and the record that its run.json holds. docs/reference/saved.md has the format."""

    path: Path
    record: RunRecord

    def side_folders(self) -> list[str]:
        return [str(self.path / name) for name in self.record.names]

    def add(self, launch: Launch, stdout: bytes, stderr: bytes) -> None:
        """Store a launch. Its output goes first, since it counts from the moment that the record lists it."""
        stdout_file, stderr_file = output_files(self.path, launch)
        self.write(stdout_file, stdout)
        self.write(stderr_file, stderr)
        self.record.launches.append(launch)
        self.save_record()

    def extend(self, rounds: int) -> None:
        """Plan more launches, up to so many rounds in all."""
        drawn = draw_rounds(self.record.names, rounds, self.record.seed)
        self.record.order += drawn[len(self.record.order) :]
        self.save_record()

    def save_record(self) -> None:
        self.write(self.path / RECORD, as_json(self.record))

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
        yield RunFolder(path, _record_to_continue(path, plan))
    finally:
        lock.release()


def check_run_folder(path: Path) -> None:
    """Refuse a path unless it is new, an empty folder, or the folder of a run."""
    if path.is_file():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    if not path.exists() or read_record(path) is not None:
        return
    if any(not file.name.startswith(".") for file in path.iterdir()):
        raise InputError(f"{path} holds other files. Give --out a new or empty folder.")


def default_run_folder(plan: Plan) -> Path:
    """Name a folder after a plan with builds, so that the same command finds the same run."""
    builds = [side.build for side in plan.sides if side.build]
    commits = f"{builds[0].source.commit[:7]}-{builds[-1].source.commit[:7]}"
    key = {
        "commands": [for_posting(side.typed) for side in plan.sides],
        "builds": [[built.source.commit, built.source.tree, built.toolchain.key] for built in builds],
        "launches": [plan.method.launches, plan.method.warm_up, plan.method.cool_down],
        "load": plan.load.to_record().model_dump() if plan.load else None,
        "ladder": plan.method.ladder,
    }
    return _finished_in_version_1(plan, commits) or RUNS / f"{commits}-{cache.digest(key)[:6]}"


def _finished_in_version_1(plan: Plan, commits: str) -> Path | None:
    """Find the folder in which an earlier release stored this very run, under another key."""
    for folder in sorted(RUNS.glob(f"{commits}-*")):
        with suppress(InputError):
            stored = read_record(folder)
            if stored and stored.version < VERSION and bool(stored.looks) == (plan.method.launches is None):
                check_same_run(folder, stored, new_record(plan, stored.seed))
                return folder
    return None


def _record_to_continue(path: Path, plan: Plan) -> RunRecord:
    """Return the folder's record if it is of this run. Another run's is replaced only if it has no launch."""
    stored = read_record(path)
    new = new_record(plan, stored.seed if stored and stored.seed else secrets.token_hex(8))
    if stored is None:
        return new
    try:
        check_same_run(path, stored, new)
    except InputError:
        if stored.launches:
            raise
        return new
    return stored
