"""Read files, folders and standard input."""

import os
import sys
import warnings
from pathlib import Path

import charset_normalizer
import pandas as pd

from labbook.errors import InputError
from labbook.measurements import Record, to_frame
from labbook.readers.scanner import scan

Source = str | os.PathLike[str]

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
EXPECTED = "Expected the output of llama-bench, batched-bench or test-backend-ops, or a timing block."


def read(*paths: Source) -> pd.DataFrame:
    """The measurements in these files, one per row. A folder means its files; `-` standard input.

    A line that looks like a result and cannot be read gives a warning, which is also kept in
    `attrs["warnings"]`. A path with no measurement at all raises InputError.
    """
    measurements = load(*paths)
    for problem in measurements.attrs["warnings"]:
        warnings.warn(problem, stacklevel=2)
    return measurements


def load(*paths: Source) -> pd.DataFrame:
    """`read` for callers that show `attrs["warnings"]` themselves."""
    if not paths:
        raise InputError("Name at least one file or folder to read.")
    records: list[Record] = []
    problems: list[str] = []
    for path in paths:
        found, unread = _scan_path(os.fspath(path))
        if not found:
            raise InputError("\n".join([f"No measurement in {path}. {EXPECTED}", *unread]))
        records += found
        problems += unread
    measurements = to_frame(records)
    measurements.attrs["warnings"] = problems
    return measurements


def files_in(path: Source) -> list[Path]:
    """A file itself, or a folder's files without the hidden ones."""
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)
    if not place.is_dir():
        return [place]
    return sorted(file for file in place.iterdir() if file.is_file() and file.name[0] != ".")


def _scan_path(path: str) -> tuple[list[Record], list[str]]:
    if not path:
        raise InputError("A path is empty.")
    try:
        if path == "-":
            contents = {"stdin": sys.stdin.buffer.read()}
        else:
            contents = {str(file): file.read_bytes() for file in files_in(path)}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    records, problems = [], []
    for source, data in contents.items():
        text = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1e9).best()
        found, unread = scan(str(text), source)
        records += found
        problems += unread
        if not found and not unread and len(contents) > 1:
            problems.append(f"{source}: holds no measurement")
    return records, problems
