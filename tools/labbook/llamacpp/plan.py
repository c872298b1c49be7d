"""Turn the options of `labbook run` into a plan: check them, build the sides, and choose the folder."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchdata import InputError
from benchdata.formats.runs import SIDES, read_record
from labbook.errors import WrongExperiment, working_on_side
from labbook.llamacpp import cache, changes
from labbook.llamacpp.building import Build, build, configure
from labbook.llamacpp.checking import PERPLEXITY, needs_perplexity
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.fingerprints import machine_code
from labbook.llamacpp.libraries import check_own_libraries, with_built_program
from labbook.llamacpp.processes import find_benchmark
from labbook.llamacpp.resuming import check_same_commands
from labbook.llamacpp.sources import Patch, Source, find_repository, find_source
from labbook.llamacpp.stopping import DEFAULT_BUDGET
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
    launches: int | None  # None: until the run is settled
    budget: float  # minutes
    timeout: float | None
    warm_up: int
    cool_down: float
    checks_output: bool
    may_diverge: bool
    result_files: Sequence[Path]  # the plot and the page, which are no change to the working tree
    needs_built_change: bool = True  # refuse two sources whose difference does not reach the program


@dataclass(frozen=True)
class Plan:
    """What a run is going to launch, and how often."""

    typed: Mapping[str, str]  # each side's command, as the user typed it
    launches: int | None  # None: until the run is settled
    timeout: float | None = None
    warm_up: int = 1
    cool_down: float = 0
    builds: Mapping[str, Build] = field(default_factory=dict)
    # The rest makes no other experiment, and so stays out of the default folder's name.
    budget: float = field(default=DEFAULT_BUDGET, repr=False)
    checks_output: bool = field(default=True, repr=False)
    built_tools: Mapping[str, Path] = field(default_factory=dict, repr=False)  # each side's llama-perplexity
    notes: Sequence[str] = field(default=(), repr=False)  # what a reader of the result should know

    def __post_init__(self) -> None:
        for line in self.typed.values():
            parse_command(line)  # a mistake shows before anything is built or written

    def command(self, side: str) -> Command:
        """Return a side's command, with the program of its build if it has one."""
        command = parse_command(self.typed[side])
        return with_built_program(command, self.builds[side].program) if self.builds else command

    def has_same_machine_code(self) -> bool:
        return machine_code(self.command("before")) == machine_code(self.command("after"))


def plan_run(request: RunRequest) -> tuple[Plan, Path]:
    """Return the plan of a run and its folder. With a repository, build both sides first."""
    if request.repo and request.command is not None:
        return _plan_for_refs(request, request.repo, request.command)
    if request.repo or request.command is not None or request.cmake or request.patches or request.may_diverge:
        raise InputError("To build two refs, give both --repo DIR and --command 'llama-bench -m MODEL'.")
    if not request.out:
        raise InputError("Give --out a new folder, to keep the launches in.")
    plan = _plan_for_commands(request, request.sides)
    check_own_libraries(plan.typed)
    before, after = (find_benchmark(plan.command(side)) for side in SIDES)
    if not before.samefile(after) and plan.has_same_machine_code():
        plan = replace(plan, notes=["The two programs are the same machine code."])
    return plan, request.out


def with_builds(
    plan: Plan, sources: Mapping[str, Source], cmake: Sequence[str], *, needs_built_change: bool = True
) -> Plan:
    """Build each side's program from its source, and what its check needs. Return the plan with those."""
    toolchain = find_toolchain(cmake)
    command = parse_command(plan.typed["after"])
    configurations = {}
    for side, source in sources.items():
        with working_on_side(side):
            configurations[side] = configure(source, toolchain)
    changes.check_options(configurations)

    notes = list(plan.notes)
    has_one_source = sources["before"].tree == sources["after"].tree
    if has_one_source and plan.typed["before"] == plan.typed["after"]:
        notes.append("Both sides have the same source, so this run can only show the noise.")
    if needs_built_change:
        notes += changes.check_backends(sources, configurations, command.program_name)

    can_check = all(PERPLEXITY in configuration.inputs for configuration in configurations.values())
    builds, tools = {}, {}
    for side, source in sources.items():
        with working_on_side(side):
            built = build(source, command.program_name, toolchain)
            builds[side] = replace(built, unknown_options=configurations[side].unknown_options)
            if plan.checks_output and can_check and needs_perplexity(command):
                tools[side] = build(source, PERPLEXITY, toolchain).program
    return replace(plan, builds=builds, built_tools=tools, notes=notes)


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


def _plan_for_commands(request: RunRequest, typed: Mapping[str, str]) -> Plan:
    """Make a plan without builds. Refuse the wrong folder now, and not after minutes of building."""
    if request.out:
        out = request.out.expanduser()
        check_run_folder(out)
        stored = read_record(out)
        if stored and stored["launches"]:
            check_same_commands(out, stored, typed)
    return Plan(
        typed,
        request.launches,
        request.timeout,
        request.warm_up,
        request.cool_down,
        budget=request.budget,
        checks_output=request.checks_output,
    )


def _plan_for_refs(request: RunRequest, repo: Path, command: str) -> tuple[Plan, Path]:
    plan = _plan_for_commands(request, dict.fromkeys(SIDES, command))
    repo = find_repository(repo)
    results = [path.expanduser() for path in [RUNS, request.out, *request.result_files] if path]
    sources = {}
    for side, ref in request.sides.items():
        file = request.patches.get(side)
        patch = Patch(f"the patch {file.name}", file.expanduser().read_bytes()) if file else None
        sources[side] = find_source(repo, ref, patch, results)

    plan = replace(plan, notes=changes.check_ancestry(sources, request.may_diverge))
    plan = with_builds(plan, sources, request.cmake, needs_built_change=request.needs_built_change)
    if request.needs_built_change:
        _check_change_was_built(plan, request)
    run_folder = request.out or default_run_folder(plan)
    print(f"The launches go to {run_folder}.", file=sys.stderr)
    return plan, run_folder


def _check_change_was_built(plan: Plan, request: RunRequest) -> None:
    before, after = (plan.builds[side].source for side in SIDES)
    if before.tree == after.tree or not plan.has_same_machine_code():
        return
    reason = (
        "The two sources give the same machine code, so the change would not be measured. "
        "If it is for a back end, a processor or an option that was not built, name that with --cmake."
    )
    noise_only = {"To measure only the noise": {"--after": request.sides["before"]}}
    raise WrongExperiment(reason, {} if request.patches else noise_only)
