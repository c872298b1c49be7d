"""Made-up histories with the noise of our recorded launches, and the history notebook's own step finder."""

import nbformat
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import labbook
from labbook.notebook.history import RELEASES
from labbook.pages.catalogue import named


def step_finder():
    cells = nbformat.read(named("history"), as_version=4).cells
    names = {"np": np, "pd": pd}
    for cell in cells:
        if "show-code" in cell.metadata.get("tags", []):
            exec(cell.source, names)
    return names["find_cuts"]


def real_noise():
    """How far each launch lies from the others of its build and test, scaled to a deviation of 1."""
    launches = labbook.read(RELEASES)
    logs = np.log(launches["value"])
    residuals = logs - logs.groupby([launches["source"], launches["test"]]).transform("mean")
    return (residuals / residuals.std()).to_numpy()


def rates(noise, builds=60, series=1000, loss=0.1, correlation=0):
    """With 3 % noise: the share of steps placed within one build, and of level series with a step."""
    find_cuts, random = step_finder(), np.random.default_rng(0)
    placed, false = [], []
    for _ in range(series):
        shocks = random.choice(noise, builds + 20)
        wandering = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks)[20:]
        level = np.exp(0.03 * wandering)
        first_bad = random.integers(builds // 4, 3 * builds // 4)
        cuts = find_cuts(level * np.where(np.arange(builds) < first_bad, 1, 1 - loss))
        placed.append(len(cuts) == 1 and abs(cuts[0] - first_bad) <= 1)
        false.append(bool(find_cuts(level)))
    return np.mean(placed), np.mean(false)
