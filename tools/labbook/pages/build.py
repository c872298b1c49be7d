"""`labbook build`: run the notebooks one after another, and write their pages."""

import os
import pickle
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import nbformat

from benchdata.comparison import Comparison
from benchdata.errors import InputError, RunError
from benchdata.parameters import as_list
from labbook.locations import HANDED_OVER
from labbook.pages import catalogue
from labbook.pages.compiling import compiling_kernels, times_nothing
from labbook.pages.execute import execute
from labbook.pages.linking import INDEX, link_pages
from labbook.pages.ownership import check_replaceable, is_our_copy, mark_as_ours, page_name
from labbook.pages.pages import check_places, export_pages, page_files
from labbook.writing import is_free, write_whole

PATHS = {"paths", "before", "after"}  # the parameters that name files


def build_reports(names: list[str], settings: list[str], out: Path) -> tuple[list[Path], list[str]]:
    """Return the pages that were written, and a message for each notebook that failed."""
    return build_notebooks(catalogue.assign(settings, catalogue.choose(names)), out)


def build_notebooks(parameters: dict[Path, dict[str, Any]], out: Path) -> tuple[list[Path], list[str]]:
    """Do what `build_reports` does, for these notebooks, each with its parameters."""
    notebooks = list(parameters)
    check_places(notebooks, out)
    for notebook in notebooks:
        _check_copy(notebook, out / notebook.name)
    out.mkdir(parents=True, exist_ok=True)

    faults: dict[Path, str | None] = {}

    def build(group: list[Path]) -> None:
        for notebook in group:
            started = time.monotonic()
            faults[notebook] = _build_page(notebook, parameters[notebook], out)
            outcome = "failed" if faults[notebook] else f"{time.monotonic() - started:.0f} s"
            name = notebook.stem if notebook in catalogue.all_notebooks() else notebook
            print(f"[{len(faults)}/{len(notebooks)}] {name}: {outcome}", file=sys.stderr)
        if group:
            link_pages(out, with_index=True)

    first = [notebook for notebook in notebooks if times_nothing(notebook, parameters[notebook])]
    rest = [notebook for notebook in notebooks if notebook not in first]
    with compiling_kernels() if first and set(rest) & set(catalogue.all_notebooks()) else nullcontext():
        build(first[:1])
        if rest and None in faults.values():
            print(f"{out / INDEX} is ready. Reload it later for the other pages.", file=sys.stderr)
        build(first[1:])
    build(rest)
    pages = [out / page_name(notebook) for notebook in notebooks if not faults[notebook]]
    return pages, [f"{notebook.stem} {faults[notebook]}" for notebook in notebooks if faults[notebook]]


def _build_page(notebook: Path, parameters: dict[str, Any], out: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    # A reader's own notebook runs in its folder, as it does in JupyterLab.
    folder = Path.cwd() if notebook in catalogue.all_notebooks() else notebook.parent
    given = parameters if folder == Path.cwd() else _from_here(parameters)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, notebook.name)
        fault = execute(notebook, draft, given, progress=sys.stderr.isatty(), folder=folder)
        if not draft.exists():
            return fault
        executed = catalogue.open_notebook(draft)
    mark_as_ours(executed)
    saved = nbformat.writes(executed).encode()

    page, copy = out / page_name(notebook), out / notebook.name
    failed_copy = copy.with_suffix(".failed.ipynb")
    if not fault:
        write_whole(page_files(executed, notebook, out) | {copy: saved})
        if is_our_copy(failed_copy):
            failed_copy.unlink()
        return None
    if is_free(page):
        write_whole({copy: saved})
        return fault
    if is_free(failed_copy) or is_our_copy(failed_copy):
        write_whole({failed_copy: saved})
    return f"{fault}\n{page} is still that of the last good run."


def comparison_page(comparison: Comparison, parameters: dict[str, Any]) -> bytes:
    """The page of `6_compare`, which links to no other. `parameters` are those that made the comparison."""
    notebook = catalogue.named("compare")
    with tempfile.TemporaryDirectory() as folder:
        copy, made = Path(folder, notebook.name), Path(folder, "comparison")
        made.write_bytes(pickle.dumps(comparison))
        os.environ[HANDED_OVER] = str(made)
        try:
            fault = execute(notebook, copy, parameters, progress=False)
        finally:
            del os.environ[HANDED_OVER]
        if fault:
            raise RunError(f"{notebook.stem} {fault}")
        return export_pages([copy], Path(folder), with_index=False)[0].read_bytes()


def _check_copy(notebook: Path, copy: Path) -> None:
    """The executed copy may replace only an earlier one."""
    catalogue.open_notebook(notebook)
    if copy.exists() and copy.samefile(notebook):
        raise InputError(f"The run would overwrite {copy}. Give --out another folder.")
    check_replaceable(copy)


def _from_here(parameters: dict[str, Any]) -> dict[str, Any]:
    """Paths on the command line start at the current folder, wherever the notebook runs."""
    return parameters | {
        name: [str(Path(path).expanduser().absolute()) for path in as_list(parameters[name])]
        for name in PATHS & parameters.keys()
    }
