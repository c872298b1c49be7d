"""Say whose figures a notebook shows.

A note's output also carries facts for the page, under `labbook` in its metadata:
`posted` (whether the figures are the posted ones), `captions` (by cell tag) `colophon`, and `results`
for its JSON file.
"""

import hashlib
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display
from markupsafe import Markup

from benchdata.formats.runs import run_at
from benchdata.problems import Problem
from benchdata.reading import about_runs, expanded, files_in, subfolders
from benchdata.show import html
from benchdata.table import to_records
from labbook.locations import DATA, ROOT

PACKAGES = ["llama-labbook", "numpy", "pandas", "matplotlib", "seaborn", "papermill"]
YOUR_FILES = "Read from your files."


def show(markup: Markup, **facts: Any) -> None:
    if get_ipython() is None:  # a plain script
        print(markup.striptags())
    else:
        display(
            {"text/html": str(markup), "text/plain": markup.striptags()},
            metadata={"labbook": facts},
            raw=True,
        )


def warn(message: str) -> None:
    show(html.warnings([message]))


def add_to_json(**tables: pd.DataFrame) -> None:
    """Put these tables, by name, into the JSON file beside the notebook's page."""
    show(Markup(), results={name: to_records(table) for name, table in tables.items()})


def show_origin(
    sentence: str,
    origin: str,
    paths: Sequence[Any],
    title: Any,
    problems: Sequence[Problem] = (),
    commands: Sequence[str] = (),
) -> None:
    """Open a notebook with a `sentence` on its figures. `origin` is the short form, for captions."""
    show(
        _opening(sentence, title, problems) + html.facts(about_runs(paths)),
        posted=origin != YOUR_FILES,
        captions={"data": origin, "derived": f"Derived from figures {origin[0].lower()}{origin[1:]}"},
        colophon=provenance(paths) | {"Posted commands": commands},
    )


def show_ours(sentence: str, ran: Sequence[str]) -> None:
    """Say what we measured. On a page, the note moves below each of the next outputs tagged `ours`."""
    note = Markup('<p class="source">{}</p>').format(sentence)
    show(note, captions={"ours": sentence}, colophon={"Our own measurements": ran})


def _opening(sentence: str, title: Any, problems: Sequence[Problem]) -> Markup:
    lead = "" if title in (None, "") else Markup('<strong class="run-title">{}. </strong>').format(title)
    note = Markup('<p class="source tex2jax_ignore">{}{}</p>').format(lead, sentence)
    return note + html.warnings(map(str, problems))


def provenance(paths: Sequence[Any]) -> dict[str, Sequence[str]]:
    """What it takes to make a page again."""
    inputs: dict[Path, list[Path]] = {}  # a run's many files count as one input
    for path in map(expanded, paths):
        listed = files_in(path) or [file for folder in subfolders(path) for file in files_in(folder)]
        files = [file for file in listed if file.is_file()]
        inputs |= {path: files} if run_at(path) else {file: [file] for file in files}
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in PACKAGES)]
    return {
        "Inputs, each with the start of its SHA-256": [
            f"{shown_path(path)} {hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:10]}"
            for path, files in inputs.items()
        ],
        "Versions": [", ".join(versions)],
    }


def shown_path(path: str | Path) -> str:
    """Our own files go by their place in the project, wherever that is installed."""
    return Path(path).relative_to(ROOT).as_posix() if Path(path).is_relative_to(DATA) else str(path)
