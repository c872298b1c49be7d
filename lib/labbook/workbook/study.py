"""One notebook's data: its checked parameters, its measurements and their comparison."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any

import pandas as pd
from markupsafe import Markup

from labbook import bench
from labbook.comparison import compare
from labbook.errors import InputError
from labbook.measurements import select, text, tidy
from labbook.notebook import show_printed, timing
from labbook.notebook.notes import show
from labbook.notebook.posts import NOT_POSTED, POSTED
from labbook.notebook.setups import find_setups, post, read_setups
from labbook.parameters import as_counts, as_flag, as_list, as_number
from labbook.views import html
from labbook.views.comparisons import legend, speedup_table, unpaired_table
from labbook.views.labels import constants, labels
from labbook.workbook.display import colophon, show_source, show_table
from labbook.workbook.prose import percent
from labbook.workbook.runs import Runs


class Study:
    """The figures of one pull request, or the user's files in their place.

    Each side needs results from one of the tools in `needs`; those in `uses` are welcome too.
    Further keywords are the notebook's own numeric parameters, found afterwards in `options`.
    Those named `live_…` are sizes, for the experiments that `measure` runs.
    """

    def __init__(
        self,
        number: int,
        before: Any = "",
        after: Any = "",
        threshold: Any = 2.0,
        title: Any = "",
        live: Any = True,
        *,
        needs: Sequence[str],
        uses: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.number = number
        self.post = post(number)
        self.before, self.after = as_list(before), as_list(after)
        self.threshold = as_number("threshold", threshold)
        self.title = "" if title is None else str(title)
        self.live = as_flag("live", live)
        self.sizes = {n: as_counts(n, given) for n, given in options.items() if n.startswith("live_")}
        self.options = {n: as_number(n, given) for n, given in options.items() if n not in self.sizes}
        self.runs: list[Runs] = []
        self.is_posted = not self.before and not self.after
        self.setups, mismatches = find_setups(number, self.before, self.after)
        measurements, unread = read_setups(self.setups, needs, uses)
        self.sides = [select(measurements, side=side) for side in ("before", "after")]
        self.comparison = compare(measurements, threshold=self.threshold)
        self.warnings = mismatches + unread + self.comparison.warnings

    @property
    def paths(self) -> list[str]:
        return [path for setup in self.setups for path in (*setup.before, *setup.after)]

    @property
    def limit(self) -> float:
        """The threshold as a ratio."""
        return 1 + self.threshold / 100

    @property
    def origin(self) -> str:
        """Where the measurements come from, for the foot of a table or a figure."""
        if self.is_posted:
            return f"Posted upstream in #{self.number} ({self.post['hardware']})."
        return "Read from your files."

    @property
    def derived(self) -> str:
        """The same for what we compute from them."""
        return f"Derived from figures {self.origin[0].lower()}{self.origin[1:]}"

    def rows(self, **wanted: Any) -> pd.DataFrame:
        """The compared rows with these values, as in `rows(phase="prompt")`."""
        return select(self.comparison.rows, **wanted)

    def require(self, what: str, *columns: str, **wanted: Any) -> pd.DataFrame:
        """`rows`, but the notebook stops, saying `what` it needs, if they or a column are missing."""
        rows = self.rows(**wanted)
        if rows.empty or rows.reindex(columns=columns).isna().any(axis=None):
            raise InputError(f"This notebook needs {what}, with the same settings on both sides.")
        return rows

    def name(self, row: pd.Series, among: pd.DataFrame) -> str:
        """What tells one of `among`'s rows from the others."""
        return str(labels(among)[row.name]) or constants(among.filter(["B", "phase"]))

    def measure(self, experiment: str, *, live: bool = True) -> Runs:
        """One of `labbook bench`'s experiments: on this CPU, and as we recorded it on a GPU."""
        known, is_live = bench.defaults(experiment, "cpu"), timing.can_measure(live and self.live)
        sizes = {name: self.sizes[f"live_{name}"] for name in known if f"live_{name}" in self.sizes}
        self.runs.append(Runs(timing.on_both_machines(experiment, sizes, is_live), is_live))
        return self.runs[-1]

    def show_source(self) -> None:
        """Say whose figures the page rests on, and all that did not go smoothly with them."""
        link = Markup('<a href="{}">llama.cpp #{}</a>').format(self.post["url"], self.number)
        show_source(
            (POSTED if self.is_posted else NOT_POSTED).format(link, **self.post), self.title, self.warnings
        )
        rows = self.comparison.rows
        places = [
            name for name in ("setup", "name", "device", "model") if name in rows and rows[name].nunique() > 1
        ]
        if places and not self.is_posted:
            groups = rows.groupby([rows[places].map(text).agg(" ".join, axis="columns"), "phase"], sort=False)
            means = groups["speedup"].agg(geometric_mean).unstack().map(percent, na_action="ignore")
            note = "The findings below are over all of them together."
            show_table(
                "Each set-up's mean change in speed", means.reset_index(names="set-up"), note, self.derived
            )
        if not self.comparison.unpaired.empty:
            show(html.table(unpaired_table(self.comparison.unpaired)))

    def show_printed(self, tool: str) -> None:
        """Each file's results from one tool, in that tool's own columns."""
        show_printed(self.comparison, tool)
        show(html.notes([self.origin]))

    def show_speedups(self, rows: pd.DataFrame, title: str) -> None:
        """The two sides next to each other."""
        for _, group in rows.groupby("unit", sort=False):
            table = speedup_table(tidy(group), title)
            show_table(title, table.cells, *table.notes, *legend(group, self.threshold), self.derived)

    def show_colophon(self, **own: Any) -> None:
        parameters = {"before": self.before, "after": self.after, "threshold": self.threshold}
        parameters |= {"title": self.title, "live": self.live, **self.options, **self.sizes, **own}
        ours = [line for runs in self.runs for line in timing.commands(runs.rows)]
        colophon(self.paths, parameters, self.post["commands"] if self.is_posted else [], ours)
