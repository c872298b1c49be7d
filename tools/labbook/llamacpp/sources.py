"""Turn a git ref, the working tree or a patch into a tree of files. The user's checkout is only read."""

import difflib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError

WORKING_TREE = "."  # in place of a ref
MAX_NEW_FILE_BYTES = 5 * 10**6  # a larger untracked file is a model or a result, and no source
NOTES_AND_RESULTS = re.compile(
    r"((?<!CMakeLists)\.txt|\.(md|log|lock|csv|jsonl?|html|ipynb|png|svg|pdf|patch|diff|gguf))$"
)
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LFS_SKIP_SMUDGE": "1"}
# In a git hook these name the user's own index and checkout.
HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}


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


def git(
    folder: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    on_failure: str = "",
    env: Mapping[str, str] | None = None,
) -> str:
    """Run git, and return what it prints. It runs none of the repository's hooks, and fetches nothing.

    Args:
        folder: Where to run it.
        arguments: The subcommand and its arguments.
        stdin: Its input.
        on_failure: The first line of the `InputError` that is raised if git fails.
        env: More environment variables.
    """
    if not shutil.which("git"):
        raise InputError("git was not found. Install it, and put it on PATH.")
    inherited = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    environment = inherited | OFFLINE | dict(env or {})
    words = ["git", "-C", folder, "-c", f"core.hooksPath={os.devnull}", *arguments]
    done = subprocess.run(words, input=stdin, capture_output=True, env=environment)
    if done.returncode:
        last_lines = done.stderr.decode(errors="replace").strip().splitlines()[-10:]
        raise InputError("\n  ".join([on_failure or f"git {arguments[0]} failed in {folder}.", *last_lines]))
    return os.fsdecode(done.stdout)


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
    with tempfile.TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}  # the user's stays as it is
        git(repo, "read-tree", commit, env=own_index)
        if ref == WORKING_TREE:
            _add_uncommitted_changes(repo, own_index, results)
            changed = _list_files(repo, "diff", "--cached", "--name-only", env=own_index)
            if len(changed) >= 5:
                changed = [*changed[:3], f"{len(changed) - 3} more"]
            if changed:
                description += f", with uncommitted changes to {', '.join(changed)}"
        if patch:
            refusal = f"{patch.name} does not apply to {ref}."
            git(repo, "apply", "--cached", stdin=patch.text, on_failure=refusal, env=own_index)
            description += f", with {patch.name}"
        tree = git(repo, "write-tree", env=own_index).strip()
    return Source(repo, commit, tree, description)


def read_file(repo: Path, commit: str, file: str) -> str:
    """Return the text that a file has in a commit."""
    return git(repo, "cat-file", "blob", f"{commit}:{file}")


def diff_against(repo: Path, commit: str, new_texts: Mapping[str, str]) -> bytes:
    """Return the text of a patch that gives these files of a commit their new texts."""
    lines: list[str] = []
    for file, new_text in new_texts.items():
        old_lines = read_file(repo, commit, file).splitlines(keepends=True)
        new_lines = new_text.splitlines(keepends=True)
        lines += difflib.unified_diff(old_lines, new_lines, f"a/{file}", f"b/{file}")
    return os.fsencode("".join(lines))


def check_out(source: Source, worktree: Path) -> None:
    """Make our worktree hold the source. Unchanged files keep their times, and are not rebuilt."""
    if not _is_usable_worktree(worktree):
        shutil.rmtree(worktree, ignore_errors=True)
        options = ["--force", "--force", "--detach", "--no-checkout"]
        git(source.repo, "worktree", "add", *options, worktree, source.commit)
    git(worktree, "update-ref", "--no-deref", "HEAD", source.commit)
    git(worktree, "read-tree", "--reset", "-u", "--no-sparse-checkout", source.tree)
    git(worktree, "clean", "--force", "-d")


def remove_worktree(worktree: Path) -> None:
    """Remove a worktree, and its entry in its repository."""
    if _is_usable_worktree(worktree):
        git(worktree, "worktree", "remove", "--force", "--force", worktree)


def _is_usable_worktree(worktree: Path) -> bool:
    """A worktree is of no use once its repository was replaced, or git was killed in it."""
    link = worktree / ".git"
    if not link.is_file():
        return False
    git_dir = worktree / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    return (git_dir / "HEAD").exists() and not any(git_dir.glob("*.lock"))


def _describe_commit(repo: Path, ref: str, commit: str) -> str:
    title = git(repo, "show", "--no-patch", "--no-show-signature", "--format=%s", commit, "--").strip()
    if ref in (WORKING_TREE, "HEAD") or commit.startswith(ref.lower()):
        return f"{commit[:9]} ({title})"
    return f"{ref} at {commit[:9]} ({title})"


def _add_uncommitted_changes(repo: Path, own_index: Mapping[str, str], results: Sequence[Path]) -> None:
    """Add to our index all tracked files as they are now, and the new ones that may be source."""
    new = [
        name
        for name in _list_files(repo, "ls-files", "--others", "--exclude-standard")
        if not name.endswith("/")  # another repository
        and not NOTES_AND_RESULTS.search(name)
        and (repo / name).lstat().st_size <= MAX_NEW_FILE_BYTES
        and not any((repo / name).is_relative_to(result.resolve()) for result in results)
    ]
    touched = _list_files(repo, "diff-index", "--name-only", "--ignore-submodules", "HEAD", "--")
    names = os.fsencode("".join(f"{name}\0" for name in [*touched, *new]))
    git(repo, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names, env=own_index)


def _list_files(repo: Path, command: str, *options: str, env: Mapping[str, str] | None = None) -> list[str]:
    """Return the file names that a git command prints."""
    return git(repo, command, "-z", *options, env=env).split("\0")[:-1]
