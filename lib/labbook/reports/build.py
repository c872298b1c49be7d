"""`labbook build`: run the notebooks one after another, and write their pages."""

import os
import pickle
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from labbook.comparison import Comparison
from labbook.errors import InputError, RunError
from labbook.locations import HANDED_OVER
from labbook.parameters import as_list
from labbook.reports import catalogue
from labbook.reports.compiling import compiling_kernels, times_nothing
from labbook.reports.execute import execute
from labbook.reports.linking import INDEX, link_pages
from labbook.reports.pages import check_places, export_pages, write_page

PATHS = {"paths", "before", "after"}  # the parameters that name files


def build_reports(names: list[str], settings: list[str], out: Path) -> tuple[list[Path], list[str]]:
    """The pages that were written, and a message for each notebook that failed."""
    return build_notebooks(catalogue.assign(settings, catalogue.choose(names)), out)


def build_notebooks(parameters: dict[Path, dict[str, Any]], out: Path) -> tuple[list[Path], list[str]]:
    """The same for these notebooks, each with its parameters."""
    notebooks = list(parameters)
    check_places(notebooks, out)
    for notebook in notebooks:
        _check_copy(notebook, out / notebook.name)
    out.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks:  # whatever happens next, no older page passes for this build's
        page = out / catalogue.page_name(notebook)
        for file in (page, page.with_suffix(".json"), out / notebook.name):
            file.unlink(missing_ok=True)

    faults: dict[Path, str | None] = {}

    def build(group: list[Path]) -> None:
        for notebook in group:
            started = time.monotonic()
            faults[notebook] = _build_page(notebook, parameters[notebook], out)
            outcome = "failed" if faults[notebook] else f"{time.monotonic() - started:.0f} s"
            print(f"[{len(faults)}/{len(notebooks)}] {notebook.stem}: {outcome}", file=sys.stderr)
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
    pages = [out / catalogue.page_name(notebook) for notebook in notebooks if not faults[notebook]]
    return pages, [f"{notebook.stem} {faults[notebook]}" for notebook in notebooks if faults[notebook]]


def _build_page(notebook: Path, parameters: dict[str, Any], out: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    # A reader's own notebook runs in its folder, as it does in JupyterLab.
    folder = Path.cwd() if notebook in catalogue.all_notebooks() else notebook.parent
    given, copy = parameters if folder == Path.cwd() else _from_here(parameters), out / notebook.name
    fault = execute(notebook, copy, given, progress=sys.stderr.isatty(), folder=folder)
    if not fault:
        write_page(catalogue.open_notebook(copy), copy, out)
    return fault


def comparison_page(comparison: Comparison, parameters: dict[str, Any]) -> bytes:
    """The page of `6_compare`, which links to no other. `parameters` are those that made the comparison."""
    (notebook,) = catalogue.choose(["compare"])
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
    if copy.exists() and (
        copy.samefile(notebook) or "papermill" not in catalogue.open_notebook(copy).metadata
    ):
        raise InputError(f"The run would overwrite {copy}. Give --out another folder.")


def _from_here(parameters: dict[str, Any]) -> dict[str, Any]:
    """Paths on the command line start at the current folder, wherever the notebook runs."""
    return parameters | {
        name: [str(Path(path).expanduser().absolute()) for path in as_list(parameters[name])]
        for name in PATHS & parameters.keys()
    }
