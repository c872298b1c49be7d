"""From a git ref, the working tree or a patch to a tree of files. The user's checkout is only read."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchdata import InputError

WORKING_TREE = "."
LARGEST_NEW_FILE = 5 * 10**6  # bytes; a larger untracked file is a model or a result, and no source
NOTES_AND_RESULTS = re.compile(
    r"((?<!CMakeLists)\.txt|\.(md|log|lock|csv|jsonl?|html|ipynb|png|svg|pdf|patch|diff|gguf))$"
)
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LFS_SKIP_SMUDGE": "1"}
# In a git hook these name the user's own index and checkout.
REDIRECTIONS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes


@dataclass(frozen=True)
class Source:
    """The files of `tree`, which are those of `commit` unless there are changes."""

    repo: Path
    commit: str
    tree: str
    description: str


def environment(**more: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in REDIRECTIONS} | OFFLINE | more


def git(folder: Path, *arguments: str | Path, given: bytes = b"", fault: str = "", **variables: str) -> str:
    """What git prints. It runs none of the repository's hooks, and fetches nothing."""
    if not shutil.which("git"):
        raise InputError("git was not found. Install it, and put it on PATH.")
    words = ["git", "-C", folder, "-c", f"core.hooksPath={os.devnull}", *arguments]
    done = subprocess.run(words, input=given, capture_output=True, env=environment(**variables))
    if done.returncode:
        ending = done.stderr.decode(errors="replace").strip().splitlines()[-10:]
        raise InputError("\n  ".join([fault or f"git {arguments[0]} failed in {folder}.", *ending]))
    return os.fsdecode(done.stdout)


def repository(folder: Path) -> Path:
    """The top of the checkout that holds this folder, or the bare repository that it is."""
    folder = folder.expanduser()
    upwards = git(folder, "rev-parse", "--show-cdup", fault=f"{folder} is no git repository.")
    return (folder / upwards.strip()).resolve()


def commit_of(repo: Path, ref: str) -> str:
    unknown = f"{repo} has no commit, branch or tag {ref!r}. labbook fetches nothing: try git fetch."
    verified = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"]
    return git(repo, *verified, fault=unknown).strip()


def find_source(repo: Path, ref: str, patch: Patch | None = None, results: Sequence[Path] = ()) -> Source:
    """`results` are files and folders of ours, which do not count as changes to the working tree."""
    commit = commit_of(repo, "HEAD" if ref == WORKING_TREE else ref)
    title = git(repo, "show", "--no-patch", "--no-show-signature", "--format=%s", commit, "--").strip()
    is_named = ref not in (WORKING_TREE, "HEAD") and not commit.startswith(ref.lower())
    parts = [f"{ref} at " * is_named + f"{commit[:9]} ({title})"]
    with tempfile.TemporaryDirectory() as scratch:
        index = str(Path(scratch, "index"))  # our own, so that the user's stays as it is
        git(repo, "read-tree", commit, GIT_INDEX_FILE=index)
        if ref == WORKING_TREE:
            _add_changes(repo, index, results)
            changed = _names(repo, "diff", "--cached", "--name-only", GIT_INDEX_FILE=index)
            listed = ", ".join(changed if len(changed) < 5 else [*changed[:3], f"{len(changed) - 3} more"])
            parts += [f"uncommitted changes to {listed}"] * bool(changed)
        if patch:
            refused = f"{patch.name} does not apply to {ref}."
            git(repo, "apply", "--cached", given=patch.text, fault=refused, GIT_INDEX_FILE=index)
            parts.append(patch.name)
        tree = git(repo, "write-tree", GIT_INDEX_FILE=index).strip()
    return Source(repo, commit, tree, ", with ".join(parts))


def check_out(source: Source, worktree: Path) -> None:
    """Make our worktree hold the source. Unchanged files keep their times, and are not rebuilt."""
    if not _is_sound(worktree):
        shutil.rmtree(worktree, ignore_errors=True)
        added = ["worktree", "add", "--force", "--force", "--detach", "--no-checkout"]
        git(source.repo, *added, worktree, source.commit)
    git(worktree, "update-ref", "--no-deref", "HEAD", source.commit)
    git(worktree, "read-tree", "--reset", "-u", "--no-sparse-checkout", source.tree)
    git(worktree, "clean", "--force", "-d")


def release(worktree: Path) -> None:
    """Remove a worktree, and its entry in its repository."""
    if _is_sound(worktree):
        git(worktree, "worktree", "remove", "--force", "--force", worktree)


def _is_sound(worktree: Path) -> bool:
    """Not so if its repository was replaced, or git was killed in it."""
    link = worktree / ".git"
    entry = (
        worktree / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if link.is_file()
        else None
    )
    return entry is not None and (entry / "HEAD").exists() and not any(entry.glob("*.lock"))


def _add_changes(repo: Path, index: str, results: Sequence[Path]) -> None:
    """All tracked files as they are now, and the new ones that git does not ignore and that may be source."""
    new = [
        name
        for name in _names(repo, "ls-files", "--others", "--exclude-standard")
        if not name.endswith("/")  # another repository
        and not NOTES_AND_RESULTS.search(name)
        and (repo / name).lstat().st_size <= LARGEST_NEW_FILE
        and not any((repo / name).is_relative_to(result.resolve()) for result in results)
    ]
    touched = _names(repo, "diff-index", "--name-only", "--ignore-submodules", "HEAD", "--")
    names = os.fsencode("".join(f"{name}\0" for name in [*touched, *new]))
    update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
    git(repo, *update, given=names, GIT_INDEX_FILE=index)


def _names(repo: Path, command: str, *options: str, **variables: Any) -> list[str]:
    """The files that a git command lists."""
    return git(repo, command, "-z", *options, **variables).split("\0")[:-1]
