"""Run git so that it runs none of a repository's hooks, and fetches nothing."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchdata import InputError

OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LFS_SKIP_SMUDGE": "1"}
# In a git hook these name the user's own index and checkout.
HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}
Variables = Mapping[str, str]


def git(
    folder: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    on_failure: str = "",
    env: Variables | None = None,
) -> str:
    """Run git, and return what it prints.

    Args:
        folder: Where to run it.
        arguments: The subcommand and its arguments.
        stdin: Its input.
        on_failure: The first line of the `InputError` that is raised if git fails.
        env: More environment variables.
    """
    done = _run(folder, arguments, stdin, env)
    if done.returncode:
        last_lines = done.stderr.decode(errors="replace").strip().splitlines()[-10:]
        raise InputError("\n  ".join([on_failure or f"git {arguments[0]} failed in {folder}.", *last_lines]))
    return os.fsdecode(done.stdout)


def try_git(folder: Path, *arguments: str, stdin: bytes = b"", env: Variables | None = None) -> str:
    """Run a search, such as `grep` or `merge-base`, that fails if it finds nothing. Return what it prints."""
    return os.fsdecode(_run(folder, arguments, stdin, env).stdout)


def list_files(repo: Path, command: str, *options: str, env: Variables | None = None) -> list[str]:
    """Return the file names that a git command prints."""
    return git(repo, command, "-z", *options, env=env).split("\0")[:-1]


def _run(
    folder: Path, arguments: tuple[str | Path, ...], stdin: bytes, env: Variables | None
) -> subprocess.CompletedProcess[bytes]:
    if not shutil.which("git"):
        raise InputError("git was not found. Install it, and put it on PATH.")
    inherited = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    # With safe.bareRepository, git uses a bare repository only if it is named.
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    named = {"GIT_DIR": str(folder.resolve())} if is_bare else {}
    words = ["git", "-C", folder, "-c", f"core.hooksPath={os.devnull}", *arguments]
    return subprocess.run(
        words, input=stdin, capture_output=True, env=inherited | OFFLINE | named | dict(env or {})
    )
