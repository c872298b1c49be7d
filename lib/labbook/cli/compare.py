"""`labbook compare`."""

from typing import Annotated

import typer
from typer import Option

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
    Threshold,
    Where,
)
from labbook.cli.presenting import Output
from labbook.comparison import Options


def compare(
    paths: Paths,
    format: CompareFormat = CompareFormat.table,
    by: By = None,
    threshold: Threshold = 2.0,
    baseline: Baseline = None,
    names: Names = "",
    where: Where = None,
    as_launches: Annotated[
        bool, Option("--as-launches", help="Equal rows are launches of one set-up.")
    ] = False,
    plot: Plot = None,
    plot_x: PlotX = None,
    html: Html = None,
    fail_on_regression: Gate = False,
    fail_on_unclear: StrictGate = False,
) -> None:
    """Compare each path with the first, or the sides inside a single path."""
    options = Options(by, threshold, baseline, names, where or [], as_launches)
    output = Output(format, plot, plot_x, html, fail_on_regression, fail_on_unclear)
    raise typer.Exit(output.present(paths, options))
