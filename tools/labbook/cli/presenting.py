"""Make a comparison as the command's options ask, and hand it over in each form that they name."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchdata.comparison import Comparison, Options, compare
from benchdata.errors import InputError
from benchdata.problems import Effect, with_effect
from benchdata.show import exports, terminal
from benchdata.show.comparisons import unpaired_table
from benchdata.table import EXTRAS, INFO, text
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

    def show(self, paths: Sequence[str], options: Options) -> Comparison:
        comparison = compare(paths, **asdict(options))
        self._print(comparison)
        if self.plot:
            write_whole({self.plot: self._figure(comparison, self.plot.suffix[1:].lower())})
        if self.html:
            from labbook.pages.build import comparison_page

            parameters = asdict(options) | {"paths": list(paths), "plot_x": self.plot_x}
            write_whole({self.html: comparison_page(comparison, parameters)})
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
        print("\n".join(map(text, message.splitlines())), file=sys.stderr)
