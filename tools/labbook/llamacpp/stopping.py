"""When a run without a fixed number of launches looks at its results, and whether it goes on."""

from benchdata.comparison import Comparison
from benchdata.table import Record

# The numbers of pairs after which a run may stop. Each gets an equal share of the false alarms,
# so the ranges hold wherever it stops, and however often it is continued.
LOOKS = [5, 10, 15, 20, 30, 40, 55, 75, 100, 130, 170, 220, 300, 400, 600, 1000]
PAIRS_WITHOUT_BUDGET = 10
DEFAULT_BUDGET = 5  # minutes


def has_no_unclear_row(comparison: Comparison) -> bool:
    return bool((comparison.all_rows["verdict"] != "unclear").all())


def next_look(record: Record) -> int | None:
    """Return the pairs that a run has at its next look, or None if it has no look left."""
    return next((pairs for pairs in record.get("looks", []) if pairs > len(record["order"])), None)


def budget_needed(record: Record, pairs: int) -> float:
    """Return the minutes of budget that let a run go on to so many pairs, at its pace so far."""
    if pairs <= PAIRS_WITHOUT_BUDGET:
        return 0
    return float(record.get("seconds", 0) / len(record["order"]) * pairs / 60)
