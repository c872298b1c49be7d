"""Turn commands or sources into a plan. `run` and `replay` both build here, and get the same refusals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from pathlib import Path

from benchdata import InputError
from benchdata.formats.run_record import read_record, side_names
from labbook.errors import NothingTimedChanged, WrongExperiment, working_on_side
from labbook.llamacpp.building import changes
from labbook.llamacpp.building.builds import build, configure
from labbook.llamacpp.building.sources import Patch, Source, find_repository, find_source, only_adds_files
from labbook.llamacpp.building.toolchain import Toolchain, find_toolchain
from labbook.llamacpp.checking import PERPLEXITY, needs_perplexity
from labbook.llamacpp.commands import parse_command
from labbook.llamacpp.launching.fingerprints import can_watch, machine_code
from labbook.llamacpp.launching.folder import RUNS, check_run_folder, default_run_folder
from labbook.llamacpp.launching.plan import Method, Plan, Side
from labbook.llamacpp.launching.resuming import check_same_commands
from labbook.llamacpp.libraries import check_own_libraries
from labbook.llamacpp.processes import find_benchmark
from labbook.llamacpp.serving.load import load_for
from labbook.messages import say


@dataclass(frozen=True)
class BuildOptions:
    cmake: Sequence[str] = ()
    may_diverge: bool = False
    takes_any_sources: bool = False  # as a bisection must, whatever they differ in


@dataclass(frozen=True)
class RunRequest:
    """The options of `labbook run` that decide what is launched. docs/reference/run.md explains them."""

    sides: Sequence[str]  # each side's command or, with `repo`, its git ref
    patches: Sequence[Path | None]  # for each side
    out: Path | None
    repo: Path | None
    command: str | None
    build_options: BuildOptions
    method: Method
    result_files: Sequence[Path]  # the plot and the page, which are no change to the working tree


def plan_run(request: RunRequest) -> tuple[Plan, Path]:
    """Return the plan of a run and its folder. With a repository, build all sides first."""
    if request.repo and request.command is not None:
        return _plan_for_refs(request, request.repo, request.command)
    options = request.build_options
    if (
        request.repo
        or request.command is not None
        or options.cmake
        or options.may_diverge
        or any(request.patches)
    ):
        raise InputError("To build two refs, give both --repo DIR and --command 'llama-bench -m MODEL'.")
    if not request.out:
        raise InputError("Give --out a new folder, to keep the launches in.")
    sides = _sides_for(request.sides, request.method, request.out)
    return _plan_for_commands(sides, request.method), request.out


def plan_builds(
    typed: Sequence[str], sources: Sequence[Source], options: BuildOptions, method: Method
) -> Plan:
    """Build each side's command from its source, unless their comparison would answer another question."""
    sides = _sides_for(typed, method, out=None)
    program = sides[-1].command.program_name
    toolchain = find_toolchain(options.cmake)
    # Each side's place, after that of the side which it is compared with.
    duels = list(pairwise(range(len(sides)))) if method.ladder else [(0, n) for n in range(1, len(sides))]
    notes = []
    for old, new in duels:
        notes += changes.check_ancestry(sources[old], sources[new], options.may_diverge, is_first=old == 0)

    configurations = []
    for side, source in zip(sides, sources, strict=True):
        with working_on_side(side.name):
            configurations.append(configure(source, toolchain))
    changes.check_options(configurations)

    trees = [source.tree for source in sources]
    if not options.takes_any_sources:
        for old, new in duels:
            try:
                notes += check_reaches(program, sources[old], sources[new], toolchain)
            except NothingTimedChanged as finding:
                if only_adds_files(sources[old], sources[new]):  # such as a CI job's own script
                    trees[new] = trees[old]
                elif len(sides) == 2:
                    raise
                else:
                    raise InputError(f"{sources[new].description}: {finding} Leave that side out.") from None

    builds_check = method.checks_output and all(PERPLEXITY in known.inputs for known in configurations)
    for place, source in enumerate(sources):
        with working_on_side(sides[place].name):
            sides[place] = _built(sides[place], source, sources[0], toolchain, builds_check)
    if not options.takes_any_sources:
        for old, new in duels:
            if trees[old] != trees[new]:
                _check_machine_code_differs(sides[old], sides[new], sources[new])
        sides = _with_copies_marked(sides, list(zip(typed, trees, strict=True)))
    return Plan(sides, method, list(dict.fromkeys(notes)))


def check_reaches(program: str, before: Source, after: Source, toolchain: Toolchain) -> list[str]:
    """Raise if two sources differ, but not in what a program is built from. Return notes for the result."""
    if before.tree == after.tree:
        return []
    configurations = [configure(source, toolchain) for source in (before, after)]
    return changes.check_built(before, after, configurations, program)


def _sides_for(typed: Sequence[str], method: Method, out: Path | None) -> list[Side]:
    """Make sides without builds. Refuse a wrong command or folder now, and not after minutes of building."""
    load_for([parse_command(line) for line in typed], method.load_options)
    sides = [Side(name, line) for name, line in zip(side_names(len(typed)), typed, strict=True)]
    if out:
        out = out.expanduser()
        check_run_folder(out)
        stored = read_record(out)
        if stored and stored.launches:
            check_same_commands(out, stored, typed)
    return sides


def _plan_for_commands(sides: list[Side], method: Method) -> Plan:
    check_own_libraries({side.name: side.typed for side in sides})
    codes = {side.name: machine_code(side.command) for side in sides}
    notes = [
        f"The programs of {first.name!r} and {second.name!r} are the same machine code."
        for first, second in combinations(sides, 2)
        if codes[first.name] == codes[second.name]
        and not find_benchmark(first.command).samefile(find_benchmark(second.command))
    ]
    # Two copies of a script may start different programs, so there the path counts too.
    identities = [
        (codes[side.name], side.command.with_program(Path()) if can_watch(side.command) else side.command)
        for side in sides
    ]
    return Plan(_with_copies_marked(sides, identities), method, notes)


def _plan_for_refs(request: RunRequest, repo: Path, command: str) -> tuple[Plan, Path]:
    typed = [side.typed for side in _sides_for([command] * len(request.sides), request.method, request.out)]
    repo = find_repository(repo)
    results = [path.expanduser() for path in [RUNS, request.out, *request.result_files] if path]
    sources = []
    for ref, file in zip(request.sides, request.patches, strict=True):
        patch = Patch(f"the patch {file.name}", file.expanduser().read_bytes()) if file else None
        sources.append(find_source(repo, ref, patch, results))

    plan = plan_builds(typed, sources, request.build_options, request.method)
    run_folder = request.out or default_run_folder(plan)
    say(f"The launches go to {run_folder}.")
    return plan, run_folder


def _built(side: Side, source: Source, baseline: Source, toolchain: Toolchain, builds_check: bool) -> Side:
    program, configuration = side.command.program_name, configure(source, toolchain)
    built = replace(build(source, program, toolchain), unknown_options=configuration.unknown_options)
    if not (builds_check and needs_perplexity(side.command)):
        return replace(side, build=built)
    return replace(
        side,
        build=built,
        perplexity=build(source, PERPLEXITY, toolchain).program,
        changes_outside_check=changes.changed_only_in(program, PERPLEXITY, baseline, source, configuration),
    )


def _check_machine_code_differs(old: Side, new: Side, source: Source) -> None:
    if machine_code(old.command) == machine_code(new.command):
        raise WrongExperiment(
            f"{source.description} gives the same machine code as its baseline, so the change would not be "
            "measured. If it is for a back end, a processor or an option that was not built, name that with "
            "--cmake. To measure only the noise, give one source twice.",
            {},
        )


def _with_copies_marked(sides: list[Side], identities: Sequence[object]) -> list[Side]:
    """Point each side to the first one that has the same identity."""
    firsts = [sides[identities.index(identity)] for identity in identities]
    return [
        side if first is side else replace(side, same_as=first.name)
        for side, first in zip(sides, firsts, strict=True)
    ]
