"""The commands that measure: `run`, `replay` and `bench`."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from benchdata import InputError
from benchdata.comparison import DEFAULT_THRESHOLD, Comparison, compare
from benchdata.problems import Problem
from benchdata.text.captions import Given
from labbook.cli import options
from labbook.cli.output import (
    Report,
    apply_gate,
    command_to_paste,
    print_measurements,
    print_no_verdict,
    print_sensitivity,
)
from labbook.cli.pages import list_pages_and_exit
from labbook.errors import NothingTimedChanged, WrongExperiment
from labbook.llamacpp.launching.stopping import DEFAULT_BUDGET
from labbook.messages import say
from labbook.parameters import assignments

T = TypeVar("T")
Device = StrEnum("Device", "cpu gpu")
On = StrEnum("On", "posted vulkan cpu")
PatchFile = Annotated[
    list[Path] | None, Option(metavar="FILE", exists=True, help="With --repo: a patch for that side.")
]


def run(
    context: typer.Context,
    before: Annotated[list[str], Option(metavar="COMMAND|REF", help="The baseline's benchmark, in quotes.")],
    after: Annotated[
        list[str],
        Option(metavar="COMMAND|REF", help="The benchmark with your change. Repeat it for more sides."),
    ],
    ladder: Annotated[
        bool, Option("--ladder", help="Compare each side with the one before it, and not with --before.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keeps every launch. The same command resumes.")
    ] = None,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="Build the sides from its git refs; . is the working tree.")
    ] = None,
    command: Annotated[
        list[str] | None, Option("--command", metavar="COMMAND", help="With --repo: 'llama-bench -m m.gguf'.")
    ] = None,
    cmake: options.CMake = None,
    before_patch: PatchFile = None,
    after_patch: PatchFile = None,
    diverged: Annotated[
        bool, Option("--diverged", help="With --repo: allow a change that lacks commits of the baseline.")
    ] = False,
    requests: Annotated[
        list[str] | None,
        Option("--request", metavar="TEST", help="What a llama-server is asked: pp512+tg64, or tg64@d8000."),
    ] = None,
    users: Annotated[
        int | None, Option(min=1, max=256, help="Requests to a server at once; default 1.")
    ] = None,
    prompts: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Real text for a server's requests, which drafts need."),
    ] = None,
    no_check: options.NoCheck = False,
    launches: Annotated[
        int | None, Option(min=1, max=100_000, help="For each side; by default, until every row is settled.")
    ] = None,
    budget: Annotated[
        float, Option(min=0, metavar="MINUTES", help="Without --launches: limits launching past ten rounds.")
    ] = DEFAULT_BUDGET,
    warm_up: Annotated[int, Option(min=0, max=1000, help="Discarded launches a side.")] = 1,
    cool_down: options.CoolDown = 0,
    timeout: Annotated[float, Option(min=0, metavar="SECONDS", help="For one launch; 0 is none.")] = 0,
    bisect: Annotated[
        float | None, Option(metavar="PERCENT", help="For git bisect run: the size of the loss to hunt.")
    ] = None,
    format: options.CompareFormat = options.CompareFormat.table,
    by: options.By = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    baseline: options.Baseline = None,
    names: options.Names = "",
    where: options.Where = None,
    unit: options.Unit = None,
    test: options.Test = None,
    plot: options.Plot = None,
    plot_x: options.PlotX = None,
    html: options.Html = None,
    fail_on_regression: options.FailOnRegression = False,
    fail_on_unclear: options.FailOnUnclear = False,
) -> tuple[str, str]:
    """Launch benchmark commands, or builds of git refs, in turn, and compare them."""
    from labbook.llamacpp.launching.bisecting import judge_commit
    from labbook.llamacpp.launching.experiment import execute
    from labbook.llamacpp.launching.plan import Method
    from labbook.llamacpp.launching.planning import BuildOptions, RunRequest, plan_run
    from labbook.llamacpp.serving.load import LoadOptions

    if ladder and baseline:
        raise InputError("--ladder gives each side a baseline of its own. Leave out --baseline.")
    output = Report(format, plot, plot_x, html)
    compare_options = options.for_compare(context)
    changes, patches = _with_patches(after, after_patch or [])
    text_file = _only_value("--prompts", prompts, "Join the texts in one file.") if prompts else None
    load_options = LoadOptions(requests or (), users, text_file)
    request = RunRequest(
        sides=[_only_value("--before", before), *changes],
        patches=[_only_value("--before-patch", before_patch) if before_patch else None, *patches],
        out=out,
        repo=repo,
        command=_only_value("--command", command) if command else None,
        build_options=BuildOptions(cmake or [], may_diverge=diverged),
        method=Method(
            launches, budget, timeout or None, warm_up, cool_down, not no_check, ladder, load_options
        ),
        result_files=[path for path in (plot, html) if path],
    )

    def report(folders: list[str], problems: Sequence[Problem] = ()) -> Comparison:
        comparison = output.compare_and_write(folders, compare_options, problems)
        print_sensitivity(comparison, format)
        return comparison

    if bisect is not None:
        if by or baseline or fail_on_regression or fail_on_unclear:
            raise InputError("--bisect does not go with --by, --baseline or a --fail-on option.")
        return judge_commit(request, bisect, compare_options, report)  # `Labbook` makes it an exit status

    try:
        plan, run_folder = plan_run(request)
    except WrongExperiment as error:
        lines = [str(error)]
        for purpose, other_options in error.alternatives.items():
            lines += [f"{purpose}:", command_to_paste(context.obj, other_options)]
        raise InputError("\n".join(lines)) from None
    except NothingTimedChanged as finding:
        print_no_verdict(str(finding), format, threshold)
        if fail_on_regression or fail_on_unclear:
            say("Passed: nothing that is timed has changed.")
        raise typer.Exit from None
    finished = execute(
        plan,
        run_folder,
        given=Given(unit, test),
        compare_sides=lambda folders: compare(folders, **compare_options),
    )
    raise typer.Exit(
        apply_gate(report(finished.folders, finished.problems), fail_on_regression, fail_on_unclear)
    )


def replay(
    name: Annotated[str, Argument(help="One of ours, such as pr12627 or decode; or a FILE.toml.")],
    on: Annotated[On | None, Option(help="By default posted with --repo, and else cpu.")] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="Your clone of llama.cpp.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the launches and the page; by default in runs/.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A real model in place of the stand-in.")
    ] = None,
    launches: Annotated[int | None, Option(min=1, max=100_000, help="For each side.")] = None,
    cmake: options.CMake = None,
    cool_down: options.CoolDown = 0,
    no_check: options.NoCheck = False,
    patch: Annotated[bool, Option("--patch", help="Print the change as a patch, and do nothing.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and do nothing.")] = False,
) -> None:
    """Repeat an experiment on real llama.cpp from its recipe, and build its notebook on the results."""
    from labbook.llamacpp.replays.recipes import find_recipe
    from labbook.llamacpp.replays.replaying import Replay
    from labbook.pages.replays import build_replay_page, find_notebook

    recipe = find_recipe(name, on and on.value, has_repo=bool(repo))
    experiment = Replay(
        recipe, repo, out, model, launches, cmake or [], cool_down, checks_output=not no_check
    )
    notebook = find_notebook(recipe.file, recipe.notebook)
    if dry_run:
        print(experiment.describe())
        return
    if patch:
        sys.stdout.buffer.write(experiment.patch())
        return
    say(experiment.describe(), "")
    runs = experiment.execute()
    for folder, problems in runs.items():
        print(f"== {folder.name}", compare(folder), *problems, sep="\n", end="\n\n")
    if runs:
        list_pages_and_exit(*build_replay_page(notebook, list(runs), experiment.folder, experiment.title))


def bench(
    experiments: Annotated[list[str] | None, Argument(help="Such as split-k; none lists them.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each experiment that has KEY."),
    ] = None,
    device: Device = Device.cpu,
    repetitions: Annotated[int, Option(min=1)] = 15,
    format: options.ReadFormat = options.ReadFormat.table,
) -> None:
    """Time our own softmax and attention."""
    import labbook.bench

    if not experiments:
        print(labbook.bench.catalogue(device.value))
        return
    sizes = assignments(parameter or [])
    measurements = labbook.bench.run(experiments, sizes, device=device.value, repetitions=repetitions)
    print_measurements(measurements, format)


def _with_patches(refs: list[str], patches: list[Path]) -> tuple[list[str], Sequence[Path | None]]:
    """Return each changed side's ref and its patch. One ref with several patches is a side for each."""
    if not patches:
        return refs, [None] * len(refs)
    if len(refs) not in (1, len(patches)):
        raise InputError("Give one --after-patch for each --after, or one --after for all patches.")
    return refs * (len(patches) // len(refs)), patches


def _only_value(option: str, values: list[T], advice: str = "For more sides, repeat --after.") -> T:
    """Refuse a repeated option, of which Typer would silently take the last."""
    if len(values) > 1:
        raise InputError(f"{option} is given {len(values)} times. {advice}")
    return values[0]
