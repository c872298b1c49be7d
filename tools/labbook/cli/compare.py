"""`labbook compare`."""

import shlex
import sys
from typing import Annotated

import typer
from typer import Option

from benchdata.comparison import DEFAULT_THRESHOLD
from benchdata.errors import ChoiceNeeded, InputError
from labbook.cli.arguments import (
    Baseline,
    By,
    CompareFormat,
    Gate,
    Html,
    Names,
    Paths,
    Plot,
    PlotX,
    StrictGate,
    Test,
    Threshold,
    Unit,
    Where,
)
from labbook.cli.presenting import Output, warn


def compare(
    paths: Paths,
    format: CompareFormat = CompareFormat.table,
    by: By = None,
    threshold: Threshold = DEFAULT_THRESHOLD,
    baseline: Baseline = None,
    names: Names = "",
    where: Where = None,
    as_launches: Annotated[
        bool, Option("--as-launches", help="Equal rows are launches of one set-up.")
    ] = False,
    unit: Unit = None,
    test: Test = None,
    plot: Plot = None,
    plot_x: PlotX = None,
    html: Html = None,
    fail_on_regression: Gate = False,
    fail_on_unclear: StrictGate = False,
) -> None:
    """Compare each path with the first, or the sides inside a single path."""
    options = {"by": by, "threshold": threshold, "baseline": baseline, "names": names, "where": where or []}
    options |= {"as_launches": as_launches, "unit": unit, "test": test}
    output = Output(format, plot, plot_x, html, fail_on_regression, fail_on_unclear)
    try:
        comparison = output.show(paths, options)
    except ChoiceNeeded as error:
        raise InputError("\n".join([error.reason, *_commands_with(error.choices)])) from None
    status = output.gate(comparison)
    if status and not comparison.has_baseline:
        sides = [comparison.baseline, *comparison.all_rows["side"].unique()]
        warn(_commands_with([("baseline", side) for side in sides]))
    raise typer.Exit(status)


def _commands_with(choices: list[tuple[str, str]]) -> list[str]:
    """Spell out this very command once with each choice, ready to paste."""
    return ["  " + shlex.join(["labbook", *sys.argv[1:], f"--{name}", value]) for name, value in choices]
