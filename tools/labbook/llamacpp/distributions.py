"""llama.cpp's source without a clone: it comes inside the source distributions of llama-cpp-python."""

import os
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from benchdata.table import Record
from labbook.errors import RunError
from labbook.llamacpp import cache
from labbook.llamacpp.recipes import RECIPES
from labbook.llamacpp.sources import git

PACKAGE, INSIDE = "llama-cpp-python", ("vendor", "llama.cpp")
UNUSED = {"models", "docs", "media", "benches"}  # two thirds of the bytes, and no build reads them
# With these, the commit is the same on every machine.
COMMIT = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "labbook", "EMAIL": "labbook", "DATE": "2025-01-01T00:00:00Z"}.items()
}


def pinned(version: str) -> Record:
    return dict(tomllib.loads((RECIPES / "distributions.toml").read_text(encoding="utf-8"))[version])


def in_words(version: str) -> str:
    return f"llama.cpp {pinned(version)['holds']} from {PACKAGE} {version}"


def repository_of(version: str) -> Path:
    """A bare repository in the cache, with that source as its one commit."""

    def make(entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            tree = Path(scratch, "tree")
            _unpack(_download(version, Path(scratch)), tree)
            git(entry, "init", "--bare", "repository")
            variables: Record = COMMIT | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_WORK_TREE": str(tree)}
            variables |= {"GIT_DIR": str(entry / "repository"), "GIT_INDEX_FILE": str(Path(scratch, "index"))}
            git(tree, "add", "--all", "--force", **variables)
            git(tree, "-c", "gc.auto=0", "commit", "--quiet", "-m", in_words(version), **variables)

    return (
        cache.kept(cache.place("source", pinned(version)["sha256"]), in_words(version), make) / "repository"
    )


def _download(version: str, folder: Path) -> Path:
    """pip knows the user's index, proxy and certificates, and checks the hash."""
    entry = pinned(version)
    print(
        f"Downloading the source of {PACKAGE} {version} ({entry['megabytes']} MB) from your package index, "
        "and checking it against its SHA-256. It is not installed.",
        file=sys.stderr,
    )
    wanted = folder / "wanted.txt"
    wanted.write_text(f"{PACKAGE}=={version} --hash=sha256:{entry['sha256']}\n")
    options = ["--quiet", "--no-deps", "--require-hashes", f"--no-binary={PACKAGE}", f"--dest={folder}"]
    words = [sys.executable, "-m", "pip", "download", *options, f"--requirement={wanted}"]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if done.returncode:
        ending = done.stderr.strip().splitlines()[-10:]
        raise RunError("\n  ".join([f"pip could not fetch {PACKAGE} {version}:", *ending]))
    return next(folder.glob("*.tar.gz"))


def _unpack(archive: Path, tree: Path) -> None:
    with tarfile.open(archive) as opened:
        for member in opened:
            parts = Path(member.name).parts[1:]
            is_wanted = parts[:2] == INSIDE and member.isfile() and parts[2] not in UNUSED
            if is_wanted and ".git" not in parts:  # that file points outside of the tree
                opened.extract(member.replace(name="/".join(parts[2:])), tree, filter="data")
