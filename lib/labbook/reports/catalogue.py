"""The workbook's notebooks: their names, their pages and their parameters."""

import ast
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from labbook.errors import InputError
from labbook.locations import NOTEBOOKS
from labbook.parameters import assignments, like


def all_notebooks() -> list[Path]:
    """In reading order. Their names start with a number, which a reader's scratch work does not."""
    return sorted(NOTEBOOKS.glob("[0-9]*_*.ipynb"))


def page_name(notebook: Path) -> str:
    return "index.html" if notebook.stem == "0_start" else f"{notebook.stem}.html"


def choose(names: list[str]) -> list[Path]:
    """These files, or the workbook's notebooks with these whole words in their names, as in `pr13496`."""
    notebooks = all_notebooks()
    chosen = set()
    for name in names:
        if name.lower().endswith(".ipynb") and (file := Path(name).expanduser().resolve()).is_file():
            chosen.add(file)
            continue
        if name.lower().endswith(".ipynb") and Path(name).parent.name not in ("", "notebooks"):
            raise InputError(f"There is no file {name}.")
        words = re.escape(Path(name).name.lower().removesuffix(".ipynb").removeprefix("#"))
        matches = [n for n in notebooks if re.search(rf"(^|_|_pr){words}(_|$)", n.stem)]
        exact = [n for n in matches if n.stem.endswith(f"_{name.lower()}")]
        if len(matches) != 1 and len(exact) != 1:
            problem = "fits several notebooks" if matches else "is no notebook"
            choice = ", ".join(notebook.stem for notebook in matches or notebooks)
            raise InputError(f"{name!r} {problem}. Choose from {choice}, or name a FILE.ipynb.")
        chosen.add((exact or matches)[0])
    return sorted(chosen, key=lambda path: path.name) or notebooks


def open_notebook(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{path} is not a notebook.") from None
    return notebook


def parameters(notebook: NotebookNode) -> dict[str, Any]:
    """The literals that its `parameters` cell assigns, or that papermill put in their place."""
    values = {}
    for cell in notebook.cells:
        if {"parameters", "injected-parameters"} & set(cell.metadata.get("tags", [])):
            code = re.sub(r"(?m)^[%!].*", "", cell.source)  # without IPython's own lines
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
            assigned[notebook][name] = like(known[notebook][name], name, value)
    return assigned
