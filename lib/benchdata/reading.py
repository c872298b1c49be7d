"""Read files, folders and standard input into a DataFrame of measurements.

- `read` is for users: it takes paths, and gives a Python warning for each problem.
- `load` is for code that shows the problems itself: it takes paths, and gives no warning.
- `parse` is for a text that is already in memory, such as a notebook's cell. It gives no warning either.
"""

import io
import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, BinaryIO

import pandas as pd

from benchdata.errors import ChoiceNeeded, InputError
from benchdata.formats import runs
from benchdata.formats.launches import scan_launch
from benchdata.formats.scanner import Scanned, scan_bytes
from benchdata.identity import identify
from benchdata.problems import Kind, Problem, add_problems, problems_in
from benchdata.table import to_frame
from benchdata.text import sql
from benchdata.text.captions import Given
from benchdata.text.side_words import in_file_name, in_file_names

Location = str | os.PathLike[str]
Source = Location | IO[Any] | Iterable["Source"]  # a path, an open file, or a list of them

MAX_FILE_BYTES = 256 * 10**6
MAX_PROBLEMS = 20  # of one kind, for one path
WHAT_IS_EXPECTED = (
    "Expected the output of a llama.cpp benchmark, a timing block or a comparison table. "
    "For a table of your own, --unit and --test say what it holds."
)
USUAL_UNITS = ["t/s", "ms", "s"]
SAMPLE_BYTES = 10**6  # so much of a file in a subfolder is searched for results


def read(*paths: Source, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Read the measurements in these files into a DataFrame, one per row.

    - paths: files, open files or lists of them. A folder means its files, and `-` standard input.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.

    A line that looks like a result and cannot be read gives a warning. It is also shown in the column
    `problems`, which `problems_in` lists. A path with no measurement at all raises InputError.
    """
    measurements = load(*paths, unit=unit, test=test)
    for problem in problems_in(measurements):
        warnings.warn(str(problem), stacklevel=2)
    return measurements


def load(*paths: Source, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Read the measurements in these files, and leave it to the caller to show `problems_in` the result.

    - paths: files, open files or lists of them. A folder means its files, and `-` standard input.
    - unit, test: what a hand-made table holds, where it does not say so.
    """
    given = Given(unit, test)
    frames = [_read_source(source, given) for source in _flatten(paths)]
    if not frames:
        raise InputError("Name at least one file or folder to read.")
    return identify(pd.concat(frames, ignore_index=True).infer_objects())


def parse(text: str, source: str, unit: str | None = None, test: str | None = None) -> pd.DataFrame:
    """Read the measurements in a string, and leave it to the caller to show `problems_in` the result.

    - text: what a file would hold.
    - source: the name that stands for that file in messages and in the column `source`.
    - unit, test: what a hand-made table holds, where it does not say so.
    """
    opened = io.StringIO(text)
    opened.name = source
    return load(opened, unit=unit, test=test)


def expanded(path: Location) -> Path:
    """Return the path with `~` spelled out."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)


def files_in(path: Location) -> list[Path]:
    """List the files that a path stands for: itself, a run's outputs, or a folder's visible files."""
    place = expanded(path)
    if run := runs.run_at(place):
        return [file for launch in run.launches for file in runs.output_files(run.folder, launch)]
    if not place.is_dir():
        return [place]
    return sorted(file for file in place.iterdir() if file.is_file() and file.name[0] != ".")


def subfolders(place: Path) -> list[Path]:
    """List a folder's subfolders, without the hidden ones."""
    return sorted(folder for folder in place.iterdir() if folder.is_dir() and folder.name[0] != ".")


def runs_among(*sources: Source) -> list[runs.Run]:
    """List the runs whose folders are among these sources."""
    paths = [source for source in _flatten(sources) if isinstance(source, str | os.PathLike)]
    return [run for path in paths if (run := runs.run_at(expanded(path)))]


def check_units(scanned: Scanned) -> None:
    """Ask for the unit of bare figures that name a test, or that are all there is. Others stay a problem."""
    records, problems = scanned
    for problem in problems:
        names_test = problem.row.get("phase") != "both" or "pp" in problem.row
        if problem.kind is Kind.NO_UNIT and (names_test or not records):
            reason = f"{problem.source}:{problem.line}: {problem.message}. Give their unit, such as:"
            raise ChoiceNeeded(reason, [("unit", unit) for unit in USUAL_UNITS])


def standard_input() -> bytes:
    """Read all of standard input, within the size limit for a file."""
    return _read_within_limit(sys.stdin.buffer, "stdin")


def _flatten(source: Any) -> list[Any]:
    """List the paths and open files in a source."""
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes | dict | pd.DataFrame):
        raise InputError(f"Expected a path, an open file or a list of them, not {type(source).__name__}.")
    return [item for part in source for item in _flatten(part)]


def _read_source(source: Any, given: Given) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        records, problems = _scan_path(name, given)
    else:
        name = str(getattr(source, "name", "text"))
        data = source.read()
        if isinstance(data, str):
            data = data.encode(errors="replace")
        records, problems = scan_bytes(data, name, given)
    check_units((records, problems))
    problems = _first_of_each_kind(problems, name)
    if not records:
        raise InputError("\n".join([f"No measurement in {name}. {WHAT_IS_EXPECTED}", *map(str, problems)]))
    return add_problems(to_frame(records), problems)


def _first_of_each_kind(problems: list[Problem], source: str) -> list[Problem]:
    shown = []
    for kind in Kind:
        own = [problem for problem in problems if problem.kind is kind]
        shown += own[:MAX_PROBLEMS]
        if len(own) > MAX_PROBLEMS:
            shown.append(Problem(kind, f"and {len(own) - MAX_PROBLEMS} more of that kind.", source))
    return shown


def _scan_path(path: str, given: Given) -> Scanned:
    if not path:
        raise InputError("A path is empty.")
    if path == "-":
        return scan_bytes(standard_input(), "stdin", given)
    place = expanded(path)
    try:
        records, problems = _scan_place(place, given)
        if records or not place.is_dir():
            return records, problems + _unread_subfolders(place, given)
        records, more = _scan_subfolders(place, given)
        return records, problems + more
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _scan_place(place: Path, given: Given) -> Scanned:
    run = runs.run_at(place)
    return _scan_run(run, given) if run else _scan_files(place, given)


def _scan_subfolders(place: Path, given: Given) -> Scanned:
    """Read each subfolder. Its name is a side, as in `master/`, or else the setting `folder`."""
    records, problems = [], []
    labels = in_file_names([folder.name for folder in subfolders(place)])
    for folder in subfolders(place):
        new_records, new_problems = _scan_place(folder, given)
        new_problems += _unread_subfolders(folder, given)
        label = labels[folder.name]
        holds_one_side = len({record.get("side") for record in new_records}) == 1
        if label.side and holds_one_side:
            from_name = {"side": label.side, "folder": label.rest or None}
        else:
            from_name = {"folder": folder.name}
        records += [record | from_name for record in new_records]
        problems += new_problems
        if not new_records and not new_problems:
            problems.append(_holds_nothing(folder))
    if not records:
        message = "A folder means its own files, or else those of its subfolders, one level down."
        problems.append(Problem(Kind.NOTE, message))
    return records, problems


def _unread_subfolders(place: Path, given: Given) -> list[Problem]:
    """Report each subfolder that holds results, at any depth, of a folder whose files have been read."""
    if not place.is_dir() or runs.run_at(place):
        return []
    message = "its results are not read, since a folder means only its own files."
    unread = [folder for folder in subfolders(place) if _holds_results(folder, given)]
    return [Problem(Kind.UNREAD_FOLDER, message, str(folder)) for folder in unread]


def _holds_results(folder: Path, given: Given) -> bool:
    for file in folder.rglob("*"):
        is_hidden = any(part[0] == "." for part in file.relative_to(folder).parts)
        if is_hidden or not file.is_file():
            continue
        try:
            with file.open("rb") as opened:
                records, problems = scan_bytes(opened.read(SAMPLE_BYTES), str(file), given)
        except InputError:  # such as the start of a large database
            return True
        if records or any(problem.kind is Kind.NO_UNIT for problem in problems):
            return True
    return False


def _scan_run(run: runs.Run, given: Given) -> Scanned:
    records, problems = [], []
    for launch in run.launches:
        output, log = ((str(file), _read_file(file)) for file in runs.output_files(run.folder, launch))
        command = run.record.side(launch.side).command
        new_records, new_problems = scan_launch(command, output, log, given)
        records += [record | run.fields_of(launch) for record in new_records]
        problems += new_problems
    return records, run.problems() + problems


def _scan_files(place: Path, given: Given) -> Scanned:
    """Read one file, or each file of a folder."""
    if not place.is_dir():
        return scan_bytes(_read_file(place), str(place), given)
    records, problems = [], []
    for file in files_in(place):
        new_records, new_problems = scan_bytes(_read_file(file), str(file), given)
        records += new_records
        problems += new_problems
        if not new_records and not new_problems:
            problems.append(_holds_nothing(file))
    for record in records:  # a folder's files may be from different machines
        record.setdefault("name", Path(record["source"]).stem)
    return records, problems


def _holds_nothing(place: Path) -> Problem:
    """Report a file or folder without results. `notes.txt` need not hold any, but `pr.md` should."""
    kind = Kind.NOT_MEASURED if in_file_name(place.stem).side else Kind.NOTE
    return Problem(kind, "it holds no measurement.", str(place))


def _read_file(file: Path) -> bytes:
    with file.open("rb") as opened:
        data = _read_within_limit(opened, str(file), file.stat().st_size)
    log = Path(f"{file}-wal")
    if data.startswith(sql.SQLITE_MAGIC) and log.is_file() and log.stat().st_size:
        raise InputError(f"{file} has unsaved rows in {log.name}. Close the program that has it open.")
    return data


def _read_within_limit(stream: BinaryIO, name: str, known_size: int = 0) -> bytes:
    if known_size <= MAX_FILE_BYTES:
        data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) <= MAX_FILE_BYTES:
            return data
    raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB, the limit for one file.")
