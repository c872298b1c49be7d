"""Tell the files that we wrote, and may replace, from a user's own."""

import hashlib
import json
import os
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from benchdata import InputError
from labbook.pages import claims
from labbook.writing import is_free

OUR_MENU = re.compile(rb'<nav aria-label="Pages">\s*(</nav>|<strong>llama-labbook)')


def check_replaceable(file: Path) -> None:
    """Refuse to write a page, its claims or an executed notebook over something else."""
    is_ours = {".html": is_our_page, ".json": _is_our_claims, ".ipynb": is_our_copy}[file.suffix]
    if not is_free(file) and not is_ours(file):
        raise InputError(
            f"That would overwrite {file}, which is not as labbook left it. "
            "Move it away, or give --out another folder."
        )


def check_replaceable_page(file: Path) -> None:
    """Refuse to write a report over a page of the user's own."""
    if not is_free(file) and not is_our_page(file):
        raise InputError(
            f"That would overwrite {file}, which labbook did not write. Give --html another name."
        )


def is_our_page(file: Path) -> bool:
    return file.is_file() and bool(OUR_MENU.search(file.read_bytes()))


def mark_as_ours(copy: NotebookNode, origin: str | None) -> None:
    """Mark an executed notebook. `origin` leads from its folder to the user's own notebook, if any."""
    copy.metadata["labbook"] = {"cells": _fingerprint(copy), "origin": origin}


def is_our_copy(file: Path) -> bool:
    """Tell whether `build` left this executed notebook, and nobody has edited its cells since."""
    try:
        notebook = nbformat.read(file, as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        return False
    return bool(notebook.metadata.get("labbook", {}).get("cells") == _fingerprint(notebook))


def check_same_origin(copy: Path, notebook: Path) -> None:
    """Refuse to replace the page of one of the user's notebooks by that of another with the same name."""
    origin = (
        nbformat.read(copy, as_version=4).metadata["labbook"].get("origin") if is_our_copy(copy) else None
    )
    earlier = copy.parent / origin if origin else notebook
    if earlier.is_file() and not earlier.samefile(notebook):
        raise InputError(
            f"That would overwrite the page of {os.path.normpath(earlier)}. Give --out another folder."
        )


def page_name(notebook: Path) -> str:
    return "index.html" if notebook.stem == "0_start" else f"{notebook.stem}.html"


def _is_our_claims(file: Path) -> bool:
    return claims.read(file) is not None


def _fingerprint(notebook: NotebookNode) -> str:
    sources = [cell.source for cell in notebook.cells if cell.source.strip()]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()
