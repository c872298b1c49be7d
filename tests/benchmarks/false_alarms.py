"""How often `labbook run` is right on real launches: python tests/benchmarks/false_alarms.py FOLDER

It needs llama-bench on PATH, and about half an hour on two cores. With --gpu it takes a larger model,
and makes one run at a time. The runs stay in FOLDER, so the same command resumes.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from scipy import stats

import labbook
from benchdata.formats.runs import read_record
from labbook.llamacpp.models.stand_ins import write_stand_in

# Each question's layers before and after, its number of runs, llama-bench's options, and the budget.
# A build against itself uses up any budget on a noisy machine. So it gets shorter launches and less time,
# which make about as many pairs.
ON_CPU = {
    "gain of 50 %": (30, 20, 10, "-t 1 -p 128 -n 64 -r 3", 5),
    "loss of 5 %": (19, 20, 10, "-t 1 -p 128 -n 64 -r 3", 5),
    "no change": (4, 4, 20, "-t 1 -p 128 -n 64 -r 3", 1),
}
ON_GPU = {
    "gain of 50 %": (30, 20, 2, "-p 512 -n 64 -r 3", 5),
    "loss of 5 %": (17, 18, 3, "-p 512 -n 64 -r 3", 5),
}


def run(folder, before, after, budget):
    """Launch one run, and sum it up."""
    words = ["run", "--before", before, "--after", after, "--budget", str(budget), "--out", folder]
    subprocess.run([sys.executable, "-m", "labbook", *words, "--no-check"], check=True, capture_output=True)
    rows, record = labbook.compare(folder).rows, read_record(folder)
    is_change = rows.verdict.isin(["faster", "slower"]) & rows.confirmed
    return {
        "runs": 1,
        "change in a row": is_change.any(),
        "change in all rows": is_change.all(),
        "within ten pairs": len(record["order"]) <= 10,
        "speedup": stats.gmean(rows.speedup),
        "pairs": len(record["order"]),
        "seconds": record["seconds"],
        "deviation of a pair": (rows.info_standard_error * rows.info_launches**0.5).mean(),
    }


def answer(question, folder, stand_in, at_once):
    *layers, runs, options, budget = question
    models = [write_stand_in(stand_in, folder / f"{count}.gguf", layers=count) for count in layers]
    before, after = (f"llama-bench -m '{model}' {options}" for model in models)
    with ThreadPoolExecutor(at_once) as pool:
        outcomes = pd.DataFrame(pool.map(lambda n: run(folder / str(n), before, after, budget), range(runs)))
    return pd.concat([outcomes.iloc[:, :4].sum(), outcomes.iloc[:, 4:].median().add_prefix("median ")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gpu", action="store_true")
    given = parser.parse_args()
    questions, stand_in, at_once = (ON_GPU, "tinyllama-1.1b-f16", 1) if given.gpu else (ON_CPU, "tiny", 2)
    for number, (name, question) in enumerate(questions.items()):
        summary = answer(question, given.folder / str(number), stand_in, at_once)
        print(name, summary.round(3).to_string(), sep="\n", end="\n\n", flush=True)
