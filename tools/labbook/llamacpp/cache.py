"""The folder that keeps builds, sources and stand-in models from one run to the next.

Each entry is a folder with a marker file that says what it is. Nothing without a marker is ever removed.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs

from labbook.messages import say

MARKER_FILE = "labbook-cache.txt"


@dataclass(frozen=True)
class Entry:
    folder: Path
    about: str
    bytes: int


def root() -> Path:
    """Return the cache's folder: `LABBOOK_CACHE`, or ours in the user's cache."""
    folder = os.environ.get("LABBOOK_CACHE") or platformdirs.user_cache_dir("labbook")
    return Path(folder).expanduser().resolve()


def digest(key: object) -> str:
    """Return a short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:12]


def entry_path(kind: str, key: object) -> Path:
    """Return the folder of the entry with this kind and key, whether or not it exists."""
    return root() / f"{kind}-{digest(key)}"


def get_or_create(folder: Path, about: str, fill: Callable[[Path], object]) -> Path:
    """Return an entry that never changes. If it is missing, call `fill` with a folder to write it in.

    That folder has another name until `fill` returns, so an entry exists whole or not at all.
    """
    if folder.exists():
        return folder
    with locked(folder):
        if not folder.exists():  # another process may have made it while we waited
            unfinished = folder.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            mark_entry(unfinished, about)
            fill(unfinished)
            unfinished.rename(folder)
    return folder


def mark_entry(folder: Path, about: str) -> None:
    """Create a folder if need be, and mark it as an entry that `labbook cache` lists and may remove."""
    folder.mkdir(exist_ok=True)
    (folder / MARKER_FILE).write_text(about, encoding="utf-8")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold an entry's lock, after waiting for any other process that has it."""
    root().mkdir(parents=True, exist_ok=True)
    lock = _lock_for(folder)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"Waiting for another labbook, which is using {folder}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def list_entries() -> list[Entry]:
    """Return all entries, the oldest first."""
    entries = []
    for marker in sorted(root().glob(f"*/{MARKER_FILE}"), key=os.path.getmtime):
        size = sum(file.lstat().st_size for file in marker.parent.rglob("*") if file.is_file())
        entries.append(Entry(marker.parent, marker.read_text(encoding="utf-8"), size))
    return entries


def remove(folder: Path, prepare: Callable[[Path], object]) -> bool:
    """Call `prepare` on an entry and remove it. Return False, and do neither, if it is in use."""
    try:
        with _lock_for(folder).acquire(blocking=False):
            prepare(folder)
            # Renamed first, so that an interruption cannot leave half an entry under its real name.
            shutil.rmtree(folder.rename(folder.with_suffix(".part")))
    except filelock.Timeout:
        return False
    return True


def _lock_for(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.with_suffix(".lock"))
