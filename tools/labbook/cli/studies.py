"""`labbook lab` and `new`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument


def lab(folder: Annotated[Path | None, Argument(help="Copy the notebooks here first.")] = None) -> None:
    """Open JupyterLab on the notebooks."""
    from labbook.pages.lab import open_lab

    raise typer.Exit(open_lab(folder))


def new(
    name: Annotated[str, Argument(help="The study is written to NAME.ipynb.")],
    paths: Annotated[list[str] | None, Argument(help="Your results; none gives an example.")] = None,
) -> None:
    """Start a notebook of your own on these results."""
    from labbook.pages.starter import write_study

    print(write_study(name, paths or []))
