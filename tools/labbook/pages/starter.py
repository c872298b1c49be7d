"""`labbook new`: a short notebook on the reader's own results."""

import json
import shlex
import sys
from pathlib import Path

import nbformat

from benchdata import InputError
from benchdata.comparison import compare
from benchdata.reading import expanded, load
from benchdata.show.exports import escape
from labbook.pages.frame import TEMPLATES
from labbook.posts import POST_FILE, check_url, describe_post
from labbook.writing import is_free, write_whole


def write_study(name: str, paths: list[str]) -> Path:
    """Write a comparison if the files have sides, and else a look at a single run. Nothing is overwritten."""
    file = _new_notebook_file(name, paths)
    listed = [_seen_from(file.parent, path) for path in paths]
    write_whole({file: _fill("comparison" if _has_sides(paths) else "run", file, "[]", listed)})
    return file


def write_post_study(name: str, paths: list[str], url: str, author: str) -> Path:
    """Write a study of somebody's post, and beside it a folder with its results and its credit."""
    file = _new_notebook_file(name, paths)
    folder = file.with_suffix("")
    check_url(url)
    sources = [expanded(path) for path in paths]
    if len(sources) not in (1, 2) or any(source.is_dir() for source in sources):
        raise InputError("Give the posted results as one file with both sides, or as a file for each side.")
    if not is_free(folder):
        raise InputError(f"{folder} exists already. Choose another name.")
    compare(paths)  # a post needs two sides that pair

    names = ["posted.txt"] if len(sources) == 1 else ["before.txt", "after.txt"]
    copies = {folder / name: source.read_bytes() for name, source in zip(names, sources, strict=True)}
    description = describe_post(url, author, names[0], names[-1]).encode()
    write_whole(
        copies | {folder / POST_FILE: description, file: _fill("post", file, '"FOLDER"', folder.name)}
    )
    return file


def _new_notebook_file(name: str, paths: list[str]) -> Path:
    file = expanded(name.removesuffix(".ipynb") + ".ipynb")
    if file.name == ".ipynb" or "-" in paths:
        raise InputError("A study needs a name, and files that it can read again: labbook new NAME PATH...")
    if not is_free(file):
        raise InputError(f"{file} exists already. Choose another name.")
    return file


def _fill(template: str, file: Path, placeholder: str, value: object) -> bytes:
    """Return a template with the notebook's name in it, and this value as its first parameter."""
    notebook = nbformat.read(TEMPLATES / f"{template}.ipynb", as_version=4)
    heading, advice, _reset, parameters = notebook.cells[:4]
    heading.source = heading.source.replace("NAME", escape(file.stem), 1)
    advice.source = advice.source.replace("NAME.ipynb", shlex.quote(file.name).replace("`", "?"))
    parameters.source = parameters.source.replace(placeholder, json.dumps(value, ensure_ascii=False), 1)
    return f"{nbformat.writes(notebook)}\n".encode()


def _has_sides(paths: list[str]) -> bool:
    if not paths:
        return True
    try:
        compare(paths)
    except InputError as error:
        load(paths)  # what cannot even be read is an error
        print(f"{error}\nSo this study shows the measurements, and compares nothing.", file=sys.stderr)
        return False
    return True


def _seen_from(folder: Path, path: str) -> str:
    """Relative where the results lie below the notebook, so that the two can be moved together."""
    place, folder = expanded(path).absolute(), folder.absolute()
    return (place.relative_to(folder) if place.is_relative_to(folder) else place).as_posix()
