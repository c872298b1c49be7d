"""How often real launches give a wrong or a right verdict: python tests/benchmarks/false_alarms.py

It needs llama-bench on PATH, and half an hour.
"""

import json
import tempfile
from pathlib import Path

import pandas as pd
from scipy import stats

import labbook
from labbook.llamacpp.experiment import execute
from labbook.llamacpp.model import write_tiny_model
from labbook.llamacpp.plan import Plan

RUNS, LAUNCHES = 20, 10


def launch(before, after, folder):
    return execute(Plan({"before": before, "after": after}, LAUNCHES), folder, quiet=True)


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


def judged(sides):
    """The rows by the paired interval, and by Welch's on the same launches."""
    frames = [labbook.read(side) for side in sides]
    unpaired = [frame.drop(columns="info_turn") for frame in frames]
    return {"paired": labbook.compare(frames).rows, "Welch": labbook.compare(unpaired).rows}


if __name__ == "__main__":
    outcomes, naive = [], []
    with tempfile.TemporaryDirectory() as folder:
        models = (write_tiny_model(Path(folder, f"{layers}.gguf"), layers) for layers in (4, 5))
        four, five = (f"llama-bench -m '{model}' -t 1 -p 128 -n 32 -r 5 -o jsonl" for model in models)
        for run in range(RUNS):
            same = launch(four, four, Path(folder, f"same-{run}"))
            more = judged(launch(four, five, Path(folder, f"more-{run}")))
            naive += t_test_alarms(*same)
            outcomes += [
                {
                    "interval": name,
                    "false alarms": rows.verdict.isin(["faster", "slower"]).any(),
                    "five layers slower in both rows": (more[name].verdict == "slower").all(),
                    "margin %": 100 * (rows.high / rows.speedup - 1).mean(),
                    "speedup": stats.gmean(more[name].speedup),
                }
                for name, rows in judged(same).items()
            ]
            table = pd.DataFrame(outcomes).groupby("interval")
            table = table.sum().iloc[:, :2].join(table[["margin %", "speedup"]].median())
            print(f"Of {run + 1} runs:", table.round(3).to_string(), sep="\n")
            print(f"False alarms of a t-test on one launch a side: {sum(naive)} of {len(naive)}.", flush=True)
