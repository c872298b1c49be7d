"""Read the TOML files that users write: recipes, and the descriptions of posts."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from benchdata import InputError
from benchdata.formats.run_record import first_mistake
from benchdata.table import Record


class Fields(BaseModel):
    """A table of such a file. It takes no field but those that are declared, and converts no value."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


Declared = TypeVar("Declared", bound=Fields)


def read_toml(file: Path) -> Record:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is no TOML file: {error}") from None


def checked(declared: type[Declared], table: Record, file: Path) -> Declared:
    """Take a table's fields, or say which one is wrong."""
    try:
        return declared.model_validate(table)
    except ValidationError as error:
        mistake = error.errors()[0]
        if mistake["type"] == "extra_forbidden":
            raise InputError(f"{file} has the unknown field {mistake['loc'][-1]!r}.") from None
        raise InputError(f"In {file}, {first_mistake(error)}.") from None
