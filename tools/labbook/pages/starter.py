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
from labbook.writing import is_free, write_whole

TEMPLATES = Path(__file__).with_name("templates")


def write_study(name: str, paths: list[str]) -> Path:
    """A comparison if the files have sides, and otherwise a look at a single run. Nothing is overwritten."""
    file = expanded(name.removesuffix(".ipynb") + ".ipynb")
    if file.name == ".ipynb" or "-" in paths:
        raise InputError("A study needs a name, and files that it can read again: labbook new NAME PATH...")
    if not is_free(file):
        raise InputError(f"{file} exists already. Choose another name.")
    notebook = nbformat.read(
        TEMPLATES / f"{'comparison' if _has_sides(paths) else 'run'}.ipynb", as_version=4
    )
    listed = json.dumps([_seen_from(file.parent, path) for path in paths], ensure_ascii=False)
    heading, advice, _reset, parameters = notebook.cells[:4]
    heading.source = heading.source.replace("NAME", escape(file.stem), 1)
    advice.source = advice.source.replace("NAME.ipynb", shlex.quote(file.name).replace("`", "?"))
    parameters.source = parameters.source.replace("[]", listed, 1)
    write_whole({file: f"{nbformat.writes(notebook)}\n".encode()})
    return file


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
