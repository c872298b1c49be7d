"""The workbook's notebooks: their names and their parameters."""

import ast
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from benchdata import InputError
from labbook.locations import NOTEBOOKS
from labbook.pages.ownership import is_our_copy
from labbook.parameters import assignments, coerce_like
from labbook.writing import is_free


def all_notebooks() -> list[Path]:
    """List the notebooks in reading order. Their names start with a number, unlike scratch work."""
    return sorted(NOTEBOOKS.glob("[0-9]*_*.ipynb"), key=lambda path: reading_order(path.name))


def reading_order(name: str) -> str:
    """Return a key that sorts file names by their leading number, so that 10 follows 9."""
    return re.sub(r"^\d+", lambda number: number[0].zfill(9), name)


def named(name: str) -> Path:
    """Find the workbook's notebook with these whole words in its name, as in `pr13496`."""
    matches = _fitting(name)
    exact = [notebook for notebook in matches if notebook.stem.endswith(f"_{name.lower()}")]
    if len(matches) != 1 and len(exact) != 1:
        problem = "fits several notebooks" if matches else "is no notebook"
        choice = ", ".join(notebook.stem for notebook in matches or all_notebooks())
        raise InputError(f"{name!r} {problem}. Choose from {choice}, or name a FILE.ipynb.")
    return (exact or matches)[0]


def _fitting(name: str) -> list[Path]:
    words = re.escape(name.lower().removeprefix("#"))
    return [notebook for notebook in all_notebooks() if re.search(rf"(^|_|_pr){words}(_|$)", notebook.stem)]


def choose(names: list[str]) -> list[Path]:
    """Find the notebooks that a user means by these files and names. No name means the whole workbook."""
    chosen = set(map(_meant_by, names) if names else map(_own_copy_or, all_notebooks()))
    return sorted(chosen, key=lambda path: reading_order(path.name))


def _meant_by(name: str) -> Path:
    """A bare name means one of the workbook's notebooks, or else a file with the ending left off."""
    file = Path(name).expanduser()
    if not name.lower().endswith(".ipynb"):
        own = Path(f"{file}.ipynb")
        if own.is_file() and not _fitting(name):
            return own.resolve()
        return _own_copy_or(named(name))
    if not file.is_file():
        is_shipped = (NOTEBOOKS / file.name).is_file()
        hint = f" For the workbook's own notebook, give its name alone: {file.stem}" if is_shipped else ""
        raise InputError(f"There is no file {name}.{hint}")
    return file.resolve()


def _own_copy_or(notebook: Path) -> Path:
    """In a folder from `labbook lab`, the user's copy stands for the workbook's notebook."""
    copy = Path.cwd() / notebook.name
    return notebook if is_free(copy) or is_our_copy(copy) else copy


def open_notebook(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{path} is not a notebook.") from None
    return notebook


def parameters(notebook: NotebookNode) -> dict[str, Any]:
    """Return the literals that its `parameters` cell assigns, or that papermill put in their place."""
    values: dict[str, Any] = {}
    for cell in notebook.cells:
        if {"parameters", "injected-parameters"} & set(cell.metadata.get("tags", [])):
            values |= _assigned_literals(cell.source)
    return values


def _assigned_literals(source: str) -> dict[str, Any]:
    code = re.sub(r"(?m)^[%!].*", "", source)  # without IPython's own lines
    values = {}
    for node in ast.parse(code).body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            with suppress(ValueError):  # no literal
                values[ast.unparse(target)] = ast.literal_eval(node.value)
    return values


def defaults(notebook: Path) -> dict[str, Any]:
    try:
        return parameters(open_notebook(notebook))
    except SyntaxError as error:
        raise InputError(f"Cannot read the parameters of {notebook.name}: {error}") from None


def assign(settings: list[str], notebooks: list[Path]) -> dict[Path, dict[str, Any]]:
    """Give each `KEY=VALUE` to the notebooks that have that parameter, typed like its default."""
    known = {notebook: defaults(notebook) if settings else {} for notebook in notebooks}
    assigned: dict[Path, dict[str, Any]] = {notebook: {} for notebook in notebooks}
    for name, value in assignments(settings).items():
        takers = [notebook for notebook in notebooks if name in known[notebook]]
        if not takers:
            choice = ", ".join(dict.fromkeys(key for keys in known.values() for key in keys))
            raise InputError(f"{name!r} is no parameter of these notebooks. Choose from {choice}.")
        for notebook in takers:
            assigned[notebook][name] = coerce_like(known[notebook][name], name, value)
    return assigned
