"""How often the gate stops a change, replayed on recorded noise: python tests/benchmarks/gate_on_noise.py

Each simulated run takes stretches of the pairs in `inputs/noise.csv`, two rows at a time, and plants a
speedup in every row. It allows for a run's looks, and ends after ten pairs, which any run gets.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import labbook
from labbook.llamacpp.launching.stopping import LOOKS

NOISE = np.log(pd.read_csv(Path(__file__).parents[1] / "inputs" / "noise.csv").to_numpy())
RUNS = 400
PAIRS = 10
DEVIATIONS = {"shared CPU": NOISE.std(), "quiet": 0.02}  # of one pair's log ratio


def simulated_run(random, deviation, rows, speedup):
    starts = random.integers(len(NOISE) - PAIRS, size=rows // 2)
    noise = np.hstack([NOISE[start : start + PAIRS] for start in starts]) * deviation / NOISE.std()
    launches = [
        {"side": side, "value": value, "tg": 1 + row, "launch": pair, "info_turn": pair}
        for (pair, row), log_ratio in np.ndenumerate(noise)
        for side, value in [("before", 100), ("after", 100 * speedup * np.exp(log_ratio))]
    ]
    shared = {"tool": "llama-bench", "phase": "generation", "unit": "t/s", "info_looks": len(LOOKS)}
    return pd.DataFrame(launches).assign(**shared)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for machine, rows, speedup in product(DEVIATIONS, [2, 8], [1, 0.91]):
        runs = (simulated_run(random, DEVIATIONS[machine], rows, speedup) for _ in range(RUNS))
        words = pd.Series(labbook.compare(run).gate().why.partition(":")[0] for run in runs)
        shares = words.value_counts(normalize=True).round(3).to_dict()
        noise = f"{machine}, {DEVIATIONS[machine]:.0%} a pair"
        print(f"{noise}; {rows} rows, speedup {speedup}: {shares}", flush=True)
