"""`labbook new`: a short notebook on the reader's own results."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

import nbformat

from benchdata.comparison import compare
from benchdata.comparison.inputs import short_names
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.reading import expanded, load
from labbook.exports import escape
from labbook.messages import say
from labbook.pages.frame import TEMPLATES
from labbook.posts import POST_FILE, check_url, describe_post
from labbook.writing import is_free, write_whole


def write_study(name: str, paths: list[str], baseline: str | None = None, unit: str | None = None) -> Path:
    """Write a comparison if the files have sides, and else a look at a single run. Nothing is overwritten."""
    file = _new_notebook_file(name, paths)
    listed = [_seen_from(file.parent, path) for path in paths]
    template = "comparison" if _has_sides(paths, baseline, unit) else "run"
    write_whole({file: _fill(template, file, {"paths": listed, "baseline": baseline, "unit": unit})})
    return file


def write_post_study(
    name: str, paths: list[str], url: str, author: str, baseline: str | None = None, unit: str | None = None
) -> Path:
    """Write a study of somebody's post, and beside it a folder with its results and its credit."""
    file = _new_notebook_file(name, paths)
    folder = file.with_suffix("")
    check_url(url)
    sources = [expanded(path) for path in paths]
    if len(sources) not in (1, 2) or any(source.is_dir() for source in sources):
        raise InputError("Give the posted results as one file with both sides, or as a file for each side.")
    if not is_free(folder):
        raise InputError(f"{folder} exists already. Choose another name.")
    comparison = compare(paths, baseline=baseline, unit=unit)  # a post needs two sides that pair
    if not comparison.has_baseline:
        sides = [comparison.baseline, *comparison.rows["side"].unique()]
        raise ChoiceNeeded("Nothing says which side is the baseline:", [("baseline", side) for side in sides])
    if len(sources) == 2 and comparison.baseline != short_names(paths)[0]:
        sources.reverse()

    names = ["posted.txt"] if len(sources) == 1 else ["before.txt", "after.txt"]
    copies = {folder / name: source.read_bytes() for name, source in zip(names, sources, strict=True)}
    description = describe_post(url, author, names[0], names[-1]).encode()
    parameters = {"post": folder.name, "baseline": baseline if len(sources) == 1 else None, "unit": unit}
    write_whole(copies | {folder / POST_FILE: description, file: _fill("post", file, parameters)})
    return file


def _new_notebook_file(name: str, paths: list[str]) -> Path:
    file = expanded(name.removesuffix(".ipynb") + ".ipynb")
    if file.name == ".ipynb" or "-" in paths:
        raise InputError("A study needs a name, and files that it can read again: labbook new NAME PATH...")
    if not is_free(file):
        raise InputError(f"{file} exists already. Choose another name.")
    return file


def _fill(template: str, file: Path, values: Mapping[str, object]) -> bytes:
    """Return a template with the notebook's name in it, and those of these parameters that are given."""
    notebook = nbformat.read(TEMPLATES / f"{template}.ipynb", as_version=4)
    heading, advice, _reset, parameters = notebook.cells[:4]
    heading.source = heading.source.replace("NAME", escape(file.stem), 1)
    advice.source = advice.source.replace("NAME.ipynb", shlex.quote(file.name).replace("`", "?"))
    for name, value in values.items():
        if value:
            assignment = f"{name} = {json.dumps(value, ensure_ascii=False)}"
            for empty in ('""', "[]"):
                parameters.source = parameters.source.replace(f"\n{name} = {empty}", f"\n{assignment}", 1)
    return f"{nbformat.writes(notebook)}\n".encode()


def _has_sides(paths: list[str], baseline: str | None, unit: str | None) -> bool:
    if not paths:
        return True
    try:
        compare(paths, baseline=baseline, unit=unit)
    except InputError as error:
        load(paths, unit=unit)  # what cannot even be read is an error
        say(f"{error}\nSo this study shows the measurements, and compares nothing.")
        return False
    return True


def _seen_from(folder: Path, path: str) -> str:
    """Relative where the results lie below the notebook, so that the two can be moved together."""
    place, folder = expanded(path).absolute(), folder.absolute()
    return (place.relative_to(folder) if place.is_relative_to(folder) else place).as_posix()
