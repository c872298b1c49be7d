"""Tell from a table's titles which columns hold results: of what, in which unit, and of which side."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from labbook.measurements import Record
from labbook.pastes.numbers import RATE, count, unit_name
from labbook.pastes.side_words import parse_label, role
from labbook.pastes.spellings import BUILDS, REMARKS, SPELLINGS, holds_measurement

UNIT = re.compile(rf"(?<![a-z0-9/])(?:({RATE})|([kMGT]?FLOPS|GB/s|[uµ]s/run))(?![a-z])", re.IGNORECASE)
TOKENS = r"(\d{1,3}(?:,\d{3})++|\d{1,9}k?)"
TEST = re.compile(
    rf"(?<![a-z0-9/-])(?=(?:pp|tg)[ _-]?\d)(?:pp[ _-]?{TOKENS})?(?: ?\+ ?)?(?:tg[ _-]?{TOKENS})?"
    rf"(?:(?:(?: ?@| at) ?(?:depth|ctx|d|pp)?|[ ,_(]{{1,2}}(?:depth|d))[ =:]{{0,3}}{TOKENS}"
    r"(?: (?:depth|ctx|context))?(?:(?<=[\dk])\))?)?(?![a-z0-9.])",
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
OVERALL = re.compile(r"(?<!\S)s t/s|^total\b", re.IGNORECASE)  # batched-bench's S
STATISTIC = re.compile(r".*\bpeak\b.*|max(imum)?|min(imum)?|best|worst|median|p\d\d|(per )?req(uest)?", re.I)
COUNTS = ["n", "#", "runs", "reps", "repetitions", "ctx", "context", "batch", "layers", "tokens"]
NO_RESULTS = {*SPELLINGS, *BUILDS, *REMARKS, *COUNTS}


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
        pp, tg, depth = (count(group or 0) for group in test.groups())
        return workload(pp, tg, depth), text.replace(test[0], "", 1)
    if phase := PHASE.search(text):
        return {"phase": "prompt" if phase[1] else "generation"}, text.replace(phase[0], "", 1)
    return None, text


def workload(pp: int, tg: int, depth: int) -> Record:
    phase = "both" if pp and tg else "prompt" if pp else "generation"
    return {"phase": phase, "pp": pp, "tg": tg, "depth": depth}


@lru_cache(maxsize=1024)
def is_ratio(title: str) -> bool:
    """A typed speedup, also one that goes by `PR/master`."""
    left, slash, right = UNIT.sub("", title).partition("/")
    is_quotient = bool(slash) and role(left) * role(right) < 0
    return is_quotient or bool(RATIO.search(title.lower().replace("this change", "")))


@lru_cache(maxsize=1024)
def is_statistic(title: str) -> bool:
    """Whether the title is of a peak, a minimum or the like: no side, but another view of one."""
    return bool(STATISTIC.fullmatch(parse_label(_column(title).side or "").rest))


@lru_cache(maxsize=256)
def result_columns(titles: tuple[tuple[str, str], ...]) -> dict[str, Column]:
    """The result columns among these (name, title) pairs, by name."""
    found: dict[str, Column] = {}
    candidates: dict[str, Column] = {}  # right of the test, with a title that says nothing we know
    is_past_test = False
    for name, title in titles:
        is_past_test |= name == "test"
        if name in NO_RESULTS or len(title) > 100 or is_ratio(title) or OVERALL.search(title):
            continue
        if holds_measurement(UNIT.sub("", name).removeprefix("avg")) and not re.match(r"t/s (?!std)", name):
            continue  # a latency, a deviation, a perplexity: no speed
        column = _column(title)
        is_rate = column.work and ("pp" in column.work or re.match("s_|speed_", name))
        if column.unit or is_rate or role(column.side or ""):
            found[name] = column
        elif is_past_test:
            candidates[name] = column
    if any(column.unit for column in found.values()):
        # Beside columns that state their unit, `master VRAM` is something else.
        found = {n: c for n, c in found.items() if c.unit or c.work or not parse_label(c.side or "").rest}
    elif len(found) < 2:
        found = {name: (found | candidates)[name] for name, _ in titles if name in found | candidates}
    means = {name: found[name] for name, title in titles if name in found and not is_statistic(title)}
    return _with_sides(means or found)


@lru_cache(maxsize=1024)
def _column(title: str) -> Column:
    """What a title says. All that is not the work or the unit may be a side."""
    unit = UNIT.search(title)
    work, rest = named_work(UNIT.sub("", title))
    rest = re.sub(r"(?<![a-z])(speed|bandwidth|avg|average|mean)(?![a-z])", "", rest, flags=re.IGNORECASE)
    label = " ".join(re.sub(r"[(\[] *[)\]]", "", rest).split()).strip(" _,:-")
    label = re.sub(r"^[(\[]([^()]*)[)\]]$", r"\1", label)
    return Column(work, unit and ("t/s" if unit[1] else unit_name(unit[2])), label or None)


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
