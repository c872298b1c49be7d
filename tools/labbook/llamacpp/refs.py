"""`labbook run --repo`: from two git refs and a command to a plan with two builds."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchdata import InputError
from labbook.errors import blaming
from labbook.llamacpp import cache
from labbook.llamacpp.building import build
from labbook.llamacpp.commands import parse_command
from labbook.llamacpp.folder import check_usable
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.sources import WORKING_TREE, Patch, Source, commit_of, find_source, repository
from labbook.llamacpp.toolchain import find_toolchain

RUNS = Path("runs")


def with_builds(plan: Plan, sources: Mapping[str, Source], cmake: Sequence[str]) -> Plan:
    toolchain = find_toolchain(cmake)
    if sources["before"].tree == sources["after"].tree:
        print("Both sides have the same source, so this run can only show the noise.", file=sys.stderr)
    builds = {}
    for side, source in sources.items():
        program = Path(parse_command(plan.typed[side]).words[0]).name.removesuffix(".exe")
        with blaming(side):
            builds[side] = build(source, program, toolchain)
    return replace(plan, builds=builds)


def folder_for_commit(out: Path, repo: Path, ref: str) -> Path:
    """In a bisection, each commit has a run of its own."""
    if out.expanduser().is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    return out / commit_of(repository(repo), "HEAD" if ref == WORKING_TREE else ref)[:12]


def plan_for_refs(
    plan: Plan,
    repo: Path,
    refs: Mapping[str, str],
    patches: Mapping[str, Path],
    cmake: Sequence[str],
    out: Path | None,
    results: Sequence[Path | None],
) -> tuple[Plan, Path]:
    """With the run's folder: by default the same one for the same experiment, so that it resumes."""
    if out:
        check_usable(out.expanduser())  # now, and not after minutes of building
    laid = {
        side: Patch(f"the patch {file.name}", file.expanduser().read_bytes())
        for side, file in patches.items()
    }
    ours = [path.expanduser() for path in [RUNS, out, *results] if path]
    sources = {side: find_source(repository(repo), ref, laid.get(side), ours) for side, ref in refs.items()}
    plan = with_builds(plan, sources, cmake)
    commits = "-".join(source.commit[:7] for source in sources.values())
    return plan, out or RUNS / f"{commits}-{cache.digest(repr(plan))[:6]}"
