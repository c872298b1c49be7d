"""Words that tell two sides apart only beside their opposite: `with` and `without`, `good` and `bad`."""

import re
from collections.abc import Iterable

from benchdata.text.side_words import Label, content_words, parse_label

OPPOSITES = [  # the words of the side that is shown first, and those of the other
    ("without|w/o|wo|no|off|disabled", "with|w/|on|enabled"),
    ("good|working", "bad|broken|regressed"),
    ("pre", "post"),
]


def opposed(labels: Iterable[str]) -> dict[str, Label]:
    """Find the labels that differ only in such a word, and return each one's side and the rest.

    `FA on` and `FA off` do; `on my desktop` and `my day off` do not.
    """
    labels = list(labels)
    for first_words, second_words in OPPOSITES:
        first = _labels_with(labels, first_words, removing=f"{first_words}|{second_words}")
        others = [label for label in labels if label not in first]
        second = _labels_with(others, second_words, removing=second_words)
        if not first or not second:
            continue
        first_subjects = {content_words(label.rest) for label in first.values()}
        second_subjects = {content_words(label.rest) for label in second.values()}
        # One of two labels may leave the subject out, as `Without it` does beside `With sparse V`.
        omits_subject = len(labels) == 2 and frozenset() in first_subjects | second_subjects
        if omits_subject or first_subjects & second_subjects:
            return _spelled_alike([first, second], keep_rest=not omits_subject)
    return {}


def _labels_with(labels: list[str], words: str, removing: str) -> dict[str, Label]:
    """Parse the labels that hold one of the words. With `with|off` to remove, `with FA off` leaves `FA`."""
    found = {}
    for label in labels:
        if word := _whole_word(words).search(label):
            rest = parse_label(_whole_word(removing).sub("", label)).rest
            found[label] = Label(word[0].lower(), None, rest.strip("=-_ "))
    return found


def _whole_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)


def _spelled_alike(sides: list[dict[str, Label]], keep_rest: bool) -> dict[str, Label]:
    """Give the labels of one side its first word, and those of one subject its first spelling."""
    found = {}
    rests: dict[frozenset[str], str] = {}
    for labels in sides:
        side = next(iter(labels.values())).side
        for text, label in labels.items():
            rest = rests.setdefault(content_words(label.rest), label.rest)
            found[text] = Label(side, None, rest if keep_rest else "")
    return found
