"""Take a label apart: the side that it names, its commit, and the rest."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

BASELINE_WORDS = "before|master|mainline|main|baseline|original|upstream|old|unpatched"
CHANGE_WORDS = (
    "after|pr|pull request|patched|new|this (?:branch|change|commit)"
    "|(?:(?<=with )|(?<=out )|the |my |this )patch"  # `with patch` or `my patch`, but no bare `patch`
)
EVERYDAY_WORDS = {"main", "original", "old", "new"}  # these name a side only in a short phrase
MOVING_BRANCHES = {"master", "main", "mainline", "upstream"}  # beside a release, these are the change
TEMPORAL_WORDS = {"before", "after"}  # in `before this PR`, the first word decides
# These say which way a label points, but are too common to make a side of it.
BASELINE_HINTS = {"base", "good", "working", "pre"}
CHANGE_HINTS = {"bad", "broken", "regressed", "post"}
FILLERS = {"the", "a", "and", "it", "this", "last", "first", "known", "build", "commit", "version", "results"}

# A mention of a side: `master`, `on origin/main`, `without this PR`, `PR v2` or `PR reverted`.
MENTION = re.compile(
    r"(?<![\w/.-])(?<!vs )(?<!vs\. )"  # not in `fix-main-loop` or `vs master`
    r"(?:(?:on|with|post|(?P<negation>without|w/o|pre|no))[ -])?"
    r"(?:(?:this|the|current|latest|my) )?(?:(?:origin|upstream)/)?"
    rf"(?:(?P<baseline>{BASELINE_WORDS})|(?P<change>{CHANGE_WORDS}))"
    r"(?: branch| applied)?(?P<version> v\d+)?(?P<reverted> reverted)?"
    rf"(?!\w|[.-][a-z]|/(?:{BASELINE_WORDS}|{CHANGE_WORDS})\b)",  # not in `main.cpp` or `before/after`
    re.IGNORECASE,
)
# `commit 1a2b3c4`, `@ b7423`, `#13496`, or the number in `PR 13496`
COMMIT_IN_LABEL = re.compile(
    r"(?:(?:commit|build):? |@ ?)?(?<![\w.])"
    r"((?=[a-f]*\d)[0-9a-f]{7,40}|b\d{4,5}|#\d+|(?<=pr[ /])\d{3,6})(?![\w.])",
    re.IGNORECASE,
)
COMMIT_GAP = "\0"  # where a commit stood; like a comma, it ends a phrase
PHRASE_END = re.compile(r"[,:;()\[\]\0]| - ")
# What stands between the sides in `master versus PR`, `before and after` or `old -> new`
VERSUS = re.compile(r"\W*(?:versus|and|to|over|against|/|→|->|\|)\W*", re.IGNORECASE)
# What links the sides in `master + PR` or `PR on top of master`
LINK = re.compile(r"\+|\b(?:on|onto|into|of|from|against|to|over|with)\b", re.IGNORECASE)
IDLE_BRACKETS = re.compile(r"[(\[][\s,:@/-]*[)\]]|\(vs\b[^()]*\)")  # `( , )` or `(vs master)`

Mention = re.Match[str]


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
    direction: Direction = Direction.NONE  # if it points both ways, all of it is the side


@lru_cache(maxsize=4096)  # most cells repeat from row to row
def parse_label(text: str) -> Label:
    """Take a heading, a column's title or a cell apart into its side, its commit and the rest."""
    text = re.sub(r"\b(pr)(?=\d)", r"\1 ", text, flags=re.IGNORECASE)  # `PR612` is `PR 612`
    commit = max(COMMIT_IN_LABEL.findall(text), key=len, default=None)  # of `PR 612@4fe21a9c`, the hash
    words = COMMIT_IN_LABEL.sub(COMMIT_GAP, text)
    mentions = [mention for mention in MENTION.finditer(words.replace("_", " ")) if _is_meant(mention)]
    if not mentions or _is_title_of_both(mentions):
        return Label(None, commit, _trim(words), _hinted_direction(_trim(words)))

    deciding = _deciding_mention(mentions)
    for mention in reversed(mentions):
        words = words[: mention.start()] + words[mention.end() :]
    rest = _trim(words)
    rest_disagrees = _hinted_direction(rest) not in (Direction.NONE, _direction_of(deciding))
    if rest_disagrees or _contradict_each_other(mentions):
        return Label(text, commit, "", Direction.BOTH)
    return Label(_side_of(deciding), commit, rest, _direction_of(deciding))


def names_side(text: str) -> bool:
    """Tell whether a label names a side."""
    return parse_label(text).side is not None


def direction(text: str) -> Direction:
    """Tell whether a label is that of the baseline or of the change."""
    return parse_label(text).direction


def can_mean_only_one_side(text: str) -> bool:
    """Tell whether a label states an order by itself, as `before` and `PR` do, and `master` does not."""
    side = parse_label(text).side
    return side is not None and side.split()[0] not in MOVING_BRANCHES


def content_words(text: str) -> frozenset[str]:
    """Return the words of a label in lower case, without fillers such as `the`."""
    return frozenset(re.findall(r"[^\W_]+", text.lower())) - FILLERS


def in_file_names(stems: Collection[str]) -> dict[str, Label]:
    """Take each name such as `gen4-before` apart. Of `pr7-old` and `pr7-new`, what differs counts."""
    words = {stem: re.split(r"(?<=[-_ .])", stem) for stem in stems}  # each keeps the sign that follows it
    sides = {word: parse_label(word.rstrip("-_ .")).side for stem in stems for word in words[stem]}
    named = {stem: [sides[word] for word in words[stem] if sides[word]] for stem in stems}
    labels = {}
    for stem in stems:
        own = [side for side in named[stem] if not all(side in others for others in named.values())]
        rest = "".join(word for word in words[stem] if not sides[word])
        labels[stem] = Label(next(iter(own or named[stem]), None), None, rest.strip("-_ ."))
    return labels


def in_file_name(stem: str) -> Label:
    """Take one file's name apart into its side and the rest."""
    return in_file_names([stem])[stem]


def _is_meant(mention: Mention) -> bool:
    """Tell whether a word means a side, as in `new` or `CUDA, new`, but not in `New quant types`."""
    if mention[0].lower() not in EVERYDAY_WORDS:
        return True
    words_before = PHRASE_END.split(mention.string[: mention.start()])[-1].split()
    words_after = PHRASE_END.split(mention.string[mention.end() :])[0].split()
    return not words_after or len(words_before + words_after) <= 1


def _is_title_of_both(mentions: list[Mention]) -> bool:
    """Tell whether a label announces a comparison, as `master vs PR` and `before and after` do."""
    first, last = mentions[0], mentions[-1]
    if re.match(r"[ \0]+vs\b", first.string[first.end() :]):
        return True
    are_opposed = _direction_of(first) is not _direction_of(last)
    return are_opposed and bool(VERSUS.fullmatch(_text_between(first, last)))


def _deciding_mention(mentions: list[Mention]) -> Mention:
    """Return the first mention, except in `master + PR` and `master with PR`."""
    first, last = mentions[0], mentions[-1]
    last_is_added = "+" in _text_between(first, last) or last[0].lower().startswith("with ")
    return last if last_is_added else first


def _contradict_each_other(mentions: list[Mention]) -> bool:
    """Tell whether mentions clash, as in `master (after)`, but not in `PR on master` or `before this PR`."""
    first, last = mentions[0], mentions[-1]
    if (
        _side_of(first) in TEMPORAL_WORDS
        or _is_negated(first)
        or LINK.search(first.string[first.end() : last.end()])
    ):
        return False
    return _direction_of(first) is not _direction_of(last)


def _text_between(first: Mention, last: Mention) -> str:
    return first.string[first.end() : last.start()]


def _side_of(mention: Mention) -> str:
    """Return the side that is mentioned, in lower case but for `PR`. A negated one keeps all its words."""
    if _is_negated(mention):
        return re.sub(r"\bpr\b", "PR", mention[0].lower())
    name = (mention["baseline"] or mention["change"]).lower()
    if name in ("pr", "pull request"):
        name = "PR"
    elif name.endswith("patch"):
        name = "patched"
    return name + (mention["version"] or "")


def _is_negated(mention: Mention) -> bool:
    return bool(mention["negation"] or mention["reverted"])


def _direction_of(mention: Mention) -> Direction:
    return Direction.BASELINE if mention["baseline"] or _is_negated(mention) else Direction.CHANGE


def _hinted_direction(text: str) -> Direction:
    """Return the direction of a text that holds nothing but hints, such as `last good commit`."""
    words = content_words(text)
    if words and words <= BASELINE_HINTS:
        return Direction.BASELINE
    if words and words <= CHANGE_HINTS:
        return Direction.CHANGE
    return Direction.NONE


def _trim(text: str) -> str:
    """Remove the brackets and commas that are left over once a side and a commit are taken out."""
    text = IDLE_BRACKETS.sub("", text.replace(COMMIT_GAP, ""))
    text = " ".join(text.split())
    text = text.replace(", ,", ",").strip(" ,:;-–@/_")
    return re.sub(r"^\(([^()]*)\)$", r"\1", text)  # brackets around all of it
