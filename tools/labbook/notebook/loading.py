"""Load any results into a notebook: the reader's files, or else an example."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchdata.comparison import Comparison, compare
from benchdata.problems import Problem, problems_in
from benchdata.reading import load
from labbook.locations import DATA
from labbook.notebook.notes import YOUR_FILES, display_path, lower_first, show_origin
from labbook.parameters import as_compare_options, as_list

# A path, a list of paths, or such a list as text, which is how `papermill -p` passes one.
Paths = str | Path | Sequence[str | Path] | None

EXAMPLE_SIDES = [DATA / "published" / "pr-17103" / name for name in ("skip-off.txt", "skip-on.txt")]
EXAMPLE_SIDES_ORIGIN = "Posted upstream by ggerganov in llama.cpp #17103 (Metal)."
EXAMPLE_RUN = DATA / "recorded" / "llama-bench-settings.json"
EXAMPLE_RUN_ORIGIN = "Measured by us with llama-bench on a tiny random model, on a shared 2-core AMD EPYC."


def load_comparison(paths: Paths, *, title: str = "", **options: Any) -> Comparison:
    """Compare the sides in these files, and show a note that says whose results they are.

    - paths: one for each side, the baseline first, or one that holds both. Empty loads an example.
    - title: a name for this run, which becomes the title of its page.
    - options: those of `labbook.compare`, such as `threshold`, `by` and `where`.

    Any of them may be text, as papermill passes it. Raises InputError where the input is unusable.
    """
    comparison = compare(as_list(paths) or EXAMPLE_SIDES, **as_compare_options(options))
    show_files_or_example(paths, EXAMPLE_SIDES, EXAMPLE_SIDES_ORIGIN, title, comparison.problems)
    return comparison


def load_measurements(paths: Paths, *, title: str = "", unit: str = "", test: str = "") -> pd.DataFrame:
    """Read these files as `labbook.read` does, and show a note that says whose results they are.

    - paths: a file or folder, or a list of them. Empty loads an example.
    - title: a name for this run, which becomes the title of its page.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.
    """
    rows = read_files_or_example(paths, EXAMPLE_RUN, unit, test)
    show_files_or_example(paths, [EXAMPLE_RUN], EXAMPLE_RUN_ORIGIN, title, problems_in(rows))
    return rows


def read_files_or_example(paths: Paths, example: Path, unit: str, test: str) -> pd.DataFrame:
    """Read the measurements in `paths`, or in `example` if there are no paths."""
    rows = load(as_list(paths) or example, unit=unit, test=test)
    return rows.assign(source=rows["source"].map(display_path))


def show_files_or_example(
    paths: Paths, example: Sequence[Path], example_origin: str, title: str, problems: Sequence[Problem]
) -> None:
    """Say whether the results are the reader's or the example's, and list their problems."""
    if given := as_list(paths):
        show_origin("The results are from your files.", YOUR_FILES, given, title, problems)
    else:
        sentence = f"These results are an example, {lower_first(example_origin)}"
        show_origin(sentence, example_origin, example, title, problems)
