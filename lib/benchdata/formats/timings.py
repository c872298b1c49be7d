"""What llama-cli, llama-completion and llama-server say after a run: timing lines, or `timings` JSON.

All are in t/s. A server's lines of progress are no results, since its timing block sums them up.
"""

import math
import re

from benchdata.table import REQUEST, Record
from benchdata.text.numbers import NUMBER, Unreadable, count, number, with_points

# Any line of a timing block, such as `total time = 404.48 ms`; or llama-cli's rates
SIGNATURE = re.compile(r"time *+= *+[\d.,]++ ms|eval time *+=|draft acceptance|\[\s*+Prompt:", re.IGNORECASE)
# `prompt eval time = 132.23 ms / 8 tokens ( 16.53 ms per token, 60.50 tokens per second)`
EVAL_TIME = re.compile(
    rf"\b(?P<prompt>prompt )?eval time\s*=\s*(?P<ms>{NUMBER}) ms\s*/\s*(?P<tokens>\d+) (?:tokens|runs)\s*"
    rf"\(\s*(?P<ms_per_token>{NUMBER}) ms per (?:token|run)(?:,\s+(?P<rate>{NUMBER}) tokens per second|\))",
    re.IGNORECASE,
)
# `[ Prompt: 61.8 t/s | Generation: 50.0 t/s ]`
BOTH_RATES = re.compile(
    rf"\[\s*Prompt:\s*({NUMBER}) t/s\s*\|\s*Generation:\s*({NUMBER}) t/s\s*\]", re.IGNORECASE
)
CUT_SHORT = re.compile(r"eval time *+=|\[\s*+Prompt: *+\d", re.IGNORECASE)
# `llama_perf_context_print`, which a process prints once, and not for each request
AT_EXIT = re.compile(r"perf\w*_print|llama_print_timings", re.IGNORECASE)
# The server's JSON has fields such as `predicted_per_second` and `prompt_n`.
PHASES_BY_PREFIX = {"prompt": "prompt", "predicted": "generation"}
REPLY_FIELDS = {"content", "choices"}
DETAILS_BY_SUFFIX = {"n": "info_tokens", "ms": "info_ms", "per_token_ms": "info_ms_per_token"}


def measure_line(line: str) -> list[Record]:
    """Return the rates in a timing line, and none for any other line."""
    words = line.lower()
    if "prompt:" in words and (match := BOTH_RATES.search(line)):
        prompt, generation = map(number, with_points([match[1], match[2]]))
        return [_record("prompt", prompt, {REQUEST: 1}), _record("generation", generation, {REQUEST: 1})]
    if "eval time" not in words and "prompt:" not in words:
        return []
    records = [_measure_eval_time(match) for match in EVAL_TIME.finditer(line)]
    if not records and CUT_SHORT.search(line):
        raise Unreadable("it looks like a result, but is incomplete")
    return records


def note_prompt_lengths(records: list[Record]) -> None:
    """Give both rates of each timing block the length of its prompt, by which requests pair."""
    prompt_tokens = None
    for record in records:
        if record["tool"] == "timings":
            if record["phase"] == "prompt":
                prompt_tokens = record.get("info_tokens")
            record["info_prompt_tokens"] = prompt_tokens


def is_reply(fields: Record) -> bool:
    """Tell whether an object is a server's whole reply, whose other fields hold the model's text."""
    return not REPLY_FIELDS.isdisjoint(fields)


def knows_fields(titles: dict[str, str]) -> bool:
    """Tell whether an object with these fields is the server's `timings`."""
    return any(f"{prefix}_per_second" in titles for prefix in PHASES_BY_PREFIX)


def measure_fields(row: Record, titles: dict[str, str]) -> list[Record]:
    """Return the rates in the server's `timings` object."""
    records = []
    for prefix, phase in PHASES_BY_PREFIX.items():
        rate = row.get(f"{prefix}_per_second")
        if rate is None:
            continue
        details: Record = {REQUEST: 1}
        for suffix, name in DETAILS_BY_SUFFIX.items():
            if field := row.get(f"{prefix}_{suffix}"):
                details[name] = number(field)
        records.append(_record(phase, number(rate), details))
    return records


def _measure_eval_time(match: re.Match[str]) -> Record:
    cells = [match["ms"], match["ms_per_token"], match["rate"] or ""]
    if "," in "".join(cells):
        cells = with_points(cells)
    ms, ms_per_token, tokens = number(cells[0]), number(cells[1]), count(match["tokens"])
    computed_rate = 1000 * tokens / ms if ms else 0  # for the oldest builds, which print none
    rate = number(cells[2]) if match["rate"] else computed_rate
    details: Record = {"info_tokens": tokens, "info_ms": ms, "info_ms_per_token": ms_per_token}
    if not AT_EXIT.search(match.string):
        details[REQUEST] = 1
    return _record("prompt" if match["prompt"] else "generation", rate, details)


def _record(phase: str, rate: float, details: Record) -> Record:
    # A server's first token comes with the prompt, so the rate of a single one is no measurement.
    if phase == "generation" and REQUEST in details and details.get("info_tokens") == 1:
        rate = math.nan
    return {"tool": "timings", "phase": phase, "value": rate, "unit": "t/s"} | details
