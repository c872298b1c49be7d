"""Turn the options of `labbook run` into a plan: check them, build the sides, and choose the folder."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchdata import InputError
from benchdata.formats.runs import SIDES, read_record
from labbook.errors import working_on_side
from labbook.llamacpp import cache
from labbook.llamacpp.building import Build, build
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.sources import Patch, Source, find_repository, find_source
from labbook.llamacpp.toolchain import find_toolchain

RUNS = Path("runs")  # the default place of run folders


@dataclass(frozen=True)
class RunRequest:
    """The options of `labbook run` that decide what is launched. docs/run.md explains them."""

    sides: Mapping[str, str]  # each side's command or, with `repo`, its git ref
    out: Path | None
    repo: Path | None
    command: str | None
    cmake: Sequence[str]
    patches: Mapping[str, Path]  # by side
    launches: int
    timeout: float | None
    warm_up: int | None
    cool_down: float
    result_files: Sequence[Path]  # the plot and the page, which are no change to the working tree


@dataclass(frozen=True)
class Plan:
    """What a run is going to launch, and how often."""

    typed: Mapping[str, str]  # each side's command, as the user typed it
    launches: int
    timeout: float | None = None
    warm_up: int = 0
    cool_down: float = 0
    builds: Mapping[str, Build] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for line in self.typed.values():
            parse_command(line)  # a mistake shows before anything is built or written

    def command(self, side: str) -> Command:
        """Return a side's command. If the side has a build, its program replaces the first word."""
        command = parse_command(self.typed[side])
        if side not in self.builds:
            return command
        return replace(command, words=[str(self.builds[side].program), *command.words[1:]])


def plan_run(request: RunRequest) -> tuple[Plan, Path]:
    """Return the plan of a run and its folder. With a repository, build both sides first."""
    if request.repo and request.command is not None:
        return _plan_for_refs(request, request.repo, request.command)
    if request.repo or request.command is not None or request.cmake or request.patches:
        raise InputError("To build two refs, give both --repo DIR and --command 'llama-bench -m MODEL'.")
    if not request.out:
        raise InputError("Give --out a new folder, to keep the launches in.")
    plan = Plan(request.sides, request.launches, request.timeout, request.warm_up or 0, request.cool_down)
    return plan, request.out


def with_builds(plan: Plan, sources: Mapping[str, Source], cmake: Sequence[str]) -> Plan:
    """Build each side's program from its source, and return the plan with those builds."""
    toolchain = find_toolchain(cmake)
    if sources["before"].tree == sources["after"].tree:
        print("Both sides have the same source, so this run can only show the noise.", file=sys.stderr)
    builds = {}
    for side, source in sources.items():
        first_word = parse_command(plan.typed[side]).words[0]
        program = Path(first_word).name.removesuffix(".exe")
        with working_on_side(side):
            builds[side] = build(source, program, toolchain)
    return replace(plan, builds=builds)


def check_run_folder(path: Path) -> None:
    """Refuse a path unless it is new, an empty folder, or the folder of a run."""
    if path.is_file():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    if not path.exists() or read_record(path) is not None:
        return
    if any(not file.name.startswith(".") for file in path.iterdir()):
        raise InputError(f"{path} holds other files. Give --out a new or empty folder.")


def default_run_folder(plan: Plan) -> Path:
    """Name a folder after a plan with builds, so that the same command resumes the same run."""
    commits = "-".join(built.source.commit[:7] for built in plan.builds.values())
    # The repr holds the names of Plan, Build, Source and Toolchain, and of their fields.
    # Renaming one of them would keep earlier runs from resuming.
    return RUNS / f"{commits}-{cache.digest(repr(plan))[:6]}"


def _plan_for_refs(request: RunRequest, repo: Path, command: str) -> tuple[Plan, Path]:
    warm_up = 1 if request.warm_up is None else request.warm_up
    plan = Plan(dict.fromkeys(SIDES, command), request.launches, request.timeout, warm_up, request.cool_down)
    if request.out:
        check_run_folder(request.out.expanduser())  # now, and not after minutes of building

    repo = find_repository(repo)
    results = [path.expanduser() for path in [RUNS, request.out, *request.result_files] if path]
    sources = {}
    for side, ref in request.sides.items():
        file = request.patches.get(side)
        patch = Patch(f"the patch {file.name}", file.expanduser().read_bytes()) if file else None
        sources[side] = find_source(repo, ref, patch, results)

    plan = with_builds(plan, sources, request.cmake)
    run_folder = request.out or default_run_folder(plan)
    print(f"The launches go to {run_folder}.", file=sys.stderr)
    return plan, run_folder
