"""Load any results into a notebook: the reader's files, or else an example."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.problems import problems_in
from benchdata.reading import load
from labbook.locations import DATA
from labbook.notebook.notes import YOUR_FILES, show_origin, shown_path
from labbook.parameters import as_compare_options, as_list

TWO_SIDES = [DATA / "published" / "pr-17103" / name for name in ("skip-off.txt", "skip-on.txt")]
ONE_RUN = DATA / "recorded" / "llama-bench-settings.json"


class LastLoad:
    """After a load has failed, a notebook's variables still hold the earlier data."""

    has_failed = False


@contextmanager
def checking_input() -> Iterator[None]:
    """Stop the notebook at unusable input."""
    LastLoad.has_failed = True
    try:
        yield
    except InputError:
        if hasattr(get_ipython(), "kernel"):
            time.sleep(2)  # an error cancels only those cells of a Run All that have reached the kernel
        raise
    LastLoad.has_failed = False


@checking_input()
def load_comparison(paths: Any, *, title: Any = "", **options: Any) -> Comparison:
    """`labbook.compare` on a notebook's `paths`, with a note that says whose figures they are."""
    given = as_list(paths)
    comparison = compare(given or TWO_SIDES, **as_compare_options(options))
    origin = YOUR_FILES if given else "Posted upstream by ggerganov in llama.cpp #17103 (Metal)."
    show_origin(_sentence(origin), origin, given or TWO_SIDES, title, comparison.problems)
    return comparison


@checking_input()
def load_measurements(paths: Any, *, title: Any = "", unit: str = "", test: str = "") -> pd.DataFrame:
    """`labbook.read` on a notebook's `paths`, with a note that says whose figures they are."""
    ours = "Measured by us with llama-bench on a tiny random model, on a shared 2-core AMD EPYC."
    measurements = read_or_example(paths, ONE_RUN, unit, test)
    show_whose(measurements, paths, ONE_RUN, ours, title)
    return measurements


def read_or_example(paths: Any, example: Path, unit: str, test: str) -> pd.DataFrame:
    measurements = load(as_list(paths) or example, unit=unit, test=test)
    return measurements.assign(source=measurements["source"].map(shown_path))


def show_whose(measurements: pd.DataFrame, paths: Any, example: Path, ours: str, title: Any) -> None:
    """Say whose these measurements are, and what is in doubt. `ours` describes the example."""
    given = as_list(paths)
    origin = YOUR_FILES if given else ours
    show_origin(_sentence(origin), origin, given or [example], title, problems_in(measurements))


def _sentence(origin: str) -> str:
    if origin == YOUR_FILES:
        return "The figures are from your files."
    return f"These figures are an example, {origin[0].lower()}{origin[1:]}"
