"""The JSON file of claims that stands beside each page."""

import json
from collections import Counter
from pathlib import Path

from labbook.measurements import Record


def write(page: Path, results: Record) -> None:
    page.with_suffix(".json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


def read(page: Path) -> list[Record] | None:
    """None where there is no such file, or it is something else."""
    try:
        return list(json.loads(page.with_suffix(".json").read_bytes())["claims"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def refuted(page: Path) -> list[str]:
    """A line for each claim that does not hold."""
    failed = [claim for claim in read(page) or [] if claim["verdict"] == "does not hold"]
    return [f"{page.stem}: does not hold ({claim['setup']}): {claim['claim']}" for claim in failed]


def tally(claims: list[Record]) -> str:
    """Such as `holds (2), cannot tell (1)`."""
    counts = Counter(claim["verdict"] for claim in claims)
    return ", ".join(f"{verdict} ({count})" for verdict, count in counts.items())
