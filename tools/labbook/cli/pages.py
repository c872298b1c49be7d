"""`labbook build` and `export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labbook.cli.arguments import Out
from labbook.cli.presenting import warn

ClaimGate = Annotated[bool, Option("--fail-on-claim", help="Exit 1 if a claim does not hold.")]


def build(
    names: Annotated[
        list[str] | None, Argument(help="Such as pr13496, or a FILE.ipynb; by default the whole workbook.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each notebook that has KEY."),
    ] = None,
    out: Out = Path("reports"),
    fail_on_claim: ClaimGate = False,
) -> None:
    """Run notebooks, and write each one's page, claims and executed copy."""
    from labbook.pages.build import build_reports

    finish(*build_reports(names or [], parameter or [], out), fail_on_claim)


def export(notebooks: list[Path], out: Out = Path("reports"), fail_on_claim: ClaimGate = False) -> None:
    """Write the pages and claims of notebooks that were already run."""
    from labbook.pages.export import export_pages

    finish(export_pages(notebooks, out), [], fail_on_claim)


def finish(pages: list[Path], failures: list[str], fail_on_claim: bool = False) -> None:
    from labbook.pages.claims import refuted

    for page in pages:
        print(page)
        failures += refuted(page) if fail_on_claim else []
    warn(failures)
    raise typer.Exit(1 if failures else 0)
