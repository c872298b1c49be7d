"""When a run without a fixed number of launches looks at its results, and whether it goes on."""

from benchdata.comparison import Comparison
from benchdata.formats.run_record import RunRecord
from benchdata.table import column

# The numbers of rounds after which a run may stop. Each gets an equal share of the false alarms,
# so the ranges hold wherever it stops, and however often it is continued.
LOOKS = [5, 10, 15, 20, 30, 40, 55, 75, 100, 130, 170, 220, 300, 400, 600, 1000]
ROUNDS_WITHOUT_BUDGET = 10
DEFAULT_BUDGET = 5  # minutes


def has_nothing_unclear(comparison: Comparison) -> bool:
    """Tell whether every row has its verdict, and so has each rival of a fastest side."""
    return bool(
        (comparison.all_rows["verdict"] != "unclear").all() and column(comparison.fastest, "settled").all()
    )


def next_look(record: RunRecord) -> int | None:
    """Return the rounds that a run has at its next look, or None if it has no look left."""
    return next((rounds for rounds in record.looks if rounds > len(record.order)), None)


def budget_needed(record: RunRecord, rounds: int) -> float:
    """Return the minutes of budget that let a run go on to so many rounds, at its pace so far."""
    if rounds <= ROUNDS_WITHOUT_BUDGET:
        return 0
    return record.seconds / len(record.order) * rounds / 60


def warning_of_length(record: RunRecord, seconds_per_round: float, budget: float) -> str | None:
    """Say how long a run will take, if the rounds that it gets in any case exceed its budget."""
    least = len(record.order)
    most = max(least, ROUNDS_WITHOUT_BUDGET) if record.looks else least
    shortest, longest = (seconds_per_round * rounds / 60 for rounds in (least, most))
    if longest <= budget:
        return None
    if least == most:
        return f"The {least} rounds of this run take about {longest:.1f} minutes."
    return (
        f"This run takes about {shortest:.1f} minutes for {least} rounds, and {longest:.1f} if it needs "
        f"{most}. It gets those whatever its --budget; --launches would fix their number."
    )
