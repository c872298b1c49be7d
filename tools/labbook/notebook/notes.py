"""Show the notes that say whose results a notebook has.

A note's output also carries facts for the notebook's page, under `labbook` in its metadata:

- posted: false if the results are the reader's own.
- captions: for each cell tag, the caption of such a cell's output.
- colophon: the lines of each section at the end of the page.
- results: tables for the page's JSON file.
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
from benchdata.reading import expanded, files_in, subfolders
from benchdata.show import html
from benchdata.show.run_facts import about_runs
from benchdata.table import to_records
from labbook.locations import DATA, ROOT

PACKAGES = ["llama-labbook", "numpy", "pandas", "matplotlib", "seaborn", "papermill"]
YOUR_FILES = "Read from your files."


def show(markup: Markup, **facts: Any) -> None:
    """Display HTML with these facts in its metadata. Outside IPython, print its text."""
    if get_ipython() is None:
        print(markup.striptags())
        return
    formats = {"text/html": str(markup), "text/plain": markup.striptags()}
    display(formats, metadata={"labbook": facts}, raw=True)


def warn(message: str) -> None:
    """Show `message` as a warning, in the notebook and on its page."""
    show(html.warnings([message]))


def add_to_json(**tables: pd.DataFrame) -> None:
    """Put each table into the JSON file beside the notebook's page, under the name of its keyword."""
    show(Markup(), results={name: to_records(table) for name, table in tables.items()})


def show_origin(
    sentence: str,
    origin: str,
    paths: Sequence[str | Path],
    title: str | None,
    problems: Sequence[Problem] = (),
    commands: Sequence[str] = (),
    with_facts: bool = True,
) -> None:
    """Show the note that opens a notebook.

    - sentence: says where the results come from.
    - origin: a short form of that sentence, for captions.
    - paths, commands: the input and the posted commands that made it, for the end of the page.
    - title: the reader's name for this run, if there is one.
    - problems: what is in doubt about the input.
    - with_facts: list the commits, commands and machine of the runs among the paths.
    """
    lead = Markup()
    if title not in (None, ""):
        lead = Markup('<strong class="run-title">{}. </strong>').format(title)
    note = Markup('<p class="source tex2jax_ignore">{}{}</p>').format(lead, sentence)
    note += html.warnings(map(str, problems))
    if with_facts:
        note += html.facts(about_runs(paths))

    captions = {"data": origin, "derived": f"Derived from results {lower_first(origin)}"}
    colophon = {
        "Inputs, each with the start of its SHA-256": _checksums(paths),
        "Versions": [_versions()],
        "Posted commands": commands,
    }
    show(note, posted=origin != YOUR_FILES, captions=captions, colophon=colophon)


def show_ours(sentence: str, commands: Sequence[str]) -> None:
    """Say what we measured. On a page, the note moves below each of the next outputs tagged `ours`."""
    note = Markup('<p class="source">{}</p>').format(sentence)
    show(note, captions={"ours": sentence}, colophon={"Our own measurements": commands})


def display_path(path: str | Path) -> str:
    """Name one of our data files by its place in the project, and any other path as it was given."""
    if Path(path).is_relative_to(DATA):
        return Path(path).relative_to(ROOT).as_posix()
    return str(path)


def lower_first(sentence: str) -> str:
    """Make the first letter small, so that the sentence can continue another."""
    return sentence[0].lower() + sentence[1:]


def _checksums(paths: Sequence[str | Path]) -> list[str]:
    """List each input file with its checksum. The many files of a `labbook run` count as one input."""
    inputs: dict[Path, list[Path]] = {}
    for path in map(expanded, paths):
        listed = files_in(path) or [file for folder in subfolders(path) for file in files_in(folder)]
        files = [file for file in listed if file.is_file()]
        if run_at(path):
            inputs[path] = files
        else:
            inputs |= {file: [file] for file in files}

    lines = []
    for path, files in inputs.items():
        content = b"".join(file.read_bytes() for file in files)
        lines.append(f"{display_path(path)} {hashlib.sha256(content).hexdigest()[:10]}")
    return lines


def _versions() -> str:
    packages = [f"{name} {version(name)}" for name in PACKAGES]
    return ", ".join([f"Python {platform.python_version()}", *packages])
