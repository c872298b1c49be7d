"""Tell from a table's titles which columns hold results: of what, in which unit, and of which side."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from labbook.measurements import Record
from labbook.pastes.side_words import parse_label, role
from labbook.pastes.spellings import SPELLINGS, holds_measurement

UNIT = re.compile(
    r"(?<![a-z0-9/])(?:(t/s|tok(?:en)?s?(?:/| per )s(?:ec(?:ond)?)?|tps)"
    r"|([kMGT]?FLOPS|GB/s|[uµ]s/run))(?![a-z])",
    re.IGNORECASE,
)
TEST = re.compile(
    r"(?<![\w/-])(?=(?:pp|tg)[ -]?\d)(?:pp[ -]?(\d{1,9}))?(?: ?\+ ?)?(?:tg[ -]?(\d{1,9}))?"
    r"(?: ?@ ?(?:d|pp)? ?(\d{1,9}))?(?![\w.])",
    re.IGNORECASE,
)
PHASE = re.compile(
    r"(?<![\w/-])(?:((?:s[_ ]|speed_)?pp|prompt(?: eval| processing)?|prefill)"
    r"|((?:s[_ ]|speed_)?tg|(?:text |token )?gen(?:eration)?|decode|eval))(?![a-z0-9-])",
    re.IGNORECASE,
)
RATIO = re.compile(
    r"(?<![\w/-])(?:speed[ -]?up|ratio|delta|change|diff(?:erence)?|gain|improvement|uplift)(?![\w/-])|[%Δ]",
    re.IGNORECASE,
)
OVERALL = re.compile(r"(?<!\S)s t/s|^speed$|^total\b", re.IGNORECASE)  # batched-bench's S


@dataclass(frozen=True)
class Column:
    """`work` is None where each row names its own test, and `unit` where the title has none."""

    work: Record | None
    unit: str | None
    side: str | None
    heading: str = ""


def named_work(text: str) -> tuple[Record | None, str]:
    """The test or phase that a text names, and the text without it."""
    if test := TEST.search(text):
        pp, tg, depth = (int(group or 0) for group in test.groups())
        return workload(pp, tg, depth), text.replace(test[0], "", 1)
    if phase := PHASE.search(text):
        return {"phase": "prompt" if phase[1] else "generation"}, text.replace(phase[0], "", 1)
    return None, text


def workload(pp: int, tg: int, depth: int) -> Record:
    phase = "both" if pp and tg else "prompt" if pp else "generation"
    return {"phase": phase, "pp": pp, "tg": tg, "depth": depth}


def is_ratio(title: str) -> bool:
    """A typed speedup, also one that goes by `PR/master`."""
    left, slash, right = UNIT.sub("", title).partition("/")
    is_quotient = bool(slash) and role(left) * role(right) < 0
    return is_quotient or bool(RATIO.search(title.lower().replace("this change", "")))


@lru_cache(maxsize=256)
def result_columns(titles: tuple[tuple[str, str], ...]) -> dict[str, Column]:
    """The result columns among these (name, title) pairs, by name."""
    found: dict[str, Column] = {}
    candidates: dict[str, Column] = {}  # right of the test, with a title that says nothing we know
    is_past_test = False
    for name, title in titles:
        is_past_test |= name == "test"
        if (
            name in SPELLINGS
            or len(title) > 100
            or not name.strip()
            or is_ratio(title)
            or OVERALL.search(title)
        ):
            continue
        unit = UNIT.search(title)
        work, rest = named_work(UNIT.sub("", title))
        label = " ".join(re.sub(r"\b(speed|bandwidth|avg)\b|[(\[] *[)\]]", "", rest, flags=re.I).split())
        label = re.sub(r"^[(\[]([^()]*)[)\]]$", r"\1", label.strip(" _,:-"))
        column = Column(work, unit and _unit(unit), label or None)
        is_rate = work and ("pp" in work or re.match("s_|speed_", name))
        if holds_measurement(UNIT.sub("", name).removeprefix("avg")) and not re.match(r"t/s (?!std)", name):
            continue  # a latency, a deviation, a perplexity: no speed
        if unit or is_rate or role(label):
            found[name] = column
        elif is_past_test:
            candidates[name] = column
    if any(column.unit for column in found.values()):
        # Beside columns that state their unit, `master VRAM` is something else.
        found = {n: c for n, c in found.items() if c.unit or c.work or not parse_label(c.side or "").rest}
    elif len(found) < 2:
        found = {name: (found | candidates)[name] for name, _ in titles if name in found | candidates}
    return _with_sides(found)


def _unit(match: re.Match[str]) -> str:
    spelled = {"gb/s": "GB/s", "us/run": "us/run", "µs/run": "us/run", "kflops": "kFLOPS"}
    return "t/s" if match[1] else spelled.get(match[2].lower(), match[2].upper())


def _with_sides(columns: dict[str, Column]) -> dict[str, Column]:
    """Name each column's side. Words that two sides share, as in `master fa` and `PR fa`, are a setting."""
    labels = {name: parse_label(column.side or "") for name, column in columns.items()}
    sides_with = Counter(rest for rest, _ in {(label.rest, label.side) for label in labels.values()})
    commits_of = Counter(side for side, _ in {(label.side, label.commit) for label in labels.values()})
    rivals = Counter(str(column.work) for column in columns.values())
    named = {}
    for name, column in columns.items():
        label = labels[name]
        if label.side and commits_of[label.side] == 1 and (not label.rest or sides_with[label.rest] > 1):
            named[name] = replace(column, side=label.side, heading=label.rest)
        elif rivals[str(column.work)] > 1:
            named[name] = replace(column, side=column.side or "unmarked")
        else:
            named[name] = replace(column, side=label.side)
    return named
