"""How well the history notebook finds a step: PYTHONPATH=tests python tests/benchmarks/steps.py"""

import numpy as np
from scipy.signal import lfilter

from series import rates, real_noise, step_finder

if __name__ == "__main__":
    random = np.random.default_rng(1)
    noises = {
        "our launches": real_noise(),
        "normal": random.normal(size=10**5),
        "heavy tails": random.standard_t(3, 10**5) / np.sqrt(3),
    }
    for name, noise in noises.items():
        for builds in (60, 14):
            placed, false = rates(noise, builds)
            print(f"{name}, {builds} builds: placed {placed:.1%}, false steps {false:.1%}")
    find_cuts, wandering = step_finder(), lfilter([np.sqrt(0.75)], [1, -0.5], noises["normal"][:60_000])
    false = np.mean([bool(find_cuts(np.exp(0.03 * part))) for part in np.split(wandering, 1000)])
    print(f"a correlation of 0.5 between neighbours, 60 builds: false steps {false:.1%}")
