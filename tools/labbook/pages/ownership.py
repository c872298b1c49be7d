"""Tell the files that we wrote, and may replace, from a user's own."""

import hashlib
import json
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


def is_our_page(file: Path) -> bool:
    return file.is_file() and bool(OUR_MENU.search(file.read_bytes()))


def mark_as_ours(copy: NotebookNode) -> None:
    copy.metadata["labbook"] = {"cells": _fingerprint(copy)}


def is_our_copy(file: Path) -> bool:
    """Tell whether `build` left this executed notebook, and nobody has edited its cells since."""
    try:
        notebook = nbformat.read(file, as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        return False
    if "labbook" in notebook.metadata:
        return bool(notebook.metadata["labbook"] == {"cells": _fingerprint(notebook)})
    # Stored folders have copies without a mark. Only `build` gave papermill an absolute path, beside a page.
    was_built_here = notebook.metadata.get("papermill", {}).get("output_path") == str(file.absolute())
    has_new_cells = any("papermill" not in cell.metadata for cell in notebook.cells)
    return was_built_here and not has_new_cells and is_our_page(file.with_name(page_name(file)))


def page_name(notebook: Path) -> str:
    return "index.html" if notebook.stem == "0_start" else f"{notebook.stem}.html"


def _is_our_claims(file: Path) -> bool:
    return claims.read(file) is not None


def _fingerprint(notebook: NotebookNode) -> str:
    sources = [cell.source for cell in notebook.cells if cell.source.strip()]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()
