"""The commands for results that already exist: `read` and `compare`."""

from typing import Annotated

import typer
from typer import Option

from benchdata.comparison import DEFAULT_THRESHOLD
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.reading import load
from labbook.cli import options
from labbook.cli.output import Output, apply_gate, command_to_paste, print_measurements, warn


def read(
    paths: options.Paths,
    format: options.ReadFormat = options.ReadFormat.table,
    unit: options.Unit = None,
    test: options.Test = None,
) -> None:
    """Print the measurements in benchmark output."""
    print_measurements(load(*paths, unit=unit, test=test), format)


def compare(
    context: typer.Context,
    paths: options.Paths,
    format: options.CompareFormat = options.CompareFormat.table,
    by: options.By = None,
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    baseline: options.Baseline = None,
    names: options.Names = "",
    where: options.Where = None,
    as_launches: Annotated[
        bool, Option("--as-launches", help="Equal rows are launches of one set-up.")
    ] = False,
    unit: options.Unit = None,
    test: options.Test = None,
    plot: options.Plot = None,
    plot_x: options.PlotX = None,
    html: options.Html = None,
    fail_on_regression: options.FailOnRegression = False,
    fail_on_unclear: options.FailOnUnclear = False,
) -> None:
    """Compare each path with the first, or the sides inside a single path."""
    arguments: list[str] = context.obj
    output = Output(format, plot, plot_x, html)
    compare_options = {
        "by": by,
        "threshold": threshold,
        "baseline": baseline,
        "names": names,
        "where": where or [],
        "as_launches": as_launches,
        "unit": unit,
        "test": test,
    }
    try:
        comparison = output.compare_and_write(paths, compare_options)
    except ChoiceNeeded as error:
        commands = [command_to_paste(arguments, {f"--{option}": value}) for option, value in error.choices]
        raise InputError("\n".join([error.reason, *commands])) from None

    status = apply_gate(comparison, fail_on_regression, fail_on_unclear)
    if status and not comparison.has_baseline:
        sides = [comparison.baseline, *comparison.all_rows["side"].unique()]
        warn([command_to_paste(arguments, {"--baseline": side}) for side in sides])
    raise typer.Exit(status)
