"""Refuse two sources whose comparison would not measure the change between them."""

import re
from collections.abc import Mapping

from benchdata import InputError
from labbook.errors import WrongExperiment
from labbook.llamacpp.build_dir import Configuration
from labbook.llamacpp.git import git
from labbook.llamacpp.sources import Source, changed_files, is_unchanged_commit, merge_base

BACKEND_FOLDER = re.compile(r"(?:^|/)ggml-([a-z]+)/")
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
    is_older_commit = base == after.commit and is_unchanged_commit(after)  # it has no change of its own
    if base == before.commit or is_older_commit:
        return []
    count = git(before.repo, "rev-list", "--count", f"{after.commit}..{before.commit}", "--").strip()
    finding = f"The change lacks {count} of the baseline's commits, whose gains count as its losses."
    if may_diverge:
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
    inputs = [configuration.inputs for configuration in configurations.values()]
    used = {path for by_program in inputs for path in by_program.get(program, [])}
    used_elsewhere = {path for by_program in inputs for paths in by_program.values() for path in paths} - used
    built = set(map(_backend_of, used))

    code = [file for file in changed_files(*sources.values()) if not NO_CODE.search(file)]
    backends = [_backend_of(file) for file in code if file not in used_elsewhere]
    unbuilt = sorted({backend for backend in backends if backend and backend not in built})
    if not unbuilt or not used:  # without the program, the build says so
        return []
    if not set(backends) <= set(unbuilt):
        return [f"These back ends were changed, but not built or measured: {', '.join(unbuilt)}."]
    alternatives = {f"To build {name}": {"--cmake": f"-DGGML_{name.upper()}=ON"} for name in unbuilt}
    reason = (
        f"The change is in a back end that is not built ({', '.join(unbuilt)}), so it would not be measured."
    )
    raise WrongExperiment(reason, alternatives)


def _backend_of(path: str) -> str | None:
    if in_folder := BACKEND_FOLDER.search(path):
        return in_folder[1]
    return next((backend for suffix, backend in BACKEND_BY_SUFFIX.items() if path.endswith(suffix)), None)
