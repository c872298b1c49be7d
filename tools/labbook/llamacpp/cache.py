"""The folder that keeps builds, sources and stand-in models from one run to the next.

Each entry is a folder with a note that says what it is. Nothing without such a note is ever removed.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs

from benchdata.table import Record

NOTE = "labbook-cache.txt"


def root() -> Path:
    return (
        Path(os.environ.get("LABBOOK_CACHE") or platformdirs.user_cache_dir("labbook")).expanduser().resolve()
    )


def digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:12]


def place(kind: str, key: object) -> Path:
    return root() / f"{kind}-{digest(key)}"


def kept(folder: Path, about: str, make: Callable[[Path], object]) -> Path:
    """An entry that never changes. `make` fills it under another name, so it exists whole or not at all."""
    if not folder.exists():
        with locked(folder):
            if not folder.exists():
                part = folder.with_suffix(".part")
                shutil.rmtree(part, ignore_errors=True)
                make(noted(part, about))
                part.rename(folder)
    return folder


def noted(folder: Path, about: str) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / NOTE).write_text(about, encoding="utf-8")
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    root().mkdir(parents=True, exist_ok=True)
    lock = _lock(folder)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        print(f"Waiting for another labbook, which is using {folder}.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def entries() -> list[Record]:
    """The `folder`, `about` and size in `bytes` of each, the oldest first."""
    return [
        {
            "folder": note.parent,
            "about": note.read_text(encoding="utf-8"),
            "bytes": sum(file.lstat().st_size for file in note.parent.rglob("*") if file.is_file()),
        }
        for note in sorted(root().glob(f"*/{NOTE}"), key=os.path.getmtime)
    ]


def remove(folder: Path, release: Callable[[Path], object]) -> bool:
    """Returns False for an entry that is being made or built in. `release` is called on it first."""
    with suppress(filelock.Timeout), _lock(folder).acquire(blocking=False):
        release(folder)
        shutil.rmtree(folder.rename(folder.with_suffix(".part")))
        return True
    return False


def _lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.with_suffix(".lock"))
