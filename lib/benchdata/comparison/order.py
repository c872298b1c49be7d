"""Which of several sides is the baseline, as far as their names say so."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchdata.text.contrasts import opposed
from benchdata.text.side_words import Direction, direction, parse_label

RELEASE = re.compile(r"(?<![^\W_])b(\d{3,5})(?![^\W_])")
MOVING_BRANCHES = {"master", "main", "mainline", "upstream"}


@dataclass(frozen=True)
class Order:
    """The sides' names, the baseline first.

    Unless that order `is_stated`, it only serves to show a table. `conflict` says how the input
    states it both ways, which only `--baseline` can settle.
    """

    names: list[str]
    is_stated: bool
    conflict: str = ""


def order_by_names(found: Iterable[str]) -> Order:
    names = list(found)
    directions = {name: direction(name) for name in names}
    for name in names:
        if directions[name] is Direction.BOTH:
            return Order(
                names, False, f"The name {name!r} has a word for the baseline and one for the change."
            )

    ranked = sorted(names, key=directions.__getitem__)
    if len(set(directions.values())) > 1:
        is_first_alone = directions[ranked[0]] < directions[ranked[1]]
        return Order(ranked, is_first_alone and not _may_be_newer(ranked[0], ranked[1:]))
    releases = {name: int(release[1]) for name in names if (release := RELEASE.search(name))}
    if len(set(releases.values())) == len(names):
        return Order(sorted(names, key=releases.__getitem__), True)
    if len(opposites := opposed(names)) == len(names):
        words = list(dict.fromkeys(str(label.side) for label in opposites.values()))
        return Order(list(opposites), len(names) == 2 and direction(words[0]) is Direction.BASELINE)
    return Order(names, False)


def contradiction(names: Sequence[str]) -> str:
    """Say how the names deny that the first is the baseline; nothing where they do not."""
    for other in names[1:]:
        order = order_by_names([names[0], other])
        if order.conflict:
            return order.conflict
        if order.is_stated and order.names[0] != names[0]:
            return (
                f"{names[0]!r} comes first, which makes it the baseline, but by its name {other!r} is that."
            )
    return ""


def _may_be_newer(first: str, others: list[str]) -> bool:
    """Beside a release, as in the report of a regression, `master` is the later one as often as not."""
    unnamed = [name for name in others if direction(name) is Direction.NONE]
    return parse_label(first).side in MOVING_BRANCHES and any(map(RELEASE.search, unnamed))
