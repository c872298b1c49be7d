"""The `labbook` command. Results go to standard output, progress and warnings to standard error."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from typer import Argument, Option

from labbook.errors import InputError, RunError
from labbook.measurements import to_records
from labbook.parameters import as_list, assignments
from labbook.presenting import Choices, Output, warn
from labbook.readers import load
from labbook.views import exports, terminal
from labbook.views.printed import printed_tables

app = typer.Typer(
    help="A workbook on llama.cpp's softmax and flash attention, and tools to compare benchmarks.",
    no_args_is_help=True,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ReadFormat = StrEnum("ReadFormat", "table csv json")
CompareFormat = StrEnum("CompareFormat", "table md csv json")
Device = StrEnum("Device", "cpu gpu")
Paths = Annotated[list[str], Argument(help="Files or folders; - is standard input.")]
Out = Annotated[Path, Option(help="The folder for the pages.")]

# What `compare` and `run` share.
By = Annotated[
    str | None, Option(metavar="SETTING", help="The sides are its values; or heading, table, commit.")
]
Threshold = Annotated[float, Option(metavar="PERCENT", help="Smaller changes count as the same.")]
Baseline = Annotated[str | None, Option(metavar="SIDE", help="The side that the others are compared with.")]
Names = Annotated[str, Option(metavar="A,B", help="Your own names for the sides, in the order found.")]
Where = Annotated[
    list[str] | None, Option(metavar="CONDITION", help="Keep rows: fa=1, depth>=4096, model=*Q4*.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Write a figure, as .png or .svg.")]
PlotX = Annotated[str | None, Option(metavar="SETTING", help="The figure's x axis; by default depth or B.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained report.")]
Gate = Annotated[bool, Option("--fail-on-regression", help="Exit 1 on a slower row, or a missing one.")]


@app.command()
def build(
    names: Annotated[list[str] | None, Argument(help="Such as pr13496; all by default.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each notebook that has KEY."),
    ] = None,
    out: Out = Path("reports"),
) -> None:
    """Run the notebooks, and write each one's page and executed copy."""
    from labbook.reports.build import build_reports

    pages, failures = build_reports(names or [], parameter or [], out)
    for page in pages:
        print(page)
    warn(failures)
    raise typer.Exit(1 if failures else 0)


@app.command()
def export(notebooks: list[Path], out: Out = Path("reports")) -> None:
    """Make pages from notebooks that were already run."""
    from labbook.reports.pages import export_pages

    for page in export_pages(notebooks, out):
        print(page)


@app.command()
def lab(
    folder: Annotated[Path | None, Argument(help="Copy the notebooks here first.")] = None,
) -> None:
    """Open JupyterLab on the notebooks."""
    from labbook.reports.lab import open_lab

    raise typer.Exit(open_lab(folder))


@app.command()
def read(paths: Paths, format: ReadFormat = ReadFormat.table) -> None:
    """Print the measurements in benchmark output."""
    print_measurements(load(*paths), format)


@app.command()
def bench(
    experiments: Annotated[list[str] | None, Argument(help="Such as split-k; none lists them.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each experiment that has KEY."),
    ] = None,
    device: Device = Device.cpu,
    repetitions: Annotated[int, Option(min=1)] = 15,
    format: ReadFormat = ReadFormat.table,
) -> None:
    """Time our own softmax and attention."""
    from labbook.bench import catalogue
    from labbook.bench import run as time_kernels

    if not experiments:
        print(catalogue(device.value))
        return
    options = assignments(parameter or [])
    print_measurements(
        time_kernels(experiments, options, device=device.value, repetitions=repetitions), format
    )


def print_measurements(measurements: pd.DataFrame, format: ReadFormat) -> None:
    warn(measurements.attrs["warnings"])
    match format:
        case ReadFormat.table:
            print(terminal.render(printed_tables(measurements)))
        case ReadFormat.csv:
            print(exports.csv(measurements))
        case ReadFormat.json:
            print(exports.json_list(to_records(measurements)))


@app.command()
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
) -> None:
    """Compare each path with the first, or the sides inside a single path."""
    choices = Choices(by, threshold, baseline, as_list(names), where or [], as_launches)
    raise typer.Exit(Output(format, plot, plot_x, html, fail_on_regression).present(paths, choices))


@app.command()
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

    choices = Choices(by, threshold, baseline, as_list(names), where or [])
    output = Output(format, plot, plot_x, html, fail_on_regression, says_sensitivity=True)
    sides = run_in_turn(before, after, out, launches, timeout or None, check=choices.compare)
    raise typer.Exit(output.present(sides, choices))


@app.command()
def tiny_model(
    path: Annotated[Path, Argument(help="The GGUF file to write.")] = Path("tiny.gguf"),
    layers: Annotated[int, Option(min=1, max=256)] = 4,
) -> None:
    """Write a tiny model with random weights, to try llama.cpp's benchmarks without a download."""
    from labbook.llamacpp.model import write_tiny_model

    print(write_tiny_model(path, layers))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="labbook")
    except (InputError, OSError) as error:
        warn([f"labbook: {error}"])
        sys.exit(2)
    except RunError as error:
        warn([f"labbook: {error}"])
        sys.exit(1)
