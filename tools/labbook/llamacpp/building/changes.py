"""Refuse two sources whose comparison would not measure the change between them."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from benchdata import InputError
from labbook.errors import NothingTimedChanged, WrongExperiment
from labbook.llamacpp.building.build_dir import Configuration
from labbook.llamacpp.building.git import git, try_git
from labbook.llamacpp.building.sources import Source, changed_files, is_unchanged_commit, merge_base

BACKEND_FOLDER = re.compile(r"(?:^|/)ggml-([a-z]+(?:/arch/\w+)?)/")
BACKEND_BY_SUFFIX = {".cu": "cuda", ".cuh": "cuda", ".metal": "metal", ".m": "metal"}  # outside such a folder
NO_CODE = re.compile(r"\.(md|rst|png|jpg|svg)$|^(docs|media|licenses|\.github|\.devops)/|^[A-Z]+$|^\.[\w-]+$")
COMPILED = (".c", ".cc", ".cpp", ".cxx", ".S", ".s", ".mm")
# Outside of a target's folder, no build reads these.
SCRIPT_OR_DATA = re.compile(r"(?<!CMakeLists)\.(py|sh|ts|js|svelte|toml|nix|lock|ya?ml|txt|gbnf|jinja)$")
INCLUDE = re.compile(r'(?m)^\w+:(.+)\0\s*#\s*include\s*["<](?:.*/)?(.+?)[">]')  # as git grep prints one
MAX_NAMED_FILES = 3


def check_ancestry(before: Source, after: Source, may_diverge: bool, is_first: bool) -> list[str]:
    """Refuse a change that lacks commits of its baseline, unless it may. Return notes for the result.

    `is_first` says whether that baseline is the run's `--before`.
    """
    lacking = [*before.parents, "--not", *after.parents]
    count = int(git(before.repo, "rev-list", "--count", *lacking, "--"))
    if not count:
        return []
    finding = f"{after.description} lacks {count} of the baseline's commits, whose gains count as its losses."
    base = merge_base(before, after)
    is_older_commit = base == after.commit and is_unchanged_commit(after)  # it has no change of its own
    if may_diverge or is_older_commit:
        return [finding]
    alternatives: dict[str, dict[str, str | None]] = {}
    if base and is_first:
        alternatives["To measure the change alone, against the merge base"] = {"--before": base[:12]}
    alternatives["To compare the two as they are"] = {"--diverged": None}
    raise WrongExperiment(finding, alternatives)


def check_options(configurations: Sequence[Configuration]) -> None:
    """Refuse a CMake option that no side knows."""
    if typos := set.intersection(*(set(configuration.unknown_options) for configuration in configurations)):
        raise InputError(f"No side uses the CMake option {', '.join(sorted(typos))}. Correct or remove it.")


def check_built(
    before: Source, after: Source, configurations: Sequence[Configuration], program: str
) -> list[str]:
    """Raise unless some changed file goes into the program. Return notes on those that were not built."""
    used = {path for known in configurations for path in known.inputs.get(program, [])}
    if not used:  # there is no such program, which the build will say
        return []
    all_inputs = {path for known in configurations for paths in known.inputs.values() for path in paths}
    built_backends = set(map(_backend_of, used))
    changed = changed_files(before, after)
    includes = _includes_in(before) + _includes_in(after)
    included = _included_names(used, includes)
    used |= {file for file in changed if PurePosixPath(file).name in included}
    relevant = [
        file for file in changed if file in used or not _is_for_something_else(file, used, all_inputs)
    ]
    if not relevant:
        raise NothingTimedChanged(f"Nothing that {program} is built from has changed, only {_list(changed)}.")

    backends = {file: name for file in relevant if (name := _backend_of(file)) and name not in built_backends}
    # A header that nothing includes may be read in another way.
    headers = {name for _, name in includes if name.endswith((".h", ".hpp"))}
    code = [file for file in relevant if file.endswith(COMPILED) or PurePosixPath(file).name in headers]
    sources = [file for file in code if file not in {*used, *backends}]
    left_out = [*sorted(set(backends.values())), *sources]
    if not left_out:
        return []
    if len(backends) + len(sources) < len(relevant):
        return [f"These parts were changed, but not built or measured: {_list(left_out)}."]
    options = {name: f"-DGGML_{name.upper()}=ON" for name in sorted(backends.values()) if "/" not in name}
    raise WrongExperiment(
        f"The change is in a part that is not built ({_list(left_out)}), so it would not be measured."
        + ("" if options else " If an option builds it, name that with --cmake."),
        {f"To build {name}": {"--cmake": option} for name, option in options.items()},
    )


def changed_only_in(
    program: str, other: str, before: Source, after: Source, configuration: Configuration
) -> list[str]:
    """List the changed source files that go into one program, and not into another."""
    own = set(configuration.inputs.get(program, [])) - set(configuration.inputs.get(other, []))
    return [file for file in changed_files(before, after) if file in own]


def _is_for_something_else(file: str, used: set[str], all_inputs: set[str]) -> bool:
    """Tell whether a file is known to be documentation, a script by itself, or a part of another program."""
    if NO_CODE.search(file) or file in all_inputs:
        return True
    folders = [f"{folder}/" for folder in PurePosixPath(file).parents]
    owner = next((folder for folder in folders if folder in all_inputs), None)  # that of the nearest target
    return owner not in used if owner else bool(SCRIPT_OR_DATA.search(file))


def _includes_in(source: Source) -> list[tuple[str, str]]:
    """List each file's path with each name that it has an `#include` of, under whatever `#ifdef`."""
    options = ["-I", "-z", "--no-color", "--no-line-number", "--no-column", "-E"]
    return INCLUDE.findall(try_git(source.repo, "grep", *options, "-e", "#[[:space:]]*include", source.tree))


def _included_names(files: set[str], includes: list[tuple[str, str]]) -> set[str]:
    """Return the names of all that these files include, directly or through others."""
    names = {name for file, name in includes if file in files}
    while more := {name for file, name in includes if file.rpartition("/")[2] in names} - names:
        names |= more
    return names


def _backend_of(path: str) -> str | None:
    """Name the back end that a file belongs to, such as `cuda`, or `cpu/arch/arm` for one processor."""
    if in_folder := BACKEND_FOLDER.search(path):
        return in_folder[1]
    return next((backend for suffix, backend in BACKEND_BY_SUFFIX.items() if path.endswith(suffix)), None)


def _list(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED_FILES} more" if len(names) > MAX_NAMED_FILES else ""
    return ", ".join(names[:MAX_NAMED_FILES]) + more
