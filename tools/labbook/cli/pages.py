"""The commands for notebooks and their pages: `build`, `export`, `lab` and `new`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from benchdata import InputError
from labbook.cli import options
from labbook.messages import say

Out = Annotated[Path, Option(help="The folder for the pages.")]
FailOnClaim = Annotated[bool, Option("--fail-on-claim", help="Exit 1 if a claim does not hold.")]


def build(
    names: Annotated[
        list[str] | None, Argument(help="Such as flash, or a FILE.ipynb; by default the whole workbook.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each notebook that has KEY."),
    ] = None,
    out: Out = Path("reports"),
    fail_on_claim: FailOnClaim = False,
    jobs: Annotated[int, Option(min=1, help="Notebooks at a time; more than 1 needs -p live=false.")] = 1,
) -> None:
    """Run notebooks, and write each one's page, claims and executed copy."""
    from labbook.pages.build import build_reports

    pages, failures = build_reports(names or [], parameter or [], out, jobs)
    list_pages_and_exit(pages, failures, fail_on_claim)


def export(notebooks: list[Path], out: Out = Path("reports"), fail_on_claim: FailOnClaim = False) -> None:
    """Write the pages and claims of notebooks that were already run."""
    from labbook.pages.export import export_pages

    list_pages_and_exit(export_pages(notebooks, out), [], fail_on_claim)


def lab(folder: Annotated[Path | None, Argument(help="Copy the notebooks here first.")] = None) -> None:
    """Open JupyterLab on the notebooks."""
    from labbook.pages.lab import open_lab

    raise typer.Exit(open_lab(folder))


def new(
    name: Annotated[str, Argument(help="The study is written to NAME.ipynb.")],
    paths: Annotated[list[str] | None, Argument(help="Your results; none gives an example.")] = None,
    url: Annotated[str, Option("--url", metavar="URL", help="Of the post that the results are from.")] = "",
    author: Annotated[str, Option(metavar="NAME", help="Of that post.")] = "",
    baseline: options.Baseline = None,
    unit: options.Unit = None,
) -> None:
    """Start a notebook of your own on these results."""
    from labbook.pages.starter import write_post_study, write_study

    if bool(url) != bool(author):
        raise InputError("To credit a post, give both --url and --author.")
    if url:
        print(write_post_study(name, paths or [], url, author, baseline=baseline, unit=unit))
    else:
        print(write_study(name, paths or [], baseline=baseline, unit=unit))


def list_pages_and_exit(pages: list[Path], failures: list[str], fail_on_claim: bool = False) -> NoReturn:
    """Print the pages' paths and what failed, and exit with 1 if anything did."""
    from labbook.pages.claims import refuted

    messages = list(failures)
    for page in pages:
        print(page)
        if fail_on_claim:
            messages += refuted(page)
    say(*messages)
    raise typer.Exit(1 if messages else 0)
