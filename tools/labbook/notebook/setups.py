"""The files of a pull request's notebook, as set-ups with a before and an after."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchdata import InputError
from benchdata.comparison.inputs import short_names
from benchdata.comparison.sides import by_label, sides_within, with_options
from benchdata.formats.run_record import AFTER, BEFORE
from benchdata.problems import Kind, Problem
from benchdata.reading import expanded, load
from benchdata.table import as_tools_rows, order_columns
from benchdata.text.side_words import in_file_name
from labbook.locations import DATA
from labbook.notebook.notes import display_path
from labbook.posts import Post, read_post

PUBLISHED = DATA / "published"
TOOL_OUTPUTS = {  # what each tool prints, for messages
    "batched-bench": "llama-batched-bench's table",
    "llama-bench": "llama-bench's table",
    "test-backend-ops": "the lines of test-backend-ops perf",
    "timings": "a timing block (the `prompt eval time` and `eval time` lines)",
}


@dataclass(frozen=True)
class SetupFiles:
    """The files of one machine or model. A lone set-up needs no label."""

    label: str | None
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class HowToRead:
    """What the reader says of the files: their tables' `unit` and `test`, and the `baseline` in them."""

    unit: str | None = None
    test: str | None = None
    baseline: str | None = None


def find_post(post: int | str | Path) -> Post:
    """Return one of the workbook's posts by its number, or any other by its folder."""
    is_number = isinstance(post, int) or (str(post).isdigit() and not Path(post).is_dir())
    if not is_number:
        return read_post(expanded(str(post)))
    sources = tomllib.loads((PUBLISHED / "sources.toml").read_text(encoding="utf-8"))
    if str(post) not in sources:
        raise InputError(
            f"The workbook has no post {post!r}. Choose from {', '.join(sources)}, or name a folder."
        )
    return Post(folder=PUBLISHED / f"pr-{post}", **sources[str(post)])


def posted_setups(post: Post) -> list[SetupFiles]:
    """Return the set-ups whose results a post has."""
    setups = []
    for entry in post.setups:
        before = [str(post.folder / name) for name in entry.before]
        after = [str(post.folder / name) for name in entry.after]
        setups.append(SetupFiles(entry.label or None, before, after))
    return setups


def pair_paths(before: list[str], after: list[str]) -> list[SetupFiles]:
    """Pair the reader's paths by their names, and return a set-up for each pair."""
    if len(before) != len(after):
        raise InputError(
            f"The numbers of paths differ: 'before' has {len(before)} and 'after' has {len(after)}. "
            "Give one of each for every set-up, or neither for the posted results."
        )
    if len(before) == 1:
        return [SetupFiles(None, before, after)]
    old, new = _paths_by_label(before), _paths_by_label(after)
    if old.keys() != new.keys():
        raise InputError(
            f"The paths of 'before' ({', '.join(old)}) and of 'after' ({', '.join(new)}) pair by name, and "
            "these do not match. Name each set-up the same on both sides, as in m2-before.txt and "
            "m2-after.txt."
        )
    return [SetupFiles(label, [old[label]], [new[label]]) for label in old]


def read_setups(
    setups: list[SetupFiles], needs: Collection[str], uses: Collection[str], given: HowToRead
) -> tuple[pd.DataFrame, list[Problem]]:
    """Return the set-ups' measurements, with the columns `side` and `setup`, and their problems.

    Each side of each set-up must hold a tool in `needs`. Tools in neither `needs` nor `uses` are left out.
    """
    frames, problems = {}, []
    for side in (BEFORE, AFTER):
        for setup in setups:
            frames[side, setup.label], side_problems = _read_side(setup, side, needs, uses, given)
            problems += side_problems

    labelled = [rows.assign(side=side, setup=label) for (side, label), rows in frames.items()]
    rows = pd.concat(labelled, ignore_index=True)
    rows["source"] = rows["source"].map(display_path)
    return order_columns(rows), list(dict.fromkeys(problems))


def _read_side(
    setup: SetupFiles, side: str, needs: Collection[str], uses: Collection[str], given: HowToRead
) -> tuple[pd.DataFrame, list[Problem]]:
    """Read one side of a set-up, and keep the rows of the wanted tools."""
    paths = setup.before if side == "before" else setup.after
    needed = " or ".join(TOOL_OUTPUTS[tool] for tool in needs)
    frames, problems = [], []
    for path in paths:
        try:
            rows, path_problems = _read_path(path, side, given, is_given_as_both=_has_same_paths(setup))
        except InputError as error:
            raise InputError(f"The side {side!r}: {error}\nThis notebook needs {needed}.") from None
        frames.append(rows)
        problems += path_problems
    rows = pd.concat(frames)

    tools, source = sorted(set(rows["tool"])), ", ".join(paths)
    if set(tools).isdisjoint(needs):
        found = " and ".join(TOOL_OUTPUTS.get(tool, tool) for tool in tools)
        raise InputError(f"This notebook needs {needed}, but {source} holds {found}.")
    unused = [tool for tool in tools if tool not in needs and tool not in uses]
    problems += [Problem(Kind.NOTE, f"{tool} is not used here.", source) for tool in unused]
    return rows[~rows["tool"].isin(unused)], problems


def _read_path(
    path: str, side: str, given: HowToRead, is_given_as_both: bool
) -> tuple[pd.DataFrame, list[Problem]]:
    """Read a file or folder. If it holds both sides, keep the rows of `side`."""
    rows = as_tools_rows(load(path, unit=given.unit, test=given.test))
    sides = sides_within(rows) if is_given_as_both or by_label(rows) else None
    if sides is None and is_given_as_both:
        return rows, [Problem(Kind.SAME_INPUT, f"{path} holds a single side, and is compared with itself.")]
    if sides is None:
        return rows, []
    listed = ", ".join(map(repr, sides.order.names))
    if len(sides.order.names) > 2:
        raise InputError(f"{path} holds the sides {listed}, and this notebook compares two.")
    if not given.baseline and (sides.order.conflict or not sides.order.is_stated):
        raise InputError(
            f"{path} holds the sides {listed}, and does not say which is the baseline. "
            "Name it in the parameter 'baseline', or call the sides 'before' and 'after'."
        )
    sides = with_options(sides, given.baseline)
    name = sides.order.names[(BEFORE, AFTER).index(side)]
    return sides.rows[sides.rows["side"] == name], sides.problems


def _has_same_paths(setup: SetupFiles) -> bool:
    before = [expanded(path).resolve() for path in setup.before]
    after = [expanded(path).resolve() for path in setup.after]
    return before == after


def _paths_by_label(paths: list[str]) -> dict[str, str]:
    """Label each path by what tells it from the others, without its side and the words that all have."""
    names = short_names(paths)
    word_lists = [re.findall(r"[^-_ ./\\]+", in_file_name(name).rest) for name in names]
    shared = set.intersection(*map(set, word_lists))
    labels = ["-".join(word for word in words if word not in shared) for words in word_lists]
    if len(set(labels)) < len(labels):
        labels = names
    return dict(zip(labels, paths, strict=True))
