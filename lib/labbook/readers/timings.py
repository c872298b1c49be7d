"""The timing block that llama-cli, llama-completion and llama-server print after a run."""

import re

from labbook.measurements import Record
from labbook.readers.cells import NUMBER, count, number, with_points

LINE = re.compile(
    rf"\b(prompt )?eval time\s*=\s*({NUMBER}) ms\s*/\s*(\d+) (?:tokens|runs)\s*"
    rf"\(\s*({NUMBER}) ms per token,\s+({NUMBER}) tokens per second",
    re.IGNORECASE,
)


def measure(line: str) -> Record | None:
    """The rate in a `prompt eval time` or `eval time` line."""
    match = LINE.search(line)
    if not match:
        return None
    total, each, rate = map(number, with_points([match[2], match[4], match[5]]))
    return {
        "tool": "timings",
        "phase": "prompt" if match[1] else "generation",
        "value": rate,
        "unit": "t/s",
        "info_tokens": count(match[3]),
        "info_ms": total,
        "info_ms_per_token": each,
    }
