"""The JSON file of claims that stands beside each page."""

import json
from collections import Counter
from pathlib import Path

from benchdata.table import Record


def as_json(results: Record) -> bytes:
    return (json.dumps(results, indent=1) + "\n").encode()


def read(page: Path) -> list[Record] | None:
    """Return the claims beside a page; None where there is no such file, or it is something else."""
    try:
        tables = json.loads(page.with_suffix(".json").read_bytes())
        has_only_tables = all(isinstance(rows, list) for rows in tables.values())
        has_verdicts = all({"claim", "verdict"} <= claim.keys() for claim in tables["claims"])
        return tables["claims"] if has_only_tables and has_verdicts else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def refuted(page: Path) -> list[str]:
    """Write a line for each claim that does not hold."""
    failed = [claim for claim in read(page) or [] if claim["verdict"] == "does not hold"]
    return [f"{page.stem}: does not hold ({claim['setup']}): {claim['claim']}" for claim in failed]


def tally(claims: list[Record]) -> str:
    """Count the verdicts, as in `holds (2), cannot tell (1)`."""
    counts = Counter(claim["verdict"] for claim in claims)
    return ", ".join(f"{verdict} ({count})" for verdict, count in counts.items())
