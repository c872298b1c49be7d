"""What llama-cli, llama-completion and llama-server say after a run: timing lines, or `timings` JSON."""

import math
import re

from benchdata.table import REQUEST, Record
from benchdata.text.numbers import NUMBER, count, number, with_points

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
# `llama_perf_context_print`, which a process prints once, and not for each request
AT_EXIT = re.compile(r"perf\w*_print|llama_print_timings", re.IGNORECASE)
# The server's JSON has fields such as `predicted_per_second` and `prompt_n`.
PHASES_BY_PREFIX = {"prompt": "prompt", "predicted": "generation"}
DETAILS_BY_SUFFIX = {"n": "info_tokens", "ms": "info_ms", "per_token_ms": "info_ms_per_token"}


def measure_line(line: str) -> list[Record]:
    """Return the rates in a timing line, and none for any other line."""
    if match := BOTH_RATES.search(line):
        prompt, generation = map(number, with_points([match[1], match[2]]))
        return [_record("prompt", prompt, {REQUEST: 1}), _record("generation", generation, {REQUEST: 1})]
    return [_measure_eval_time(match) for match in EVAL_TIME.finditer(line)]


def knows(titles: dict[str, str]) -> bool:
    """Tell whether an object with these fields is the server's `timings`."""
    return any(f"{prefix}_per_second" in titles for prefix in PHASES_BY_PREFIX)


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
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
    cells = with_points([match["ms"], match["ms_per_token"], match["rate"] or ""])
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
