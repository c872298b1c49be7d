"""Turn a git ref, the working tree or a patch into a tree of files. The user's checkout is only read."""

import difflib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError
from labbook.llamacpp.building.git import Variables, git, list_files, try_git
from labbook.llamacpp.building.working_tree import add_uncommitted_changes

WORKING_TREE = "."  # in place of a ref


@dataclass(frozen=True)
class Patch:
    name: str  # for messages, and for the description of a source
    text: bytes


@dataclass(frozen=True)
class Source:
    """The files of the git tree `tree`. They are those of `commit`, plus any patch or uncommitted change."""

    repo: Path
    commit: str
    tree: str
    description: str
    merging: tuple[str, ...] = ()  # the commits of an uncommitted merge, whose changes the tree has too

    @property
    def parents(self) -> list[str]:
        return [self.commit, *self.merging]


def find_repository(folder: Path) -> Path:
    """Return the top of the checkout that holds this folder, or the folder if it is a bare repository."""
    folder = folder.expanduser()
    upwards = git(folder, "rev-parse", "--show-cdup", on_failure=f"{folder} is no git repository.")
    return (folder / upwards.strip()).resolve()


def find_commit(repo: Path, ref: str) -> str:
    """Return the hash of the commit that a ref names. That of the working tree is HEAD."""
    if ref == WORKING_TREE:
        ref = "HEAD"
    unknown = f"{repo} has no commit, branch or tag {ref!r}. labbook fetches nothing: try git fetch."
    arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"]
    return git(repo, *arguments, on_failure=unknown).strip()


def find_source(repo: Path, ref: str, patch: Patch | None = None, results: Sequence[Path] = ()) -> Source:
    """Return the source that a ref names, without checking it out.

    Args:
        repo: The top of the repository.
        ref: A commit, branch or tag, or `WORKING_TREE`.
        patch: A change to apply on top.
        results: Files and folders that we write, and that do not count as changes to the working tree.
    """
    commit = find_commit(repo, ref)
    description = _describe_commit(repo, ref, commit)
    _check_has_files(repo, ref, commit)
    with tempfile.TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}  # the user's stays as it is
        git(repo, "read-tree", commit, env=own_index)
        if ref == WORKING_TREE:
            add_uncommitted_changes(repo, own_index, results)
            changed = list_files(repo, "diff", "--cached", "--name-only", env=own_index)
            if len(changed) >= 5:
                changed = [*changed[:3], f"{len(changed) - 3} more"]
            if changed:
                description += f", with uncommitted changes to {', '.join(changed)}"
        if patch:
            refusal = f"{patch.name} does not apply to {ref}."
            _apply(repo, patch.text, refusal, own_index)
            description += f", with {patch.name}"
        tree = git(repo, "write-tree", env=own_index).strip()
    merging = _commits_being_merged(repo) if ref == WORKING_TREE else ()
    return Source(repo, commit, tree, description, merging)


def _apply(repo: Path, patch: bytes, refusal: str, own_index: Variables) -> None:
    """Apply a patch, also one that lost its last line break, or got those of Windows, when it was saved."""
    if re.search(rb"(?m)^\+\+\+ .*\r$", patch):  # git ends no header so
        patch = patch.replace(b"\r\n", b"\n")
    whole = patch if patch.endswith(b"\n") else patch + b"\n"
    git(repo, "apply", "--cached", stdin=whole, on_failure=refusal, env=own_index)


def _commits_being_merged(repo: Path) -> tuple[str, ...]:
    file = repo / git(repo, "rev-parse", "--git-path", "MERGE_HEAD").strip()
    return tuple(file.read_text(encoding="utf-8").split()) if file.is_file() else ()


def merge_base(before: Source, after: Source) -> str:
    """Return the last commit that two sources share. It is empty if the repository knows of none."""
    return try_git(before.repo, "merge-base", before.commit, *after.parents).strip()


def changed_files(before: Source, after: Source) -> list[str]:
    return list_files(before.repo, "diff-tree", "-r", "--name-only", before.tree, after.tree)


def only_adds_files(before: Source, after: Source) -> bool:
    """Tell whether two sources are one commit, and the second has only gained files."""
    options = ["-r", "--name-only", "--diff-filter=a", before.tree, after.tree]
    return before.commit == after.commit and not list_files(before.repo, "diff-tree", *options)


def is_unchanged_commit(source: Source) -> bool:
    """Tell whether a source is its commit, with no patch and no uncommitted change."""
    return git(source.repo, "rev-parse", f"{source.commit}^{{tree}}").strip() == source.tree


def read_file(repo: Path, commit: str, file: str) -> str:
    """Return the text that a file has in a commit."""
    return git(repo, "cat-file", "blob", f"{commit}:{file}", on_failure=f"{commit[:9]} has no file {file}.")


def diff_against(repo: Path, commit: str, new_texts: Mapping[str, str]) -> bytes:
    """Return the text of a patch that gives these files of a commit their new texts. They may be new."""
    lines: list[str] = []
    for file, new_text in new_texts.items():
        if list_files(repo, "ls-tree", "--name-only", commit, "--", file):
            old_name, old_text = f"a/{file}", read_file(repo, commit, file)
        else:
            old_name, old_text = "/dev/null", ""
        old_lines, new_lines = old_text.splitlines(keepends=True), new_text.splitlines(keepends=True)
        for line in difflib.unified_diff(old_lines, new_lines, old_name, f"b/{file}"):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return os.fsencode("".join(lines))


def check_out(source: Source, worktree: Path) -> None:
    """Make our worktree hold the source. Unchanged files keep their times, and are not rebuilt."""
    if not _is_usable_worktree(worktree):
        shutil.rmtree(worktree, ignore_errors=True)
        options = ["--force", "--force", "--detach", "--no-checkout"]
        git(source.repo, "worktree", "add", *options, worktree, source.commit)
    _make_link_relative(worktree)
    git(worktree, "update-ref", "--no-deref", "HEAD", source.commit)
    git(worktree, "read-tree", "--reset", "-u", "--no-sparse-checkout", source.tree)
    git(worktree, "clean", "--force", "-d")


def remove_worktree(worktree: Path) -> None:
    """Remove a worktree, and its entry in its repository."""
    if _is_usable_worktree(worktree):
        git(worktree, "worktree", "remove", "--force", "--force", worktree)


def _is_usable_worktree(worktree: Path) -> bool:
    """A worktree is of no use once its repository was replaced, or git was killed in it."""
    if not (worktree / ".git").is_file():
        return False
    git_dir = _git_dir_of(worktree)
    return (git_dir / "HEAD").exists() and not any(git_dir.glob("*.lock"))


def _git_dir_of(worktree: Path) -> Path:
    link = (worktree / ".git").read_text(encoding="utf-8")
    return (worktree / link.removeprefix("gitdir:").strip()).resolve()


def _make_link_relative(worktree: Path) -> None:
    """Until November 2023, llama.cpp's CMake took a worktree's link to its repository for a relative path."""
    if os.name == "posix":  # on Windows, the two may be on different drives
        relative = os.path.relpath(_git_dir_of(worktree), worktree.resolve())
        (worktree / ".git").write_text(f"gitdir: {relative}\n", encoding="utf-8")


def _check_has_files(repo: Path, ref: str, commit: str) -> None:
    """Refuse a commit whose files a partial clone has not downloaded. git gets them when it needs them."""
    objects = git(repo, "rev-list", "--objects", "--missing=print", "--no-walk", commit, "--")
    if re.search(r"(?m)^\?", objects):
        fetch = shlex.join(
            ["git", "-C", str(repo), "archive", "--output", os.devnull, "--format=tar", commit]
        )
        raise InputError(
            f"{repo} is a partial clone that lacks files of {ref}, and labbook fetches nothing. "
            f"This gets them:\n  {fetch}"
        )


def _describe_commit(repo: Path, ref: str, commit: str) -> str:
    title = git(repo, "show", "--no-patch", "--no-show-signature", "--format=%s", commit, "--").strip()
    if ref in (WORKING_TREE, "HEAD") or commit.startswith(ref.lower()):
        return f"{commit[:9]} ({title})"
    return f"{ref} at {commit[:9]} ({title})"
