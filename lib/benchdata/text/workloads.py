"""What a text says was measured: a test such as `tg128 @ d4096`, a phase, a time, or no speed at all."""

import re

from benchdata.table import Record
from benchdata.text.numbers import count

TOKENS = r"[~≈]?(\d{1,3}(?:,\d{3})++|\d{1,9}k?)"
TEST = re.compile(
    rf"(?<![a-z0-9/-])(?=(?:pp|tg)[ _-]?[~≈]?\d)(?:pp[ _-]?{TOKENS})?(?: ?\+ ?)?(?:tg[ _-]?{TOKENS})?"
    rf"(?:(?:(?: ?@| at) ?(?:depth|ctx|d|pp)?|[ ,_(]{{1,2}}(?:depth|d))[ =:]{{0,3}}{TOKENS}"
    r"(?: (?:depth|ctx|context))?(?:(?<=[\dk])\))?)?(?![a-z0-9]|\.\w)",
    re.IGNORECASE,
)
PHASE = re.compile(
    r"(?<![\w/-])(?:((?:s[_ ]|speed_)?pp|prompt(?: eval| processing)?|prefill)"
    r"|((?:s[_ ]|speed_)?tg|(?:text |token )?gen(?:eration)?|decode|eval))(?![a-z0-9-])",
    re.IGNORECASE,
)
TIME_NAME = re.compile(
    r"(?<![a-z/-])(?:(?P<prompt>ttft|(?:time[ -]to[ -])?first[ -]token(?: latency)?)"
    r"|(?P<generation>tpot|itl|inter[ -]token latency|(?:time|latency) per (?:output )?token)"
    r"|(?:(?:total|load|wall|e2e|end-to-end)[ _])?(?:latency|latencies|time|duration|runtime)|elapsed)"
    r"(?![a-z-])",
    re.IGNORECASE,
)
OTHER_MEASURE = re.compile(
    r"(?<![a-z/-])(?:[kmg]i?b(?!/s)|rss|v?ram|memory|ppl|perplexity|kld|accuracy|power|watts?|energy|joules?)"
    r"(?![a-z-])",
    re.IGNORECASE,
)


def named_work(text: str) -> tuple[Record | None, str]:
    """Return the test or phase that a text names, and the text without it."""
    if test := TEST.search(text):
        pp, tg, depth = (count(group or 0) for group in test.groups())
        return workload(pp, tg, depth), text.replace(test[0], "", 1)
    if phase := PHASE.search(text):
        return {"phase": "prompt" if phase[1] else "generation"}, text.replace(phase[0], "", 1)
    return None, text


def workload(pp: int, tg: int, depth: int) -> Record:
    phase = "both" if pp and tg else "prompt" if pp else "generation"
    return {"phase": phase, "pp": pp, "tg": tg, "depth": depth}


def named_time(text: str) -> tuple[str, str]:
    """Return the name of the time that a text speaks of, such as `ttft`, and the text without it."""
    if time := TIME_NAME.search(text):
        return time[0].lower(), text.replace(time[0], "", 1)
    return "", text


def phase_of_time(name: str) -> str | None:
    """The time to the first token belongs to the prompt, and that for each token to generation."""
    time = TIME_NAME.search(name)
    return time.lastgroup if time else None
