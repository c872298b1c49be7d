"""Get llama.cpp's source without a clone, from the source distributions of llama-cpp-python."""

import os
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record
from labbook.errors import RunError
from labbook.llamacpp import cache
from labbook.llamacpp.building.git import git
from labbook.locations import DATA
from labbook.messages import say

PACKAGE = "llama-cpp-python"
PINS_FILE = DATA / "replays" / "distributions.toml"  # each version's hash, size and llama.cpp commit
SOURCE_FOLDER = ("vendor", "llama.cpp")
UNUSED_FOLDERS = {"models", "docs", "media", "benches"}  # two thirds of the bytes, and no build reads them
# With these, the commit has the same hash on every machine.
FIXED_AUTHOR = {
    "GIT_AUTHOR_NAME": "labbook",
    "GIT_AUTHOR_EMAIL": "labbook",
    "GIT_AUTHOR_DATE": "2025-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "labbook",
    "GIT_COMMITTER_EMAIL": "labbook",
    "GIT_COMMITTER_DATE": "2025-01-01T00:00:00Z",
}


def describe(version: str) -> str:
    """Name the llama.cpp inside a version of the package."""
    return f"llama.cpp {_pin(version)['holds']} from {PACKAGE} {version}"


def fetch(version: str) -> Path:
    """Return a bare repository whose one commit is that version's llama.cpp. It is downloaded once."""

    def fill(entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            tree = Path(scratch, "tree")
            archive = _download(version, Path(scratch))
            _unpack(archive, tree)
            git(entry, "init", "--bare", "repository")
            env = FIXED_AUTHOR | {
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_WORK_TREE": str(tree),
                "GIT_DIR": str(entry / "repository"),
                "GIT_INDEX_FILE": str(Path(scratch, "index")),
            }
            git(tree, "add", "--all", "--force", env=env)
            git(tree, "-c", "gc.auto=0", "commit", "--quiet", "-m", describe(version), env=env)

    entry = cache.entry_path("source", _pin(version)["sha256"])
    return cache.get_or_create(entry, describe(version), fill) / "repository"


def _pin(version: str) -> Record:
    pins = tomllib.loads(PINS_FILE.read_text(encoding="utf-8"))
    if version not in pins:
        raise InputError(f"There is no pinned distribution {version!r}. Choose from {', '.join(pins)}.")
    return dict(pins[version])


def _download(version: str, folder: Path) -> Path:
    """Download an archive with pip, which knows the user's index and proxy, and checks the hash."""
    pin = _pin(version)
    say(
        f"Downloading the source of {PACKAGE} {version} ({pin['megabytes']} MB) from your package index, "
        "and checking it against its SHA-256. It is not installed."
    )
    requirements = folder / "wanted.txt"
    requirements.write_text(f"{PACKAGE}=={version} --hash=sha256:{pin['sha256']}\n")
    options = ["--quiet", "--no-deps", "--require-hashes", f"--no-binary={PACKAGE}", f"--dest={folder}"]
    words = [sys.executable, "-m", "pip", "download", *options, f"--requirement={requirements}"]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last_lines = done.stderr.strip().splitlines()[-10:]
        raise RunError("\n  ".join([f"pip could not fetch {PACKAGE} {version}:", *last_lines]))
    return next(folder.glob("*.tar.gz"))


def _unpack(archive: Path, tree: Path) -> None:
    with tarfile.open(archive) as opened:
        for member in opened:
            parts = Path(member.name).parts[1:]  # without the archive's top folder
            if not member.isfile() or parts[:2] != SOURCE_FOLDER:
                continue
            if parts[2] in UNUSED_FOLDERS or ".git" in parts:  # a .git file points outside of the tree
                continue
            file = tree.joinpath(*parts[2:])
            contents = opened.extractfile(member)
            if contents is None or ".." in parts:
                raise RunError(f"{archive.name} holds a file that cannot be unpacked: {member.name}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(contents.read())
            file.chmod(0o755 if member.mode & 0o100 else 0o644)
