"""The commands for results that already exist: `read` and `compare`."""

from typing import Annotated

import typer
from typer import Option

from benchdata.comparison import DEFAULT_THRESHOLD
from benchdata.reading import load
from labbook.cli import options
from labbook.cli.output import Report, apply_gate, command_to_paste, print_measurements
from labbook.messages import say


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
    report = Report(format, plot, plot_x, html)
    comparison = report.compare_and_write(paths, options.for_compare(context))
    status = apply_gate(comparison, fail_on_regression, fail_on_unclear)
    if status and not comparison.has_baseline:
        sides = [comparison.baseline, *comparison.all_rows["side"].unique()]
        say(*(command_to_paste(context.obj, {"--baseline": side}) for side in sides))
    raise typer.Exit(status)
