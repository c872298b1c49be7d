"""`labbook run`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Option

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
from labbook.cli.presenting import Output, warn
from labbook.comparison import Options, compare
from labbook.errors import InputError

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
    format: CompareFormat = CompareFormat.table,
    by: By = None,
    threshold: Threshold = 2.0,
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
    from labbook.llamacpp.experiment import carry_out
    from labbook.llamacpp.plan import Plan
    from labbook.llamacpp.refs import plan_for_refs

    options = Options(by, threshold, baseline, names, where or [])
    output = Output(format, plot, plot_x, html, fail_on_regression, fail_on_unclear, says_sensitivity=True)
    given = {"before": _one("--before", before), "after": _one("--after", after)}
    timing = launches, timeout or None, int(bool(repo)) if warm_up is None else warm_up, cool_down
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
    sides = carry_out(plan, out, check=lambda paths: compare(paths, **asdict(options)))
    raise typer.Exit(output.present(sides, options))


def _one(option: str, values: list[T]) -> T:
    if len(values) > 1:
        raise InputError(
            f"{option} is given {len(values)} times. A run compares one pair: start another for more."
        )
    return values[0]
