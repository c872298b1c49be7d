"""Sides that an input shows without naming both: by a contrast, by one name, or by its builds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from labbook.measurements import COMMIT, alike, column, is_setting, text
from labbook.pastes.contrasts import opposed, roles
from labbook.pastes.side_words import in_file_name, parse_label, role
from labbook.pastes.spellings import BUILDS

SET_UP = ["tool", "device", "cpu", "backend", "model"]
NUMBERED = r"(?:^|\bb)(\d{3,5})\b"  # `b8100`, or `8100`
NAME = re.compile(r"(?!(on|in|for|and|my|the|also)\b)([^\s,]+ ?){0,3}", re.IGNORECASE)  # as of a branch


class Evidence(NamedTuple):
    rows: pd.DataFrame  # with each row's `side`
    order: list[str]  # the baseline first
    assumed_because: str | None = None


def implied_sides(rows: pd.DataFrame) -> Evidence | None:
    """The first reading that gives sides."""
    readings = (reading for way in (_by_contrast, _by_build, _by_one_name) for reading in way(rows))
    return next(readings, None)


def _by_contrast(rows: pd.DataFrame) -> Iterator[Evidence]:
    """`FA on` and `FA off`, in a heading, a file's name or a cell."""
    for name in (*filter(is_setting, rows), "info_heading", "info_build"):
        labels = column(rows, name).map(text)
        if found := opposed(label for label in labels.unique() if label):
            sides = labels.map({words: label.side for words, label in found.items()})
            rests = labels.map({words: label.rest or None for words, label in found.items()})
            order = list(dict.fromkeys(str(label.side) for label in found.values()))
            yield Evidence(rows.assign(side=sides, **{name: rests}), order)


def _by_build(rows: pd.DataFrame) -> Iterator[Evidence]:
    """Builds are sides only where they measured the same model in the same place."""
    for name in [COMMIT, *BUILDS, *filter(is_setting, rows)]:
        builds = column(rows, name).map(text, na_action="ignore")
        labels = {build: parse_label(build) for build in builds.dropna().unique()}
        if name not in (COMMIT, *BUILDS) and not all(b.commit and not b.rest for b in labels.values()):
            continue
        places = [column(rows, place) for place in (*SET_UP, "heading") if place != name]
        if builds.groupby(places, dropna=False).nunique().max() < 2:
            continue
        stated = column(rows, "info_build_number") if name == COMMIT else builds.str.extract(NUMBERED)[0]
        numbers = pd.to_numeric(stated, errors="coerce").groupby(builds, sort=False).min()
        if rows["side"].notna().any():  # one label is enough to say which way round it is
            ranks = rows["side"].groupby(builds, sort=False).first().map(text).map(role)
            order, reason = ranks.sort_values(kind="stable").index, "of the label"
        elif any((named := roles(labels)).values()):
            order, reason = sorted(labels, key=named.__getitem__), "of the label"
        elif numbers.is_unique and (numbers > 0).all():
            order, reason = numbers.sort_values().index, "its build number is the lowest"
        else:
            order, reason = numbers.index, "it comes first"
        spent = ["name", name] if is_setting(name) else ["name"]
        yield Evidence(rows.assign(side=builds).drop(columns=spent, errors="ignore"), list(order), reason)


def _by_one_name(rows: pd.DataFrame) -> Iterator[Evidence]:
    """`main` and `faster-gemm`: of two labels, one that names a side settles the other."""
    stems = column(rows, "name").map(text)
    files = {stem: in_file_name(stem) for stem in stems.unique()}
    in_files = stems.map(lambda stem: files[stem].side), stems.map(lambda stem: files[stem].rest)
    for name in ("name", "folder", "heading"):
        sides, rests = in_files if name == "name" else (rows["side"], column(rows, name).map(text))
        if sides.nunique() != 1:
            continue
        # A bare line's side reaches over the next label, so the other label is one that adds to it.
        own = set(rests[sides.notna()])
        own = {rest for rest in own if not any(other != rest and other in rest for other in own)}
        is_named = sides.notna() & rests.isin(own)
        shared = rests.map(lambda rest, own=own: max((o for o in own if o in rest), key=len, default=""))
        added = {
            rest.replace(part, "", 1).strip(",-_ ")
            for rest, part in zip(rests[~is_named], shared[~is_named], strict=True)
        }
        if len(added) != 1 or not NAME.fullmatch(other := added.pop()):
            continue
        side = str(sides.dropna().iloc[0])
        other = other or ("before" if role(side) > 0 else "after")
        found = rows.assign(
            side=is_named.map({True: side, False: other}), **{name: shared.where(shared != "")}
        )
        work = alike(found.filter([*SET_UP, "phase", "unit", "pp", "tg", "depth", "B", "op", name]))
        if found["side"].groupby(work).nunique().max() == 2:
            order = [side, other] if role(side) < 0 else [other, side]
            yield Evidence(found, order, f"only {side} is named as a side")
