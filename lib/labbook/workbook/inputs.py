"""A study's input files: the posted ones or the user's, as set-ups with a before and an after."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labbook.comparison.inputs import measurements, short_names
from labbook.comparison.sides import labels_in, sides_from_file_names
from labbook.errors import InputError
from labbook.locations import DATA, ROOT
from labbook.measurements import Record, to_records
from labbook.readers.sides import in_file_name

PUBLISHED = DATA / "published"


@dataclass(frozen=True)
class Setup:
    """The files of one machine or model. A lone set-up needs no label."""

    label: str | None
    before: list[str]
    after: list[str]


def post(number: int) -> dict[str, Any]:
    """A pull request's entry in `sources.toml`."""
    sources = tomllib.loads((PUBLISHED / "sources.toml").read_text(encoding="utf-8"))
    return dict(sources[str(number)])


def posted_setups(number: int) -> list[Setup]:
    def paths(names: list[str]) -> list[str]:
        return [str(PUBLISHED / f"pr-{number}" / name) for name in names]

    entries = post(number)["setups"]
    return [Setup(e.get("label"), paths(e["before"]), paths(e["after"])) for e in entries]


def user_setups(before: list[str], after: list[str]) -> list[Setup]:
    """The paths matched in order, labelled by what their names say besides the side."""
    if len(before) != len(after):
        raise InputError(
            f"before names {len(before)} paths and after {len(after)}. Give one of each for "
            "every set-up, or neither for the posted figures."
        )
    if len(before) == 1:
        return [Setup(None, before, after)]
    names = short_names(before)
    bare = [in_file_name(name).rest for name in names]
    labels = bare if all(bare) and len(set(bare)) == len(bare) else names
    return [Setup(label, [old], [new]) for label, old, new in zip(labels, before, after, strict=True)]


def read_side(setup: Setup, side: str) -> tuple[list[Record], list[str]]:
    """One side's rows and warnings. A file that holds both sides gives only the one asked for."""
    records, warnings = [], []
    for path in getattr(setup, side):
        found = measurements(path)
        if "name" in found and found["side"].isna().all():  # a folder, whose files may name the sides
            named = sides_from_file_names(found)
            found = named if len(labels_in(named)) > 1 else found
        rows, labels = to_records(found), labels_in(found)
        if len(labels) > 2:
            raise InputError(f"{path} holds {', '.join(labels)}; a notebook compares two sides.")
        others = [labels[side == "before"]] if len(labels) == 2 else []
        records += [
            row
            | {
                "side": side,
                "info_label": row["side"] if others else None,
                "setup": setup.label,
                "source": shown_path(row["source"]),
            }
            for row in rows
            if not others or row["side"] not in [*others, None]
        ]
        warnings += found.attrs["warnings"]
    return records, warnings


def shown_path(path: str | Path) -> str:
    """Our own files go by their place in the project, wherever that is installed."""
    return Path(path).relative_to(ROOT).as_posix() if Path(path).is_relative_to(DATA) else str(path)
