"""The files of a pull request's notebook, as set-ups with a before and an after."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.comparison.inputs import short_names
from benchdata.comparison.sides import by_label, is_same_input, order_problems, sides_within
from benchdata.problems import Kind, Problem
from benchdata.reading import expanded, load
from benchdata.table import order_columns
from benchdata.text.side_words import in_file_name
from labbook.locations import DATA
from labbook.notebook.notes import shown_path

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


def find_setups(number: int, before: list[str], after: list[str]) -> list[Setup]:
    """Return the posted set-ups, or the reader's paths paired by their names."""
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
        ]
    if len(before) == 1:
        return [Setup(None, before, after)]
    old, new = (dict(zip(_labels(paths), paths, strict=True)) for paths in (before, after))
    if old.keys() != new.keys():
        raise InputError(
            f"The paths of before ({', '.join(old)}) and of after ({', '.join(new)}) pair by name, and these "
            "do not match. Name each set-up the same on both sides, as in m2-before.txt and m2-after.txt."
        )
    return [Setup(label, [old[label]], [new[label]]) for label in old]


def read_setups(
    setups: list[Setup], needs: Collection[str], uses: Collection[str]
) -> tuple[pd.DataFrame, list[Problem]]:
    """Read their measurements, with `side` and `setup`. Each side of each must hold a tool in `needs`."""
    wanted = " or ".join(OUTPUTS[tool] for tool in needs)
    frames, problems = {}, []
    for side, setup in ((side, setup) for side in SIDES for setup in setups):
        paths = getattr(setup, side)
        try:
            rows, doubts = _one_side(paths, side, is_given_as_both=_are_same_paths(setup))
        except InputError as error:
            raise InputError(f"{side}: {error}\nThis notebook needs {wanted}.") from None
        tools, named = sorted(set(rows["tool"])), ", ".join(paths)
        if set(tools).isdisjoint(needs):
            found = " and ".join(OUTPUTS.get(tool, tool) for tool in tools)
            raise InputError(f"This notebook needs {wanted}, but {named} holds {found}.")
        unused = [tool for tool in tools if tool not in [*needs, *uses]]
        problems += doubts + [Problem(Kind.NOTE, f"{tool} is not used here.", named) for tool in unused]
        frames[side, setup.label] = rows[~rows["tool"].isin(unused)]

    for setup in setups:
        if is_same_input(frames["before", setup.label], frames["after", setup.label]):
            message = f"{setup.before[0]} holds a single side, and is compared with itself."
            problems.append(Problem(Kind.SAME_INPUT, message))
    rows = pd.concat(
        (own.assign(side=side, setup=label) for (side, label), own in frames.items()), ignore_index=True
    )
    return order_columns(rows.assign(source=rows["source"].map(shown_path))), list(dict.fromkeys(problems))


def _labels(paths: list[str]) -> list[str]:
    """Name each path by what tells it from the others, without its side and the words that all have."""
    names = short_names(paths)
    words = [re.findall(r"[^-_ ./\\]+", in_file_name(name).rest) for name in names]
    shared = set.intersection(*map(set, words))
    own = ["-".join(word for word in name if word not in shared) for name in words]
    return own if len(set(own)) == len(own) else names


def _are_same_paths(setup: Setup) -> bool:
    before, after = ([expanded(path).resolve() for path in paths] for paths in (setup.before, setup.after))
    return before == after


def _one_side(paths: list[str], side: str, is_given_as_both: bool) -> tuple[pd.DataFrame, list[Problem]]:
    """Read these paths. Of one that holds both sides, keep the rows of this one."""
    frames, problems = [], []
    for path in paths:
        rows = load(path)
        sides = sides_within(rows) if is_given_as_both or by_label(rows) else None
        if sides is None:
            frames.append(rows)
            continue
        names = sides.order.names
        if len(names) > 2:
            raise InputError(f"{path} holds {', '.join(names)}; a notebook compares two sides.")
        if sides.order.conflict:
            raise InputError(f"{path}: {sides.order.conflict} Call the sides before and after.")
        frames.append(sides.rows[sides.rows["side"] == names[SIDES.index(side)]])
        problems += sides.problems + order_problems(sides.order)
    return pd.concat(frames), problems
