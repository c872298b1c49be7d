"""`labbook run`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Option

from benchdata import InputError
from benchdata.comparison import DEFAULT_THRESHOLD, compare
from labbook.cli.arguments import (
    Baseline,
    By,
    CMake,
    CompareFormat,
    CoolDown,
    Gate,
    Html,
    Names,
    Plot,
    PlotX,
    StrictGate,
    Threshold,
    Where,
)
from labbook.cli.bisecting import answer, skipping_broken_commits
from labbook.cli.presenting import Output, warn
from labbook.errors import blaming

T = TypeVar("T")
PatchFile = Annotated[
    list[Path] | None, Option(metavar="FILE", exists=True, help="With --repo: a patch for that side.")
]


def run(
    before: Annotated[list[str], Option(metavar="COMMAND|REF", help="The baseline's benchmark, in quotes.")],
    after: Annotated[list[str], Option(metavar="COMMAND|REF", help="The same with your change.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keeps every launch. The same command resumes.")
    ] = None,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="Build the sides from its git refs; . is the working tree.")
    ] = None,
    command: Annotated[
        list[str] | None, Option("--command", metavar="COMMAND", help="With --repo: 'llama-bench -m m.gguf'.")
    ] = None,
    cmake: CMake = None,
    before_patch: PatchFile = None,
    after_patch: PatchFile = None,
    launches: Annotated[int, Option(min=1, max=100_000, help="For each side.")] = 10,
    warm_up: Annotated[
        int | None, Option(min=0, max=1000, help="Discarded launches a side; 1 with --repo, else 0.")
    ] = None,
    cool_down: CoolDown = 0,
    timeout: Annotated[float, Option(min=0, metavar="SECONDS", help="For one launch; 0 is none.")] = 0,
    bisect: Annotated[
        float | None, Option(metavar="PERCENT", help="For git bisect run: the size of the loss to hunt.")
    ] = None,
    format: CompareFormat = CompareFormat.table,
    by: By = None,
    threshold: Threshold = DEFAULT_THRESHOLD,
    baseline: Baseline = None,
    names: Names = "",
    where: Where = None,
    plot: Plot = None,
    plot_x: PlotX = None,
    html: Html = None,
    fail_on_regression: Gate = False,
    fail_on_unclear: StrictGate = False,
) -> None:
    """Launch two benchmark commands, or builds of two git refs, in turn, and compare them."""
    from labbook.llamacpp.experiment import execute
    from labbook.llamacpp.plan import Plan
    from labbook.llamacpp.refs import folder_for_commit, plan_for_refs

    options = {"by": by, "threshold": threshold, "baseline": baseline, "names": names, "where": where or []}
    output = Output(format, plot, plot_x, html, fail_on_regression, fail_on_unclear, says_sensitivity=True)
    given = {"before": _one("--before", before), "after": _one("--after", after)}
    warm_up = int(bool(repo)) if warm_up is None else warm_up
    if bisect is not None:
        if not repo or not 0 < bisect < 100 or by or baseline or fail_on_regression or fail_on_unclear:
            raise InputError(
                "--bisect needs a percentage between 0 and 100, and --repo. "
                "It does not go with --by, --baseline or a --fail-on option."
            )
        warm_up = max(warm_up, 1)  # the good commit goes first, and shows that the command itself works
        out = out and folder_for_commit(out, repo, given["after"])
    timing = launches, timeout or None, warm_up, cool_down

    with skipping_broken_commits() if bisect else nullcontext():
        if repo and command:
            patches = {"before": before_patch, "after": after_patch}
            files = {side: _one(f"--{side}-patch", patch) for side, patch in patches.items() if patch}
            plan = Plan(dict.fromkeys(given, _one("--command", command)), *timing)
            plan, out = plan_for_refs(plan, repo, given, files, cmake or [], out, [plot, html])
            warn([f"The launches go to {out}."])
        elif repo or command or cmake or before_patch or after_patch:
            raise InputError("To build two refs, give both --repo DIR and --command 'llama-bench -m MODEL'.")
        elif out:
            plan = Plan(given, *timing)
        else:
            raise InputError("Give --out a new folder, to keep the launches in.")
        sides = execute(plan, out, check=lambda sides: _try_comparing(sides, options, bool(bisect)))
        if bisect:
            _try_comparing(sides, options, is_bisecting=True)  # a resumed run is past its first pair
            answer(output.show(sides, options), bisect)
    raise typer.Exit(output.gate(output.show(sides, options)))


def _try_comparing(sides: list[str], options: dict[str, Any], is_bisecting: bool) -> None:
    if is_bisecting:  # what fails on the good commit alone is a mistake in the options
        compare(sides[0], sides[0], **options)
    with blaming("after"):
        compare(sides, **options)


def _one(option: str, values: list[T]) -> T:
    if len(values) > 1:
        raise InputError(
            f"{option} is given {len(values)} times. A run compares one pair: start another for more."
        )
    return values[0]
