"""Read the TOML files that users write: recipes, and the descriptions of posts."""

import tomllib
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record


def read_toml(file: Path) -> Record:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is no TOML file: {error}") from None
