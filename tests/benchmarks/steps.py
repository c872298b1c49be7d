"""How well the history notebook finds a step: PYTHONPATH=tests python tests/benchmarks/steps.py"""

import numpy as np

from series import rates, real_noise

if __name__ == "__main__":
    random = np.random.default_rng(1)
    noises = {
        "our launches": real_noise(),
        "normal": random.normal(size=10**5),
        "heavy tails": random.standard_t(3, 10**5) / np.sqrt(3),
    }
    for name, noise in noises.items():
        for builds, correlation in [(60, 0), (60, 0.5), (14, 0)]:
            placed, false = rates(noise, builds, correlation=correlation)
            print(
                f"{name}, {builds} builds, correlation {correlation}: placed {placed:.1%}, false {false:.1%}"
            )
