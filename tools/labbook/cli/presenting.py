"""Make a comparison as the command's options ask, and hand it over in each form that they name."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.problems import Effect, with_effect
from benchdata.reading import standard_input
from benchdata.show import exports, terminal
from benchdata.show.comparisons import unpaired_table
from benchdata.table import EXTRAS, INFO, format_cell
from labbook.llamacpp.sensitivity import sensitivity
from labbook.writing import write_whole


@dataclass(frozen=True)
class Output:
    format: str
    plot: Path | None
    plot_x: str | None
    html: Path | None
    fail_on_regression: bool
    fail_on_unclear: bool = False
    says_sensitivity: bool = False

    def __post_init__(self) -> None:
        """Refuse now what would otherwise fail after hours of launches, or overwrite an input."""
        wanted = [("--plot", self.plot, (".png", ".svg")), ("--html", self.html, (".html", ".htm"))]
        for option, path, suffixes in wanted:
            if path and (path.suffix.lower() not in suffixes or path.is_dir()):
                raise InputError(f"{option} needs a file that ends in {' or '.join(suffixes)}, not {path}.")

    def gate(self, comparison: Comparison) -> int:
        """Say what the gate finds, if one was asked for. Returns the exit status."""
        if not (self.fail_on_regression or self.fail_on_unclear):
            return 0
        passes, why = comparison.gate(self.fail_on_unclear)
        warn([why])
        if passes:
            return 0
        return 2 if with_effect(comparison.problems, Effect.UNSETTLES) else 1

    def show(self, paths: Sequence[str], options: dict[str, Any]) -> Comparison:
        """Compare the paths with these options of `compare`, and write each form that was asked for."""
        with TemporaryDirectory() as folder:
            if self.html:  # the page's notebook reads the input again
                paths = [_as_file(path, Path(folder)) for path in paths]
            return self._show(paths, options)

    def _show(self, paths: Sequence[str], options: dict[str, Any]) -> Comparison:
        comparison = compare(paths, **options)
        self._print(comparison)
        if self.plot:
            write_whole({self.plot: self._figure(comparison, self.plot.suffix[1:].lower())})
        if self.html:
            from labbook.pages.build import comparison_page

            parameters = options | {"paths": list(paths), "plot_x": self.plot_x}
            write_whole({self.html: comparison_page(parameters)})
        if self.says_sensitivity:
            self._conclude(sensitivity(comparison.all_rows, comparison.threshold))
        return comparison

    def _print(self, comparison: Comparison) -> None:
        warn(comparison.warnings)
        match self.format:
            case "table":
                print(terminal.render(comparison.tables()), *comparison.about, sep="\n")
            case "md":
                facts = "\n".join(f"- {exports.escape(fact)}" for fact in comparison.about)
                blocks = [
                    exports.markdown(comparison.tables()),
                    facts,
                    *map(exports.escape, comparison.warnings),
                ]
                print(*filter(None, blocks), sep="\n\n")
            case "csv":
                rows = comparison.rows.filter(regex=f"^(?!{INFO})")
                print(exports.csv(rows.drop(columns=EXTRAS, errors="ignore")))
                if not comparison.unpaired.empty:
                    warn([terminal.render([unpaired_table(comparison.unpaired)])])
            case "json":
                print(exports.json_object(comparison.to_dict()))

    def _conclude(self, sentence: str) -> None:
        print(f"\n{sentence}", file=sys.stdout if self.format in ("table", "md") else sys.stderr)

    def _figure(self, comparison: Comparison, kind: str) -> bytes:
        from benchdata.show.theme import as_bytes

        return as_bytes(comparison.plot(self.plot_x), kind)


def warn(messages: Sequence[str]) -> None:
    sys.stdout.flush()
    for message in messages:
        print("\n".join(map(format_cell, message.splitlines())), file=sys.stderr)


def _as_file(path: str, folder: Path) -> str:
    """Save standard input or a pipe, which can be read only once, into this folder."""
    if path != "-" and not Path(path).is_fifo():
        return path
    copy = folder / ("stdin" if path == "-" else Path(path).name)
    copy.write_bytes(standard_input() if path == "-" else Path(path).read_bytes())
    return str(copy)
