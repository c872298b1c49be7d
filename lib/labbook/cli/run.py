"""`labbook run`, and `tiny-model` to try it on."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labbook.cli.arguments import (
    Baseline,
    By,
    CompareFormat,
    Gate,
    Html,
    Names,
    Plot,
    PlotX,
    Threshold,
    Where,
)
from labbook.cli.presenting import Output
from labbook.comparison import Options, compare


def run(
    before: Annotated[str, Option(metavar="COMMAND", help="The baseline's benchmark, in quotes.")],
    after: Annotated[str, Option(metavar="COMMAND", help="The same with your change.")],
    out: Annotated[Path, Option(metavar="DIR", help="Keeps every launch. The same command resumes.")],
    launches: Annotated[int, Option(min=1, max=100_000, help="For each side.")] = 10,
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
) -> None:
    """Launch two benchmark commands in turn, and compare them."""
    from labbook.llamacpp.experiment import run_in_turn

    options = Options(by, threshold, baseline, names, where or [])
    output = Output(format, plot, plot_x, html, fail_on_regression, says_sensitivity=True)
    sides = run_in_turn(
        before, after, out, launches, timeout or None, check=lambda paths: compare(paths, **asdict(options))
    )
    raise typer.Exit(output.present(sides, options))


def tiny_model(
    path: Annotated[Path, Argument(help="The GGUF file to write.")] = Path("tiny.gguf"),
    layers: Annotated[int, Option(min=1, max=256)] = 4,
) -> None:
    """Write a tiny model with random weights, to try llama.cpp's benchmarks without a download."""
    from labbook.llamacpp.model import write_tiny_model

    print(write_tiny_model(path, layers))
