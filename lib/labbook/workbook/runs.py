"""Our own kernels' measurements for a notebook: this machine's CPU, beside a recorded GPU."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from labbook import bench
from labbook.comparison import compare
from labbook.locations import DATA
from labbook.measurements import select, tidy
from labbook.readers import load
from labbook.workbook.display import figure

REPETITIONS = 9


@dataclass(frozen=True)
class Runs:
    """One experiment on both machines. The column `machine` says `CPU` or `GPU`."""

    rows: pd.DataFrame
    is_live: bool

    def __iter__(self) -> Iterator[tuple[str, pd.DataFrame]]:
        return ((name, tidy(rows)) for name, rows in self.rows.groupby("machine"))

    @property
    def origin(self) -> str:
        cpu, gpu = (rows.iloc[0] for _, rows in self)
        when = "as this page was made" if self.is_live else "recorded"
        return (
            f"Measured by us, with our own kernels. CPU: {when}, on {cpu['device']} with "
            f"{cpu['threads']} threads. GPU: recorded, on {gpu['device']}. Data from {cpu['data']}; "
            f"medians over {'one launch' if self.rows['launch'].nunique() <= 2 else 'the launches'}."
        )

    @property
    def commands(self) -> list[str]:
        return [f"{rows['info_command'][0]}  # {rows['info_versions'][0]}" for _, rows in self]

    def speedups(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> pd.DataFrame:
        """The rows with the switches `after`, compared with those with the switches `before`."""
        compared = []
        for _, rows in self:
            sides = (select(rows, **switches).drop(columns=list(switches)) for switches in (before, after))
            compared.append(compare(*sides).rows)
        return tidy(pd.concat(compared))

    @contextmanager
    def panels(
        self, alt: str, rows: pd.DataFrame | None = None, **options: Any
    ) -> Iterator[list[tuple[Axes, pd.DataFrame]]]:
        """A figure with a panel for each machine, and its share of `rows` (by default, of all)."""
        shown = self.rows if rows is None else rows
        with figure(alt, self.origin, 2, **{"height": 3.8} | options) as axes:
            for ax, (name, _) in zip(axes, self, strict=True):
                ax.set_title(f"our {name} kernel")
            yield [(ax, select(shown, machine=name)) for ax, (name, _) in zip(axes, self, strict=True)]


def measure(experiment: str, sizes: Mapping[str, Sequence[int]], *, live: bool) -> Runs:
    """Run the experiment here with those of the sizes that it has, or else take our recorded run."""
    if live:
        options = {name: sizes[name] for name in bench.defaults(experiment, "cpu") if name in sizes}
        cpu = bench.run(experiment, options, repetitions=REPETITIONS)
    else:
        cpu = load(DATA / "recorded" / "cpu" / f"{experiment}.csv")
    gpu = load(DATA / "recorded" / "gpu" / f"{experiment}.csv")
    return Runs(tidy(pd.concat([cpu.assign(machine="CPU"), gpu.assign(machine="GPU")])), live)
