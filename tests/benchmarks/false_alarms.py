"""How often real launches give a wrong or a right verdict: python tests/benchmarks/false_alarms.py

It needs llama-bench on PATH, and a quarter of an hour.
"""

import json
import tempfile
from pathlib import Path
from statistics import median

from scipy import stats

import labbook
from labbook.llamacpp.experiment import run_in_turn
from labbook.llamacpp.model import write_tiny_model

RUNS, LAUNCHES = 20, 10


def t_test_alarms(before, after):
    """For each pair of single launches: whether a t-test on their repetitions calls either row different."""
    alarms = []
    for files in zip(sorted(Path(before).glob("*.txt")), sorted(Path(after).glob("*.txt")), strict=True):
        rows = zip(
            *([json.loads(line)["samples_ts"] for line in file.read_text().splitlines()] for file in files),
            strict=True,
        )
        alarms.append(any(stats.ttest_ind(*samples, equal_var=False).pvalue < 0.05 for samples in rows))
    return alarms


if __name__ == "__main__":
    false_alarms, detections, naive, margins, slowdowns = [], [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        models = (write_tiny_model(Path(folder, f"{layers}.gguf"), layers) for layers in (4, 5))
        four, five = (f"llama-bench -m '{model}' -t 1 -p 128 -n 32 -r 5 -o jsonl" for model in models)
        for run in range(RUNS):
            sides = run_in_turn(four, four, Path(folder, f"same-{run}"), LAUNCHES, quiet=True)
            rows = labbook.compare(*sides).rows
            false_alarms.append(bool((rows.confirmed & (rows.verdict != "same")).any()))
            naive += t_test_alarms(*sides)
            margins += list(rows.high / rows.speedup - 1)
            rows = labbook.compare(
                *run_in_turn(four, five, Path(folder, f"more-{run}"), LAUNCHES, quiet=True)
            ).rows
            detections.append(bool((rows.confirmed & (rows.verdict == "slower")).all()))
            slowdowns += list(rows.speedup)
            print(
                f"Confirmed false alarms: {sum(false_alarms)} of {run + 1}. "
                f"By a t-test: {sum(naive)} of {len(naive)}. "
                f"Five layers confirmed slower in both phases: {sum(detections)} of {run + 1}. "
                f"Median margin: {100 * median(margins):.1f} %; speedup: {stats.gmean(slowdowns):.3f}.",
                flush=True,
            )
