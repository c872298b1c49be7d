"""llama-perplexity's estimate. It is no speed, so it is only noted beside the speeds of its side."""

import re

from benchdata.formats.figures import Found
from benchdata.table import PERPLEXITY, Record
from benchdata.text.numbers import NUMBER, number, with_points

# `Final estimate: PPL = 8.1000 +/- 0.20000`; ik_llama.cpp has more words before the sign
SIGNATURE = re.compile(rf"Final estimate: PPL\b.*?= *({NUMBER}) *\+/-")


def measure_line(line: str) -> list[Record]:
    """Return a record that holds nothing but the line's perplexity, and none for any other line."""
    estimate = SIGNATURE.search(line)
    return [{PERPLEXITY: number(*with_points([estimate[1]]))}] if estimate else []


def add_to_speeds(found: list[Found]) -> None:
    """Write each estimate into the results under its labels, or else into those of its side."""
    speeds = [item for item in found if "tool" in item[1]]
    estimates = [item for item in found if PERPLEXITY in item[1] and "tool" not in item[1]]
    for line_number, estimate in estimates:
        of_side = [item for item in speeds if item[1].get("side") == estimate.get("side")]
        under_heading = [item for item in of_side if item[1].get("heading") == estimate.get("heading")]
        following = [item for item in under_heading if item[0] > line_number]
        for _, speed in following or under_heading or of_side:
            speed[PERPLEXITY] = estimate[PERPLEXITY]
