"""Read files, folders and standard input."""

import io
import os
import sqlite3
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, BinaryIO

import pandas as pd
from bs4.dammit import UnicodeDammit

from benchdata.errors import InputError
from benchdata.formats import runs
from benchdata.formats.scanner import Found, collect, scan
from benchdata.identity import identify
from benchdata.problems import Kind, Problem, add_problems, problems_in
from benchdata.table import ROUND, to_frame
from benchdata.text import sql
from benchdata.text.captions import Given
from benchdata.text.json_objects import MAX_DEPTH, TooDeep
from benchdata.text.marks import LABELS, settle_labels
from benchdata.text.side_words import in_file_name

Location = str | os.PathLike[str]
Source = Location | IO[Any] | Iterable["Source"]  # a path, an open file, or a list of them

ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # for a text without a byte order mark, in this order
NOTHING_GIVEN = Given()
MAX_FILE_BYTES = 256 * 10**6
MAX_PROBLEMS = 20  # of one kind, for one path
EXPECTED = (
    "Expected the output of a llama.cpp benchmark, a timing block or a comparison table. "
    "For a table of your own, --unit and --test say what it holds."
)


def read(*paths: Source, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Read the measurements in these files into a DataFrame, one per row.

    - paths: files, open files or lists of them. A folder means its files, and `-` standard input.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.

    A line that looks like a result and cannot be read gives a warning. It is also kept in the column
    `problems`, which `problems_in` lists. A path with no measurement at all raises InputError.
    """
    measurements = load(*paths, unit=unit, test=test)
    for problem in problems_in(measurements):
        warnings.warn(str(problem), stacklevel=2)
    return measurements


def load(*paths: Source, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Do what `read` does, for callers that show the problems themselves."""
    given = Given(unit, test)
    frames = [_read_source(source, given) for source in _each(paths)]
    if not frames:
        raise InputError("Name at least one file or folder to read.")
    return identify(pd.concat(frames, ignore_index=True).infer_objects())


def parse(text: str, source: str, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Do what `load` does, for a text that goes by the name `source`."""
    opened = io.StringIO(text)
    opened.name = source
    return load(opened, unit=unit, test=test)


def expanded(path: Location) -> Path:
    """The path with `~` spelled out."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)


def files_in(path: Location) -> list[Path]:
    """A file itself, or a folder's files without the hidden ones."""
    place = expanded(path)
    if run := runs.run_at(place):
        return [file for launch in run.launches for file in runs.output_files(run.folder, launch)]
    if not place.is_dir():
        return [place]
    return sorted(file for file in place.iterdir() if file.is_file() and file.name[0] != ".")


def subfolders(place: Path) -> list[Path]:
    return sorted(folder for folder in place.iterdir() if folder.is_dir() and folder.name[0] != ".")


def about_runs(*sources: Source) -> list[str]:
    """The commits, commands and machine of those sources that are the folder of a run."""
    return runs.about(expanded(path) for path in _each(sources) if isinstance(path, str | os.PathLike))


def scan_bytes(data: bytes, source: str, given: Given) -> Found:
    if not data:
        return [], []
    try:
        if data.startswith(sql.SQLITE_MAGIC):
            records, problems = collect(enumerate(sql.stored_rows(data), 1), source, given)
        else:
            text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup
            records, problems = scan(str(text), source, given)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the database {source}: {error}.") from None
    except TooDeep as error:
        raise InputError(f"{source}:{error.line_number}: brackets are nested more than {MAX_DEPTH} deep.") from None
    return settle_labels(records), problems


def scan_launch(output: tuple[str, bytes], log: tuple[str, bytes], given: Given = NOTHING_GIVEN) -> Found:
    """A launch's results: those on standard output, or else on standard error. Each comes with its name."""
    records, problems = scan_bytes(output[1], output[0], given)
    if not records:
        records, more = scan_bytes(log[1], log[0], given)
        problems += more
    # Whatever looks like a label in a program's output is text that a model wrote.
    return [{n: v for n, v in record.items() if n not in LABELS} for record in records], problems


def standard_input() -> bytes:
    return _within_limit(sys.stdin.buffer, "stdin")


def _each(given: Any) -> list[Any]:
    """The paths and open files in a source."""
    if isinstance(given, str | os.PathLike) or hasattr(given, "read"):
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, bytes | dict | pd.DataFrame):
        raise InputError(f"Expected a path, an open file or a list of them, not {type(given).__name__}.")
    return [source for part in given for source in _each(part)]


def _read_source(source: Any, given: Given) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        records, problems = _scan_path(name, given)
    else:
        name, data = str(getattr(source, "name", "text")), source.read()
        data = data.encode(errors="replace") if isinstance(data, str) else data
        records, problems = scan_bytes(data, name, given)
    problems = _first_of_each_kind(problems, name)
    if not records:
        raise InputError("\n".join([f"No measurement in {name}. {EXPECTED}", *map(str, problems)]))
    return add_problems(to_frame(records), problems)


def _first_of_each_kind(problems: list[Problem], source: str) -> list[Problem]:
    kept = []
    for kind in Kind:
        own = [problem for problem in problems if problem.kind is kind]
        kept += own[:MAX_PROBLEMS]
        if len(own) > MAX_PROBLEMS:
            kept.append(Problem(kind, f"and {len(own) - MAX_PROBLEMS} more of that kind.", source))
    return kept


def _scan_path(path: str, given: Given) -> Found:
    if not path:
        raise InputError("A path is empty.")
    if path == "-":
        return scan_bytes(standard_input(), "stdin", given)
    place = expanded(path)
    try:
        records, problems = _scan_place(place, given)
        if not records and place.is_dir():
            records, more = _scan_subfolders(place, given)
            problems += more
        return records, problems
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _scan_place(place: Path, given: Given) -> Found:
    run = runs.run_at(place)
    return _scan_run(run, given) if run else _scan_files(place, given)


def _scan_subfolders(place: Path, given: Given) -> Found:
    """A subfolder's name is a side, as in `master/`, or else the setting `folder`."""
    records, problems = [], []
    for folder in subfolders(place):
        found, unread = _scan_place(folder, given)
        label = in_file_name(folder.name)
        is_side = label.side and len({record.get("side") for record in found}) == 1
        named = {"side": label.side, "folder": label.rest or None} if is_side else {"folder": folder.name}
        records += [record | named for record in found]
        problems += unread if found or unread else [_holds_nothing(folder)]
    if not records:
        message = "A folder means its own files, or else those of its subfolders, one level down."
        problems.append(Problem(Kind.NOTE, message))
    return records, problems


def _scan_run(run: runs.Run, given: Given) -> Found:
    records, problems = [], []
    for launch in run.launches:
        output, log = ((str(file), _contents(file)) for file in runs.output_files(run.folder, launch))
        found, unread = scan_launch(output, log, given)
        stated = {"side": launch["side"], "launch": launch["number"], "info_test_time": launch["started"]}
        records += [record | stated | {ROUND: launch["number"]} for record in found]
        problems += unread
    if run.missing:
        message = f"The run in {run.folder} is unfinished: {run.missing} launches are still to do."
        problems.append(Problem(Kind.UNFINISHED_RUN, message))
    return records, problems


def _scan_files(place: Path, given: Given) -> Found:
    records, problems, files = [], [], files_in(place)
    for file in files:
        found, unread = scan_bytes(_contents(file), str(file), given)
        records += found
        problems += unread
        if not found and not unread and place.is_dir():
            problems.append(_holds_nothing(file))
    if place.is_dir():  # its files may be different machines
        records = [record | {"name": record.get("name", Path(record["source"]).stem)} for record in records]
    return records, problems


def _holds_nothing(place: Path) -> Problem:
    """`notes.txt` need not hold results, but `pr.md` should."""
    kind = Kind.NOT_MEASURED if in_file_name(place.stem).side else Kind.NOTE
    return Problem(kind, "it holds no measurement.", str(place))


def _contents(file: Path) -> bytes:
    with file.open("rb") as opened:
        data = _within_limit(opened, str(file), file.stat().st_size)
    log = Path(f"{file}-wal")
    if data.startswith(sql.SQLITE_MAGIC) and log.is_file() and log.stat().st_size:
        raise InputError(f"{file} has unsaved rows in {log.name}. Close the program that has it open.")
    return data


def _within_limit(stream: BinaryIO, name: str, size: int = 0) -> bytes:
    if size > MAX_FILE_BYTES or len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB, the limit for one file.")
    return data
