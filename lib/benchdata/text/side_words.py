"""Take a label apart: the side that it names, its commit, and the rest."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

BEFORE = "before|master|mainline|main|baseline|original|upstream|old|unpatched"
AFTER = "after|pr|pull request|patched|new"
AFTER += "|this (?:branch|change|commit)|(?:(?<=with )|(?<=out )|the |my |this )patch"
EVERYDAY = {"main", "original", "old", "new"}  # these name a side only in a short phrase
TEMPORAL = {"before", "after", "old", "new"}  # in `before this PR`, the first word decides
# These say which way a label points, but are too common to make a side of it.
BASELINE_HINTS = {"base", "good", "working", "pre"}
CHANGE_HINTS = {"bad", "broken", "regressed", "post"}
FILLERS = {"the", "a", "and", "it", "this", "last", "first", "known", "build", "commit", "version", "results"}
# A word inside a branch's or a file's name, as in fix-main-loop or main.cpp, names no side.
SIDE = re.compile(
    r"(?<![\w/.-])(?<!vs )(?<!vs\. )(?:(?:on|with|post|(without|w/o|pre|no))[ -])?"
    r"(?:(?:this|the|current|latest|my) )?(?:(?:origin|upstream)/)?"
    rf"(?:({BEFORE})|({AFTER}))(?: branch| applied)?( v\d+)?( reverted)?"
    rf"(?!\w|[.-][a-z]|/(?:{BEFORE}|{AFTER})\b)",
    re.IGNORECASE,
)
COMMIT = re.compile(
    r"(?:(?:commit|build):? |@ ?)?(?<![\w.])((?=[a-f]*\d)[0-9a-f]{7,40}|b\d{4,5}"
    r"|#\d+|(?<=pr[ /])\d{3,6})(?![\w.])",
    re.IGNORECASE,
)
CUT = "\0"  # where a commit stood; like a comma, it ends a phrase
PHRASE_END = re.compile(r"[,:;()\[\]\0]| - ")
VERSUS = re.compile(r"\W*(?:versus|and|to|over|against|/|→|->|\|)\W*", re.IGNORECASE)
LINKS_WORDS = re.compile(r"\+|\b(?:on|onto|into|of|from|against|to|over|with)\b", re.IGNORECASE)


class Direction(IntEnum):
    """Which way a label's words point. `master (bad)` points both ways."""

    BASELINE = 0
    NONE = 1
    CHANGE = 2
    BOTH = 3


@dataclass(frozen=True)
class Label:
    """`RTX 4070, this PR (1a2b3c4)` has the side `PR`, a commit, and the rest `RTX 4070`."""

    side: str | None = None
    commit: str | None = None
    rest: str = ""
    points_both_ways: bool = False  # then all of it is the side


@lru_cache(maxsize=4096)  # most cells repeat from row to row
def parse_label(text: str) -> Label:
    written = re.sub(r"\b(pr)(?=\d)", r"\1 ", text, flags=re.IGNORECASE)
    commit = max(COMMIT.findall(written), key=len, default=None)  # of `PR612@4fe21a9c`, the hash
    text = COMMIT.sub(CUT, written)
    words = [match for match in SIDE.finditer(text.replace("_", " ")) if _stands_out(match)]
    if not words or _names_both(words):
        return Label(None, commit, _trimmed(text))
    # The first word counts, except in `master + PR` and `master with PR`.
    is_added = "+" in text[words[0].end() : words[-1].start()] or words[-1][0].lower().startswith("with ")
    side = _side_of(words[-1] if is_added else words[0])
    for word in reversed(words):
        text = text[: word.start()] + text[word.end() :]
    rest = _trimmed(text)
    if _contradict(words) or _hint(rest) not in (Direction.NONE, _direction_of_side(side)):
        return Label(written, commit, points_both_ways=True)
    return Label(side, commit, rest)


def names_side(label: str) -> bool:
    return parse_label(label).side is not None


def direction(text: str) -> Direction:
    """Tell whether a label is that of the baseline or of the change."""
    label = parse_label(text)
    if label.points_both_ways:
        return Direction.BOTH
    return _direction_of_side(label.side) if label.side else _hint(label.rest)


def subject_of(text: str) -> frozenset[str]:
    """Return the words of a label that say something."""
    return frozenset(re.findall(r"[^\W_]+", text.lower())) - FILLERS


def in_file_name(stem: str) -> Label:
    """Take a file's name such as `gen4-before` apart into its side and the rest."""
    words = re.split(r"(?<=[-_ .])", stem)
    sides = [parse_label(word.rstrip("-_ .")).side for word in words]
    rest = "".join(word for word, side in zip(words, sides, strict=True) if not side)
    return Label(next(filter(None, sides), None), None, rest.strip("-_ ."))


def _side_of(word: re.Match[str]) -> str:
    negation, old, new, version, reverted = word.groups()
    name = (old or new).lower()
    if negation or reverted:
        name = "before"
    elif name in ("pr", "pull request"):
        name = "PR"
    elif name.endswith("patch"):
        name = "patched"
    return name + (version or "")


def _direction_of_side(side: str) -> Direction:
    return Direction.BASELINE if re.match(BEFORE, side) else Direction.CHANGE


def _hint(rest: str) -> Direction:
    """The direction of a text that says nothing else, such as `last good commit`."""
    words = subject_of(rest)
    if words and words <= BASELINE_HINTS:
        return Direction.BASELINE
    return Direction.CHANGE if words and words <= CHANGE_HINTS else Direction.NONE


def _contradict(words: list[re.Match[str]]) -> bool:
    """As in `master (after)`, but not in `PR on top of master` or `before this PR`."""
    first, last = words[0], words[-1]
    directions = {_direction_of_side(_side_of(word)) for word in (first, last)}
    is_linked = LINKS_WORDS.search(first.string[first.end() : last.end()])
    return len(directions) == 2 and not is_linked and _side_of(first) not in TEMPORAL


def _stands_out(match: re.Match[str]) -> bool:
    if match[0].lower() not in EVERYDAY:
        return True
    left = PHRASE_END.split(match.string[: match.start()])[-1]
    right = PHRASE_END.split(match.string[match.end() :])[0]
    return len(f"{left} {right}".split()) <= 1 or not right.strip()


def _names_both(words: list[re.Match[str]]) -> bool:
    """As in the title `master vs PR`, or `before and after`."""
    first, last = words[0], words[-1]
    is_mixed = bool(first[1] or first[2]) != bool(last[1] or last[2])
    is_joined = is_mixed and VERSUS.fullmatch(first.string[first.end() : last.start()])
    return bool(is_joined or re.match(r"[ \0]+vs\b", first.string[first.end() :]))


def _trimmed(text: str) -> str:
    text = re.sub(r"[(\[][\s,:@/-]*[)\]]|\(vs\b[^()]*\)", "", text.replace(CUT, ""))
    text = " ".join(text.split()).replace(", ,", ",").strip(" ,:;-–@/_")
    return re.sub(r"^\(([^()]*)\)$", r"\1", text)
