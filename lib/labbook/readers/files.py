"""Read files, folders and standard input."""

import io
import os
import sqlite3
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, BinaryIO

import charset_normalizer
import pandas as pd

from labbook.errors import InputError
from labbook.measurements import NOT_READ, TURN, Record, to_frame
from labbook.pastes import sql
from labbook.pastes.json_objects import DEEPEST, TooDeep
from labbook.pastes.marks import LABELS, settle_labels
from labbook.pastes.side_words import in_file_name
from labbook.readers import runs
from labbook.readers.identity import identify
from labbook.readers.scanner import collect, scan

Location = str | os.PathLike[str]
Source = Location | IO[Any] | Iterable["Source"]  # a path, an open file, or a list of them

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # in order of preference
LARGEST_FILE = 256 * 10**6  # bytes
MOST_WARNINGS = 20  # for one path
EXPECTED = "Expected the output of a llama.cpp benchmark, a timing block or a comparison table."
Found = tuple[list[Record], list[str]]  # measurements, and what could not be read


def read(*paths: Source) -> pd.DataFrame:
    """The measurements in these files, one per row.

    A folder means its files, and `-` standard input. Open files and lists will do too.
    A line that looks like a result and cannot be read gives a warning, which is also kept in
    `attrs["warnings"]`. A path with no measurement at all raises InputError.
    """
    measurements = load(*paths)
    for problem in measurements.attrs["warnings"]:
        warnings.warn(problem, stacklevel=2)
    return measurements


def load(*paths: Source) -> pd.DataFrame:
    """`read` for callers that show `attrs["warnings"]` themselves."""
    found = [_scan(source) for source in _each(paths)]
    if not found:
        raise InputError("Name at least one file or folder to read.")
    measurements = identify(to_frame(record for records, _ in found for record in records))
    measurements.attrs["warnings"] = [problem for _, problems in found for problem in problems]
    return measurements


def parse(text: str, source: str) -> pd.DataFrame:
    """`load` for a text."""
    opened = io.StringIO(text)
    opened.name = source
    return load(opened)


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


def scan_bytes(data: bytes, source: str) -> Found:
    try:
        if data.startswith(sql.SQLITE_MAGIC):
            records, problems = collect(enumerate(sql.stored_rows(data), 1), source)
        else:
            readings = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1e9)
            text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding))
            records, problems = scan(str(text), source)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the database {source}: {error}.") from None
    except TooDeep as error:
        raise InputError(f"{source}:{error}: brackets are nested more than {DEEPEST} deep.") from None
    return settle_labels(records), problems


def scan_launch(output: tuple[str, bytes], log: tuple[str, bytes]) -> Found:
    """A launch's results: those on standard output, or else on standard error. Each comes with its name."""
    records, problems = scan_bytes(output[1], output[0])
    if not records:
        records, more = scan_bytes(log[1], log[0])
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


def _scan(source: Any) -> Found:
    if isinstance(source, str | os.PathLike):
        return _required(os.fspath(source), _scan_path(os.fspath(source)))
    name, data = str(getattr(source, "name", "text")), source.read()
    return _required(name, scan_bytes(data.encode(errors="replace") if isinstance(data, str) else data, name))


def _scan_path(path: str) -> Found:
    if not path:
        raise InputError("A path is empty.")
    if path == "-":
        return scan_bytes(standard_input(), "stdin")
    place = expanded(path)
    try:
        records, problems = _scan_place(place)
        if not records and place.is_dir():
            records, more = _scan_subfolders(place)
            problems += more
        return records, problems
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _scan_place(place: Path) -> Found:
    run = runs.run_at(place)
    return _scan_run(run) if run else _scan_files(place)


def _scan_subfolders(place: Path) -> Found:
    """A subfolder's name is a side, as in `master/`, or else the setting `folder`."""
    records, problems = [], []
    for folder in subfolders(place):
        found, unread = _scan_place(folder)
        label = in_file_name(folder.name)
        is_side = label.side and len({record.get("side") for record in found}) == 1
        named = {"side": label.side, "folder": label.rest or None} if is_side else {"folder": folder.name}
        records += [record | named for record in found]
        problems += unread
    if not records:
        problems.append("A folder means its own files, or else those of its subfolders, one level down.")
    return records, problems


def _scan_run(run: runs.Run) -> Found:
    records, problems = [], []
    for launch in run.launches:
        output, log = ((str(file), _contents(file)) for file in runs.output_files(run.folder, launch))
        found, unread = scan_launch(output, log)
        stated = {"side": launch["side"], "launch": launch["number"], "info_test_time": launch["started"]}
        records += [record | stated | {TURN: launch["number"]} for record in found]
        problems += unread
    if run.missing:
        problems.append(f"The run in {run.folder} is unfinished: {run.missing} launches are still to do.")
    return records, problems


def _scan_files(place: Path) -> Found:
    records, problems, files = [], [], files_in(place)
    for file in files:
        found, unread = scan_bytes(_contents(file), str(file))
        records += found
        problems += unread
        if not found and not unread and len(files) > 1:
            problems.append(f"{file}: holds no measurement")
    if place.is_dir():  # its files may be different machines
        records = [record | {"name": record.get("name", Path(record["source"]).stem)} for record in records]
    return records, problems


def _contents(file: Path) -> bytes:
    with file.open("rb") as opened:
        data = _within_limit(opened, str(file), file.stat().st_size)
    log = Path(f"{file}-wal")
    if data.startswith(sql.SQLITE_MAGIC) and log.is_file() and log.stat().st_size:
        raise InputError(f"{file} has unsaved rows in {log.name}. Close the program that has it open.")
    return data


def _within_limit(stream: BinaryIO, name: str, size: int = 0) -> bytes:
    if size > LARGEST_FILE or len(data := stream.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise InputError(f"{name} is larger than {LARGEST_FILE // 10**6} MB, the limit for one file.")
    return data


def _required(path: str, found: Found) -> Found:
    records, problems = found
    if len(problems) > MOST_WARNINGS:
        first = sorted(problems, key=lambda problem: NOT_READ not in problem)[:MOST_WARNINGS]
        problems = [*first, f"{path}: {len(problems) - MOST_WARNINGS} more were not read."]
    if not records:
        raise InputError("\n".join([f"No measurement in {path}. {EXPECTED}", *problems]))
    return records, problems
