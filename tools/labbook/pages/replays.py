"""The page that ends a replay: the recipe's notebook, on all of its runs."""

from pathlib import Path

from benchdata import InputError
from benchdata.formats.run_record import AFTER, BEFORE
from benchdata.reading import runs_among
from labbook.locations import DATA
from labbook.pages import catalogue
from labbook.pages.build import build_notebooks
from labbook.pages.frame import TEMPLATES

PLAIN_PAGE = TEMPLATES / "replay.ipynb"


def find_notebook(recipe: Path, name: str) -> Path:
    """Return the notebook that a recipe names: a FILE.ipynb beside it, or one of the workbook's.

    Without a name, one of our recipes has the notebook of its pull request, and any other a plain page.
    """
    if name.lower().endswith(".ipynb"):
        [notebook] = catalogue.choose([str(recipe.parent / name)])
    elif name or recipe.is_relative_to(DATA):
        notebook = catalogue.named(name or recipe.stem)
    else:
        notebook = PLAIN_PAGE
    parameters = catalogue.defaults(notebook).keys()
    if "replay" not in parameters and not {BEFORE, AFTER} <= parameters:
        raise InputError(
            f"{notebook.name} needs the parameters before and after, or replay. labbook new --url writes one."
        )
    return notebook


def build_replay_page(
    notebook: Path, runs: list[Path], out: Path, title: str
) -> tuple[list[Path], list[str]]:
    """Build a notebook with these run folders as its sides. Return its page, or a message on its failure."""
    sides = {
        BEFORE: [str(run / BEFORE) for run in runs],
        AFTER: [str(run.folder / run.names[-1]) for run in runs_among(runs)],  # of more sides, the last
    }
    offered = sides | {"replay": str(out), "live": False, "title": title}
    known = catalogue.defaults(notebook)
    return build_notebooks({notebook: {name: value for name, value in offered.items() if name in known}}, out)
