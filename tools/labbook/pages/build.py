"""`labbook build`: run the notebooks, and write their pages."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode

from benchdata import InputError
from labbook.errors import RunError
from labbook.messages import say
from labbook.pages import catalogue
from labbook.pages.execute import execute, kill_kernels
from labbook.pages.export import check_places, export_pages, page_files
from labbook.pages.linking import link_pages
from labbook.pages.ownership import check_replaceable, check_same_origin, is_our_copy, mark_as_ours, page_name
from labbook.parameters import as_list
from labbook.writing import is_free, write_whole

PATHS = {"paths", "before", "after", "replay"}  # the parameters that name files


class Execution(NamedTuple):
    """What came of running a notebook. `executed` is None if it did not even start."""

    notebook: Path
    executed: NotebookNode | None
    fault: str | None
    seconds: float


def build_reports(
    names: list[str], settings: list[str], out: Path, jobs: int = 1
) -> tuple[list[Path], list[str]]:
    """Build the notebooks with these names, given settings such as `live=false`."""
    parameters = catalogue.assign(settings, catalogue.choose(names))
    if jobs > 1 and any((catalogue.defaults(path) | given).get("live") for path, given in parameters.items()):
        raise InputError("Notebooks that run at once disturb each other's timings. Add -p live=false.")
    return build_notebooks(parameters, out, jobs)


def build_notebooks(
    parameters: dict[Path, dict[str, Any]], out: Path, jobs: int = 1
) -> tuple[list[Path], list[str]]:
    """Run each notebook with its parameters, `jobs` at a time. Returns the pages, and each failure."""
    notebooks = list(parameters)
    check_places(notebooks, out)
    for notebook in notebooks:
        _check_copy(notebook, out / notebook.name)
    out.mkdir(parents=True, exist_ok=True)

    pages, failures = [], []
    with _running(parameters, jobs) as executions:
        for number, execution in enumerate(executions, 1):
            notebook = execution.notebook
            if fault := _write_files(execution, out):
                failures.append(f"{notebook.stem} {fault}")
            else:
                pages.append(out / page_name(notebook))
            link_pages(out, with_index=True)  # so that the finished pages can be read meanwhile
            name = notebook.stem if notebook in catalogue.all_notebooks() else notebook
            outcome = "failed" if fault else f"{execution.seconds:.0f} s"
            say(f"[{number}/{len(notebooks)}] {name}: {outcome}")
    return pages, failures


@contextmanager
def _running(parameters: dict[Path, dict[str, Any]], jobs: int) -> Iterator[Iterator[Execution]]:
    """Give the executions in order. Each notebook has a process of its own, for which a thread waits."""

    def run(notebook: Path) -> Execution:
        return _run(notebook, parameters[notebook], progress=jobs == 1 and sys.stderr.isatty())

    if jobs == 1:
        yield map(run, parameters)
        return
    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield pool.map(run, parameters)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            kill_kernels()


def _run(notebook: Path, parameters: dict[str, Any], progress: bool) -> Execution:
    started = time.monotonic()
    # A reader's own notebook runs in its folder, as it does in JupyterLab.
    folder = Path.cwd() if notebook in catalogue.all_notebooks() else notebook.parent
    given = parameters if folder == Path.cwd() else _from_here(parameters)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, notebook.name)
        fault = execute(notebook, draft, given, progress=progress, folder=folder)
        executed = catalogue.open_notebook(draft) if draft.exists() else None
    return Execution(notebook, executed, fault, time.monotonic() - started)


def _write_files(execution: Execution, out: Path) -> str | None:
    """Write a notebook's page, claims and executed copy. Returns what went wrong, if anything did."""
    notebook, executed, fault, _ = execution
    if executed is None:
        return fault
    is_workbooks = notebook in catalogue.all_notebooks()
    mark_as_ours(executed, None if is_workbooks else _path_from(out, notebook))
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


def comparison_page(parameters: dict[str, Any]) -> bytes:
    """Run `6_compare` with these parameters, and return its page, which links to no other."""
    notebook = catalogue.named("compare")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, notebook.name)
        fault = execute(notebook, copy, parameters, progress=False)
        if fault:
            raise RunError(f"{notebook.stem} {fault}")
        return export_pages([copy], Path(folder), with_index=False)[0].read_bytes()


def _check_copy(notebook: Path, copy: Path) -> None:
    """The executed copy may replace only an earlier one."""
    catalogue.open_notebook(notebook)
    if copy.exists() and copy.samefile(notebook):
        raise InputError(f"The run would overwrite {copy}. Give --out another folder.")
    check_replaceable(copy)
    check_same_origin(copy, notebook)


def _path_from(folder: Path, file: Path) -> str:
    """Lead to a file by a relative path, which holds when both move. Another drive has none."""
    folder, file = folder.resolve(), file.resolve()
    return os.path.relpath(file, folder) if file.anchor == folder.anchor else str(file)


def _from_here(parameters: dict[str, Any]) -> dict[str, Any]:
    """Paths on the command line start at the current folder, wherever the notebook runs."""
    return parameters | {
        name: [str(Path(path).expanduser().absolute()) for path in as_list(parameters[name])]
        for name in PATHS & parameters.keys()
    }
