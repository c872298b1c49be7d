"""Decide which of the working tree's files are source, and put them into an index of our own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from labbook.llamacpp.building.git import Variables, git, list_files, try_git

LARGE_FILE_BYTES = 5 * 10**6
NOTES_AND_RESULTS = re.compile(
    r"((?<!CMakeLists)\.txt|\.(md|log|lock|csv|jsonl?|html|ipynb|png|svg|pdf|patch|diff|gguf))$"
)
CMAKE_FILES = ["*CMakeLists.txt", "*.cmake"]
CODE_FILES = [
    *("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.inc", "*.in", "*.S", "*.m", "*.mm"),
    *("*.cu", "*.cuh", "*.metal", "*.comp", "*.glsl", "*.cl", "*.wgsl"),
]


def add_uncommitted_changes(repo: Path, own_index: Variables, results: Sequence[Path]) -> None:
    """Add to our index all tracked files as they are now, and the new ones that may be source.

    A new file that is large, or looks like a note or a result, is source only if the source names it.
    """
    new = [
        name
        for name in list_files(repo, "ls-files", "--others", "--exclude-standard")
        if not name.endswith(("/", ".gguf"))  # another repository, or a model
        and not any((repo / name).is_relative_to(result.resolve()) for result in results)
    ]
    doubtful = {name for name in new if _is_doubtful(repo / name)}
    touched = list_files(repo, "diff-index", "--name-only", "--ignore-submodules", "HEAD", "--")
    to_add = {*touched, *new} - doubtful
    _add(repo, to_add, own_index)
    while to_add := _named_in_source(repo, doubtful, own_index):  # one such file may name the next
        _add(repo, to_add, own_index)
        doubtful -= to_add


def _is_doubtful(file: Path) -> bool:
    return bool(NOTES_AND_RESULTS.search(file.name)) or file.lstat().st_size > LARGE_FILE_BYTES


def _named_in_source(repo: Path, names: set[str], own_index: Variables) -> set[str]:
    """Pick the files that the code or CMake names, in full or by a pattern like `*.json` or `${x}.json`."""

    def found(words: set[str], files: list[str]) -> set[str]:
        if not words:
            return set()
        options = ["--cached", "--fixed-strings", "--only-matching", "-h", "--no-color", "--no-line-number"]
        options += ["--no-column", "-f", "-"]
        patterns = os.fsencode("\n".join(words))
        return set(try_git(repo, "grep", *options, "--", *files, stdin=patterns, env=own_index).splitlines())

    def patterns_for(name: str) -> set[str]:
        suffix = Path(name).suffix
        return {f"*{suffix}", f"}}{suffix}"} if suffix else set()

    base_names = found({Path(name).name for name in names}, CMAKE_FILES + CODE_FILES)
    patterns = found({pattern for name in names for pattern in patterns_for(name)}, CMAKE_FILES)
    return {name for name in names if Path(name).name in base_names or patterns & patterns_for(name)}


def _add(repo: Path, names: set[str], own_index: Variables) -> None:
    listing = os.fsencode("".join(f"{name}\0" for name in sorted(names)))
    git(repo, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing, env=own_index)
