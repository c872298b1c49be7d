"""`labbook build`: run the notebooks one after another, then write their pages."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from labbook.errors import InputError, RunError
from labbook.locations import NOTEBOOKS
from labbook.reports import catalogue
from labbook.reports.execute import execute
from labbook.reports.pages import export_pages


def build_reports(names: list[str], settings: list[str], out: Path) -> tuple[list[Path], list[str]]:
    """The pages that were written, and a message for each notebook that failed."""
    notebooks = catalogue.choose(names)
    parameters = catalogue.assign(settings, notebooks)
    if out.resolve() == NOTEBOOKS.resolve():
        raise InputError("--out is the notebooks' own folder; the run would overwrite them.")
    out.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks:  # whatever happens next, no older page passes for this build's
        (out / catalogue.page_name(notebook)).unlink(missing_ok=True)
        (out / notebook.name).unlink(missing_ok=True)

    executed, failures = [], []
    for place, notebook in enumerate(notebooks, 1):
        started = time.monotonic()
        copy = out / notebook.name
        fault = execute(notebook, copy, parameters[notebook], progress=sys.stderr.isatty())
        if fault:
            failures.append(f"{notebook.stem} {fault}")
        else:
            executed.append(copy)
        outcome = "failed" if fault else f"{time.monotonic() - started:.0f} s"
        print(f"[{place}/{len(notebooks)}] {notebook.stem}: {outcome}", file=sys.stderr)
    return export_pages(executed, out), failures


def single_page(name: str, parameters: dict[str, Any]) -> bytes:
    """One notebook's page, which links to no other."""
    (notebook,) = catalogue.choose([name])
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, notebook.name)
        if fault := execute(notebook, copy, parameters, progress=False):
            raise RunError(f"{notebook.stem} {fault}")
        return export_pages([copy], Path(folder))[0].read_bytes()
