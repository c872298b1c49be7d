"""Words that tell two sides apart only beside their opposite: `with` and `without`, `good` and `bad`."""

import re
from collections.abc import Iterable

from benchdata.text.side_words import Label, parse_label, subject_of

OPPOSITES = [  # the words of the side that is shown first, and those of the other
    ("without|w/o|wo|no|off|disabled", "with|w/|on|enabled"),
    ("good|working", "bad|broken|regressed"),
    ("pre", "post"),
]


def opposed(labels: Iterable[str]) -> dict[str, Label]:
    """The labels that are alike but for such a word, each with its side and the rest.

    `FA on` and `FA off` are; `on my desktop` and `my day off` are not.
    """
    labels = list(labels)
    for old, new in OPPOSITES:
        before = _split(labels, old, new)
        after = _split([label for label in labels if label not in before], new, new)
        subjects = [{subject_of(label.rest) for label in side.values()} for side in (before, after)]
        is_short_for = len(labels) == 2 and all(subjects) and frozenset() in subjects[0] | subjects[1]
        if subjects[0] & subjects[1] or is_short_for:  # as `Without it` is, beside `With sparse V`
            found: dict[str, Label] = {}
            rests: dict[frozenset[str], str] = {}
            for side in (before, after):
                for text, label in side.items():
                    rest = "" if is_short_for else rests.setdefault(subject_of(label.rest), label.rest)
                    found[text] = Label(next(iter(side.values())).side, None, rest)
            return found
    return {}


def _split(labels: list[str], words: str, others: str) -> dict[str, Label]:
    """The labels that hold one of the words. The rest has neither, so `with FA off` leaves `FA`."""
    word, either = (re.compile(rf"(?<![^\W_])(?:{w})(?![^\W_])", re.I) for w in (words, f"{words}|{others}"))
    return {
        label: Label(found[0].lower(), None, parse_label(either.sub("", label)).rest.strip("=-_ "))
        for label in labels
        if (found := word.search(label))
    }
