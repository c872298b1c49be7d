"""The `labbook` command. Results go to standard output, progress and warnings to standard error."""

import io
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from typer import Argument, Option

import labbook
from labbook.errors import InputError
from labbook.measurements import INFO, to_records
from labbook.parameters import assignments
from labbook.readers import load
from labbook.views import exports, terminal
from labbook.views.printed import printed_tables

app = typer.Typer(
    help="A workbook on llama.cpp's softmax and flash attention, and tools to compare benchmarks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ReadFormat = StrEnum("ReadFormat", "table csv json")
CompareFormat = StrEnum("CompareFormat", "table md csv json")
Device = StrEnum("Device", "cpu gpu")
Paths = Annotated[list[str], Argument(help="Files or folders; - is standard input.")]
Out = Annotated[Path, Option(help="The folder for the pages.")]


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
    from labbook.bench import catalogue, run

    if not experiments:
        print(catalogue(device.value))
        return
    options = assignments(parameter or [])
    print_measurements(run(experiments, options, device=device.value, repetitions=repetitions), format)


def print_measurements(measurements: pd.DataFrame, format: ReadFormat) -> None:
    warn(measurements.attrs["warnings"])
    match format:
        case ReadFormat.table:
            print(terminal.render(printed_tables(measurements)))
        case ReadFormat.csv:
            print(exports.csv(measurements))
        case ReadFormat.json:
            print(json.dumps(to_records(measurements), indent=2))


@app.command()
def compare(
    paths: Paths,
    format: CompareFormat = CompareFormat.table,
    by: Annotated[str | None, Option(metavar="SETTING", help="Compare its values.")] = None,
    threshold: Annotated[float, Option(metavar="PERCENT", help="Smaller changes count as the same.")] = 2.0,
) -> None:
    """Compare each path with the first, or the sides inside a single path."""
    comparison = labbook.compare(*paths, by=by, threshold=threshold)
    warn(comparison.warnings)
    match format:
        case CompareFormat.table:
            print(terminal.render(comparison.tables()))
        case CompareFormat.md:
            print(
                exports.markdown(comparison.tables()),
                *map(exports.escape, comparison.warnings),
                sep="\n\n",
            )
        case CompareFormat.csv:
            print(exports.csv(comparison.rows.filter(regex=f"^(?!{INFO})")))
            if not comparison.unpaired.empty:
                warn([terminal.render(comparison.tables()[-1:])])
        case CompareFormat.json:
            print(json.dumps(comparison.to_dict(), indent=2))


def warn(messages: list[str]) -> None:
    for message in messages:
        print(message, file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="labbook")
    except (InputError, OSError) as error:
        warn([f"labbook: {error}"])
        sys.exit(2)
