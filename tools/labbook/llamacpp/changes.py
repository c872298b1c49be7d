"""Refuse two sources whose comparison would not measure the change between them."""

import re
from collections.abc import Mapping

from benchdata import InputError
from labbook.errors import WrongExperiment
from labbook.llamacpp.build_dir import Configuration
from labbook.llamacpp.git import git
from labbook.llamacpp.sources import Source, changed_files, is_unchanged_commit, merge_base

BACKEND_FOLDER = re.compile(r"(?:^|/)ggml-([a-z]+(?:/arch/\w+)?)/")
BACKEND_BY_SUFFIX = {
    ".cu": "cuda",
    ".cuh": "cuda",
    ".metal": "metal",
    ".m": "metal",
}  # outside of such a folder
NO_CODE = re.compile(r"\.md$|^(docs|media|\.github|\.devops)/")
Sources = Mapping[str, Source]
Configurations = Mapping[str, Configuration]


def check_ancestry(sources: Sources, may_diverge: bool) -> list[str]:
    """Refuse a change that lacks commits of its baseline, unless it may. Return notes for the result."""
    before, after = sources["before"], sources["after"]
    base = merge_base(before, after)
    if base == before.commit:
        return []
    count = git(before.repo, "rev-list", "--count", f"{after.commit}..{before.commit}", "--").strip()
    finding = f"The change lacks {count} of the baseline's commits, whose gains count as its losses."
    is_older_commit = base == after.commit and is_unchanged_commit(after)  # it has no change of its own
    if may_diverge or is_older_commit:
        return [finding]
    alternatives: dict[str, dict[str, str | None]] = {}
    if base:
        alternatives["To measure the change alone, against the merge base"] = {"--before": base[:12]}
    alternatives["To compare the two as they are"] = {"--diverged": None}
    raise WrongExperiment(finding, alternatives)


def check_options(configurations: Configurations) -> None:
    """Refuse a CMake option that neither side knows."""
    before, after = (set(configuration.unknown_options) for configuration in configurations.values())
    if typos := sorted(before & after):
        raise InputError(f"Neither side uses the CMake option {', '.join(typos)}. Correct or remove it.")


def check_backends(sources: Sources, configurations: Configurations, program: str) -> list[str]:
    """Refuse a change that lies wholly in back ends that are not built. Return notes for the result."""
    inputs_by_side = [configuration.inputs for configuration in configurations.values()]
    used = {path for inputs in inputs_by_side for path in inputs.get(program, [])}
    if not used:  # there is no such program, which the build will say
        return []
    used_by_any_program = {path for inputs in inputs_by_side for paths in inputs.values() for path in paths}
    only_for_others = used_by_any_program - used
    changed = changed_files(*sources.values())
    relevant = [file for file in changed if not NO_CODE.search(file) and file not in only_for_others]

    built_backends = set(map(_backend_of, used))
    left_out = {file: name for file in relevant if (name := _backend_of(file)) and name not in built_backends}
    if not left_out:
        return []
    names = sorted(set(left_out.values()))
    if len(left_out) < len(relevant):
        return [f"These back ends were changed, but not built or measured: {', '.join(names)}."]
    options = {name: f"-DGGML_{name.upper()}=ON" for name in names if "/" not in name}
    raise WrongExperiment(
        f"The change is in a back end that is not built ({', '.join(names)}), so it would not be measured.",
        {f"To build {name}": {"--cmake": option} for name, option in options.items()},
    )


def _backend_of(path: str) -> str | None:
    """Name the back end that a file belongs to, such as `cuda`, or `cpu/arch/arm` for one processor."""
    if in_folder := BACKEND_FOLDER.search(path):
        return in_folder[1]
    return next((backend for suffix, backend in BACKEND_BY_SUFFIX.items() if path.endswith(suffix)), None)
