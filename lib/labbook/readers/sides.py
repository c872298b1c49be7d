"""Tell from a label which side of a comparison it names."""

import re

BEFORE = re.compile(r"\b(before|master|main|mainline|base(line)?|original|upstream|old)\b", re.I)
AFTER = re.compile(r"\b(after|pr|this branch|patched|new)\b", re.I)


def role(label: str) -> int:
    """-1 for a label of the baseline, 1 for one of the change, 0 where it does not say."""
    words = label.replace("_", " ")
    return bool(AFTER.search(words)) - bool(BEFORE.search(words))


def baseline_first(labels: list[str]) -> list[str]:
    """Labels by role. Those that name none keep their order."""
    return sorted(labels, key=role)
