"""How often a server's run is right, replayed on a long one: python tests/benchmarks/server_noise.py FOLDER

FOLDER is a run of one llama-server against itself, as docs/reference/run.md shows. Each stretch of its rounds
is put through the rule by which `run` stops, as it is and with the second side's figures made worse.
"""

import sys
from pathlib import Path

import pandas as pd

import labbook
from benchdata.formats.run_record import read_record
from benchdata.reading import load
from labbook.llamacpp.launching import stopping

STARTS = 20


def replayed(launches, looks):
    """Return the rows at the look at which a run of these launches stops."""
    for rounds in looks:
        comparison = labbook.compare(launches[launches.info_turn < launches.info_turn.min() + rounds])
        if stopping.has_nothing_unclear(comparison):
            break
    return comparison.rows


def with_loss(launches, loss):
    factor = launches.unit.map({"t/s": 1 - loss, "ms": 1 / (1 - loss)}).where(launches.side == "after", 1)
    return launches.assign(value=launches.value * factor)


if __name__ == "__main__":
    record = read_record(Path(sys.argv[1]))
    launches = load(sys.argv[1]).assign(info_looks=len(stopping.LOOKS))
    looks = [n for n in stopping.LOOKS if stopping.budget_needed(record, n) <= stopping.DEFAULT_BUDGET]
    spare = len(record.order) - looks[-1]
    print(f"A round takes {record.seconds / len(record.order):.1f} s, so the budget allows {looks[-1]}.")
    for loss in (0, 0.05, 0.1, 0.2):
        stretches = [launches[launches.info_turn > spare * n // STARTS] for n in range(STARTS)]
        runs = [replayed(with_loss(stretch, loss), looks) for stretch in stretches]
        alarms = pd.Series([rows.verdict.isin(["faster", "slower"]).any() for rows in runs])
        print(f"With a loss of {loss:.0%}, {alarms.sum()} of {STARTS} stretches confirm a change.")
