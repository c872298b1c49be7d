"""Take a label apart: the side that it names, its commit, and the rest."""

import re
from dataclasses import dataclass
from functools import lru_cache

BEFORE = "before|master|mainline|main|baseline|original|upstream|old|unpatched"
AFTER = "after|pr|pull request|patched|new"
AFTER += "|this (?:branch|change|commit)|(?:(?<=with )|(?<=out )|the |my |this )patch"
EVERYDAY = {"main", "original", "old", "new"}  # these name a side only in a short phrase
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


@dataclass(frozen=True)
class Label:
    """`RTX 4070, this PR (1a2b3c4)` has the side `PR`, a commit, and the rest `RTX 4070`."""

    side: str | None = None
    commit: str | None = None
    rest: str = ""


@lru_cache(maxsize=4096)  # most cells repeat from row to row
def parse_label(text: str) -> Label:
    text = re.sub(r"\b(pr)(?=\d)", r"\1 ", text, flags=re.IGNORECASE)
    commit = max(COMMIT.findall(text), key=len, default=None)  # of `PR612@4fe21a9c`, the hash
    text = COMMIT.sub(CUT, text)
    words = [match for match in SIDE.finditer(text.replace("_", " ")) if _stands_out(match)]
    if not words or _names_both(words):
        return Label(None, commit, _trimmed(text))
    # The first word counts, except in `master + PR` and `master with PR`.
    is_added = "+" in text[words[0].end() : words[-1].start()] or words[-1][0].lower().startswith("with ")
    negation, old, new, version, reverted = (words[-1] if is_added else words[0]).groups()
    name = "PR" if (old or new).lower() in ("pr", "pull request") else (old or new).lower()
    for word in reversed(words):
        text = text[: word.start()] + text[word.end() :]
    side = "before" if negation or reverted else "patched" if name.endswith("patch") else name
    return Label(side + (version or ""), commit, _trimmed(text))


def role(label: str) -> int:
    """-1 for a label of the baseline, 1 for one of the change, 0 where it does not say."""
    side = parse_label(label).side
    return 0 if side is None else -1 if re.match(BEFORE, side) else 1


def in_file_name(stem: str) -> Label:
    """The same for a name such as `gen4-before`."""
    words = re.split(r"(?<=[-_ .])", stem)
    sides = [parse_label(word.rstrip("-_ .")).side for word in words]
    rest = "".join(word for word, side in zip(words, sides, strict=True) if not side)
    return Label(next(filter(None, sides), None), None, rest.strip("-_ ."))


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
