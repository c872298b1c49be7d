"""What llama-cli, llama-completion and llama-server say after a run: timing lines, or `timings` JSON."""

import math
import re

from benchdata.table import REQUEST, Record
from benchdata.text.numbers import NUMBER, count, number, with_points

LINE = re.compile(
    rf"\b(prompt )?eval time\s*=\s*({NUMBER}) ms\s*/\s*(\d+) (?:tokens|runs)\s*"
    rf"\(\s*({NUMBER}) ms per (?:token|run)(?:,\s+({NUMBER}) tokens per second|\))",
    re.IGNORECASE,
)
ONE_LINE = re.compile(
    rf"\[\s*Prompt:\s*({NUMBER}) t/s\s*\|\s*Generation:\s*({NUMBER}) t/s\s*\]", re.IGNORECASE
)
AT_EXIT = re.compile(r"perf\w*_print|llama_print_timings", re.IGNORECASE)  # once in a process
PHASES = {"prompt": "prompt", "predicted": "generation"}


def measure_line(line: str) -> list[Record]:
    """The rates in `prompt eval time` and `eval time` lines, or in llama-cli's one line."""
    if both := ONE_LINE.search(line):
        rates = map(number, with_points([both[1], both[2]]))
        return [
            _record(phase, rate) | {REQUEST: 1} for phase, rate in zip(PHASES.values(), rates, strict=True)
        ]
    records = []
    for match in LINE.finditer(line):
        total, each, *printed = map(number, with_points([cell for cell in match.group(2, 4, 5) if cell]))
        tokens = count(match[3])
        rate = printed[0] if printed else total and 1000 * tokens / total  # the oldest builds print none
        details = {"info_tokens": tokens, "info_ms": total, "info_ms_per_token": each}
        details |= {} if AT_EXIT.search(line) else {REQUEST: 1}
        records.append(_without_lone_token(_record("prompt" if match[1] else "generation", rate) | details))
    return records


def knows(titles: dict[str, str]) -> bool:
    return any(f"{key}_per_second" in titles for key in PHASES)


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    """The server's `timings` object."""
    details = {"info_tokens": "n", "info_ms": "ms", "info_ms_per_token": "per_token_ms"}
    records = []
    for key, phase in PHASES.items():
        if (rate := row.get(f"{key}_per_second")) is not None:
            fields = {info: row.get(f"{key}_{name}") for info, name in details.items()}
            figures = {info: number(field) for info, field in fields.items() if field}
            records.append(_without_lone_token(_record(phase, number(rate)) | {REQUEST: 1} | figures))
    return records


def _without_lone_token(record: Record) -> Record:
    """A server's first token comes with the prompt, so the rate of a single one is no measurement."""
    is_lone = REQUEST in record and record["phase"] == "generation" and record.get("info_tokens") == 1
    return record | {"value": math.nan} if is_lone else record


def _record(phase: str, rate: float) -> Record:
    return {"tool": "timings", "phase": phase, "value": rate, "unit": "t/s"}
