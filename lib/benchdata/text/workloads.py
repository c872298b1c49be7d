"""What a text says was measured: a test such as `tg128 @ d4096`, a phase, a time, and in which unit."""

import re

from benchdata.table import Record
from benchdata.text.numbers import count, is_number
from benchdata.units import ANY_UNIT, known_unit, unit_name

MAX_TITLE_LENGTH = 100  # of a column or a row
TOKENS = r"[~≈]?(\d{1,3}(?:,\d{3})++|\d{1,9}k?)"  # `512`, `8,192` or `~8k`
# `pp512`, `pp64+tg16`, `tg128 @ d4096`, `tg 128 at 8k context` or `tg128 (depth 4096)`
TEST = re.compile(
    r"(?<![a-z0-9/-])(?=(?:pp|tg)[ _-]?[~≈]?\d)"
    rf"(?:pp[ _-]?{TOKENS})?(?: ?\+ ?)?(?:tg[ _-]?{TOKENS})?"
    r"(?:(?:(?: ?@| at) ?(?:depth|ctx|d|pp)?|[ ,_(]{1,2}(?:depth|d))[ =:]{0,3}"  # what announces a depth
    rf"{TOKENS}(?: (?:depth|ctx|context))?(?:(?<=[\dk])\))?)?"
    r"(?![a-z0-9]|\.\w)",
    re.IGNORECASE,
)
PHASE = re.compile(
    r"(?<![\w/-])(?:"
    r"(?P<prompt>(?:s[_ ]|speed_)?pp|prompt(?: eval| processing)?|prefill)"  # `S_PP`, `prompt eval`
    r"|(?P<generation>(?:s[_ ]|speed_)?tg|(?:text |token )?gen(?:eration)?|decode|eval)"  # `TG`, `decode`
    r")(?![a-z0-9-])",
    re.IGNORECASE,
)
TIME_NAME = re.compile(
    r"(?<![a-z/-])(?:"
    r"(?P<prompt>ttft|(?:time[ -]to[ -])?first[ -]token(?: latency)?)"  # `time to first token`
    r"|(?P<generation>tpot|itl|inter[ -]token latency|(?:time|latency) per (?:output )?token)"  # `TPOT`
    r"|(?:(?:total|load|wall|e2e|end-to-end)[ _])?(?:latency|latencies|time|duration|runtime)"  # `wall time`
    r"|elapsed)(?![a-z-])",
    re.IGNORECASE,
)
QUALITY = re.compile(r"(?<![a-z/-])(?:ppl|perplexity|kld|accuracy)(?![a-z-])", re.IGNORECASE)
# What is neither a speed nor a time: `GiB`, `VRAM`, `perplexity` or `watts`
OTHER_MEASURE = re.compile(
    rf"{QUALITY.pattern}|(?<![a-z/-])(?:[kmg]i?b(?!/s)|rss|v?ram|memory|power|watts?|energy|joules?)(?![a-z-])",
    re.IGNORECASE,
)
MEMORY_UNIT = re.compile(r"(?<![\w/])(?<!\d )[kmg]i?b(?![\w/])", re.IGNORECASE)  # `(MiB)`, but not `24 GB`
# The `ms` in `Latency (ms)` or `latency_ms`, but not the `s` in `it's`
UNIT_IN_TEXT = re.compile(rf"(?<![^\W_])(?<![/'.])(?:{ANY_UNIT})(?![^\W_]|/)", re.IGNORECASE)
AMBIGUOUS_UNITS = {"s", "us", "ns", "sec", "secs", "seconds"}  # also words, or parts of names like Q4_K_S


def workload(pp: int, tg: int, depth: int) -> Record:
    """Return the phase and the settings of a test with these token counts."""
    phase = "prompt" if pp else "generation"
    return {"phase": "both" if pp and tg else phase, "pp": pp, "tg": tg, "depth": depth}


def with_depth(work: Record, settings: Record) -> Record:
    """Take the depth from a column `depth`, where the test's name has none."""
    if settings.get("depth") and not work.get("depth"):
        return work | {"depth": count(settings["depth"])}
    return work


def split_work(text: str) -> tuple[Record | None, str]:
    """Return the test or phase that a text names, and the text without it."""
    if test := TEST.search(text):
        pp, tg, depth = (count(group or 0) for group in test.groups())
        return workload(pp, tg, depth), text.replace(test[0], "", 1)
    if phase := PHASE.search(text):
        return {"phase": phase.lastgroup}, text.replace(phase[0], "", 1)
    return None, text


def split_time_name(text: str) -> tuple[str, str]:
    """Return the name of the time that a text speaks of, such as `ttft`, and the text without it."""
    if time := TIME_NAME.search(text):
        return time[0].lower(), text.replace(time[0], "", 1)
    return "", text


def phase_of_time(name: str) -> str | None:
    """Return `prompt` for the time to the first token, and `generation` for the time per token."""
    time = TIME_NAME.search(name)
    return time.lastgroup if time else None


def split_unit(title: str) -> tuple[str | None, str]:
    """Return the unit in a column's or a row's title, and the title without it."""
    for unit in UNIT_IN_TEXT.finditer(title):
        is_last_word = title.split()[-1] == unit[0] and unit.end() == len(title)
        if _is_surely_unit(unit) or (is_last_word and unit[0].islower()):
            return unit_name(unit[0]), title[: unit.start()] + title[unit.end() :]
    return None, title


def units_in_sentence(sentence: str) -> set[str]:
    """Find the units that a line of text names, as in `Latency (ms)` or `all in seconds`."""
    words = TEST.sub("test", sentence)
    units = set()
    for unit in UNIT_IN_TEXT.finditer(words):
        belongs_to_number = re.search(r"\d $", words[: unit.start()])  # as in `200 ms`
        if _is_surely_unit(unit) and not belongs_to_number:
            units.add(known_unit(unit[0]))
    return units


def names_other_measure(label: str) -> bool:
    """Tell whether a label is one such as `Peak VRAM` or `Perplexity`. `RTX 4090, 24 GB` is none."""
    measure = OTHER_MEASURE.search(label)
    return measure is not None and not re.search(r"\d", label[: measure.start()])


def names_result(label: str) -> bool:
    """Tell whether this is a row's label such as `tg128`, `decode`, `TTFT` or `Throughput (t/s)`."""
    if len(label) > MAX_TITLE_LENGTH or is_number(label):
        return False
    unit, rest = split_unit(label)
    rest = rest.strip(" ()[],")
    return bool(unit and rest) or any(name.fullmatch(rest) for name in (TEST, PHASE, TIME_NAME))


def _is_surely_unit(unit: re.Match[str]) -> bool:
    """Accept a unit that is also a word only in brackets, after `in`, or right after the name of a time."""
    if unit[0].lower() not in AMBIGUOUS_UNITS:
        return True
    before = unit.string[: unit.start()]
    if re.search(r"(?:(?<![^\W_])[(\[]|\bin )$", before) and unit[0] not in ("S", "US"):
        return True
    time = TIME_NAME.search(before)
    return time is not None and not before[time.end() :].strip(" ,_([")
