"""The workbook's notebooks: their names, their pages and their parameters."""

import ast
import re
from pathlib import Path
from typing import Any

import nbformat

from labbook.errors import InputError
from labbook.locations import NOTEBOOKS
from labbook.parameters import assignments, like


def all_notebooks() -> list[Path]:
    """In reading order. Their names start with a number, which a reader's scratch work does not."""
    return sorted(NOTEBOOKS.glob("[0-9]*_*.ipynb"))


def page_name(notebook: Path) -> str:
    return "index.html" if notebook.stem == "0_start" else f"{notebook.stem}.html"


def choose(names: list[str]) -> list[Path]:
    """The notebooks with these names, or with these whole words in them, as in `pr13496`."""
    notebooks = all_notebooks()
    chosen = set()
    for name in names:
        words = re.escape(Path(name).name.lower().removesuffix(".ipynb").removeprefix("#"))
        matches = [n for n in notebooks if re.search(rf"(^|_|_pr){words}(_|$)", n.stem)]
        exact = [n for n in matches if n.stem.endswith(f"_{name.lower()}")]
        if len(matches) != 1 and len(exact) != 1:
            problem = "fits several notebooks" if matches else "is no notebook"
            choice = ", ".join(notebook.stem for notebook in matches or notebooks)
            raise InputError(f"{name!r} {problem}. Choose from {choice}.")
        chosen.add((exact or matches)[0])
    return sorted(chosen) or notebooks


def defaults(notebook: Path) -> dict[str, Any]:
    """The literals that the notebook's `parameters` cell assigns."""
    try:
        cells = nbformat.read(notebook, as_version=4).cells
        code = "\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", []))
        nodes = [node for node in ast.parse(code).body if isinstance(node, ast.Assign)]
        return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in nodes}
    except (ValueError, SyntaxError) as error:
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
