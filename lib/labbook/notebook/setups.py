"""The files of a pull request's notebook, as set-ups with a before and an after."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from labbook.comparison.inputs import short_names
from labbook.comparison.sides import by_label
from labbook.errors import InputError
from labbook.locations import DATA
from labbook.measurements import in_order
from labbook.notebook.notes import shown_path
from labbook.pastes.side_words import in_file_name
from labbook.readers import load

PUBLISHED = DATA / "published"
SIDES = ("before", "after")
OUTPUTS = {
    "batched-bench": "llama-batched-bench's table",
    "llama-bench": "llama-bench's table",
    "test-backend-ops": "the lines of test-backend-ops perf",
    "timings": "a timing block (the `prompt eval time` and `eval time` lines)",
}


@dataclass(frozen=True)
class Setup:
    """The files of one machine or model. A lone set-up needs no label."""

    label: str | None
    before: list[str]
    after: list[str]


def post(number: int) -> dict[str, Any]:
    """A pull request's entry in `sources.toml`."""
    sources = tomllib.loads((PUBLISHED / "sources.toml").read_text(encoding="utf-8"))
    if str(number) not in sources:
        raise InputError(f"The workbook has no post {number!r}. Choose from {', '.join(sources)}.")
    return dict(sources[str(number)])


def find_setups(number: int, before: list[str], after: list[str]) -> tuple[list[Setup], list[str]]:
    """The posted set-ups, or the reader's paths matched in order; and warnings where their names disagree."""
    if len(before) != len(after):
        raise InputError(
            f"before names {len(before)} paths and after {len(after)}. Give one of each for "
            "every set-up, or neither for the posted figures."
        )
    if not before:
        folder = PUBLISHED / f"pr-{number}"
        return [
            Setup(entry.get("label"), *([str(folder / name) for name in entry[side]] for side in SIDES))
            for entry in post(number)["setups"]
        ], []
    if len(before) == 1:
        return [Setup(None, before, after)], []
    matched = list(zip(before, after, _labels(before), _labels(after), strict=True))
    return [Setup(label, [old], [new]) for old, new, label, _ in matched], [
        f"{old} is compared with {new}, but their names do not match. "
        "before and after pair in the order given."
        for old, new, label, other in matched
        if label != other
    ]


def read_setups(
    setups: list[Setup], needs: Collection[str], uses: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Their measurements, with `side` and `setup`. Each side of each must hold a tool in `needs`."""
    wanted = " or ".join(OUTPUTS[tool] for tool in needs)
    frames, warnings = [], list[str]()
    for side, setup in ((side, setup) for side in SIDES for setup in setups):
        paths = getattr(setup, side)
        try:
            rows = pd.concat(_one_side(path, side, warnings) for path in paths)
        except InputError as error:
            raise InputError(f"{side}: {error}\nThis notebook needs {wanted}.") from None
        tools, named = sorted(set(rows["tool"])), ", ".join(paths)
        if set(tools).isdisjoint(needs):
            found = " and ".join(OUTPUTS.get(tool, tool) for tool in tools)
            raise InputError(f"This notebook needs {wanted}, but {named} holds {found}.")
        warnings += [f"{named}: {tool} is not used here." for tool in tools if tool not in [*needs, *uses]]
        frames.append(rows[rows["tool"].isin([*needs, *uses])].assign(side=side, setup=setup.label))
    rows = pd.concat(frames, ignore_index=True)
    return in_order(rows.assign(source=rows["source"].map(shown_path))), list(dict.fromkeys(warnings))


def _labels(paths: list[str]) -> list[str]:
    """What each path's name says besides the side."""
    names = short_names(paths)
    bare = [in_file_name(name).rest for name in names]
    return bare if all(bare) and len(set(bare)) == len(bare) else names


def _one_side(path: str, side: str, warnings: list[str]) -> pd.DataFrame:
    """A path's rows; of one that holds both sides, only those asked for."""
    rows = load(path)
    warnings += rows.attrs.pop("warnings")
    if (sides := by_label(rows)) is None:
        return rows
    if len(sides.order) > 2:
        raise InputError(f"{path} holds {', '.join(sides.order)}; a notebook compares two sides.")
    return rows[sides.rows["side"].reindex(rows.index) == sides.order[SIDES.index(side)]]
