"""Print measurements and comparisons, and write the files that a command's options ask for."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.comparison.gate import decide
from benchdata.formats.run_record import BEFORE, Output
from benchdata.problems import Kind, Problem, faults_and_doubts, problems_in
from benchdata.reading import standard_input
from benchdata.show import terminal
from benchdata.show.comparisons import unpaired_table
from benchdata.show.privacy import without_secrets
from benchdata.table import EXTRAS, INFO, format_cell, to_records
from labbook import exports
from labbook.errors import Options
from labbook.llamacpp.launching.sensitivity import sensitivity
from labbook.messages import say
from labbook.printed import printed_tables
from labbook.writing import write_whole


def command_to_paste(arguments: Sequence[str], options: Options) -> str:
    """Spell out the user's command with these options. They replace those given, but `--cmake` adds."""
    words = []
    for word in arguments:
        option, has_value, value = word.partition("=")
        words += [option, value] if has_value and option in options else [word]
    for option, wanted in options.items():
        places = [place for place, word in enumerate(words) if word == option and option != "--cmake"]
        values = [wanted] if isinstance(wanted, str) else wanted or []
        for place, value in zip(places, values, strict=False):
            words[place + 1] = value
        if not places:
            words += [option, *values]
    return "  " + shlex.join(["labbook", *map(without_secrets, words)])


def print_measurements(measurements: pd.DataFrame, format: str) -> None:
    """Print measurements as a `table`, `csv` or `json`, and warn of the problems in reading them."""
    say(*(str(problem) for problem in problems_in(measurements)))
    match format:
        case "table":
            print(terminal.render(printed_tables(measurements)))
        case "csv":
            print(exports.csv(measurements))
        case "json":
            print(exports.json_list(to_records(measurements)))


def print_comparison(comparison: Comparison, format: str) -> None:
    """Print a comparison as a `table`, `md`, `csv` or `json`, and its warnings on standard error."""
    faults, doubts = faults_and_doubts(comparison.problems)
    say(*(doubts if format == "table" else comparison.warnings))
    match format:
        case "table":
            print(
                *map(format_cell, faults), terminal.render(comparison.tables()), *comparison.about, sep="\n"
            )
        case "md":
            blocks = [
                *(f"**{exports.escape(fault)}**" for fault in faults),
                exports.markdown(comparison.tables()),
                exports.facts(comparison.about),
                *map(exports.escape, doubts),
            ]
            print("\n\n".join(filter(None, blocks)))
        case "csv":
            without_info = comparison.rows.filter(regex=f"^(?!{INFO})")
            print(exports.csv(without_info.drop(columns=EXTRAS, errors="ignore")))
            if not comparison.unpaired.empty:
                say(terminal.render([unpaired_table(comparison.unpaired, comparison.all_rows)]))
        case "json":
            print(exports.json_object(comparison.to_dict()))


def print_sensitivity(comparison: Comparison, format: str) -> None:
    """Say how small a change a run would detect. CSV and JSON keep standard output to themselves."""
    stream = sys.stdout if format in ("table", "md") else sys.stderr
    print(f"\n{sensitivity(comparison.all_rows, comparison.threshold)}", file=stream)


def print_no_verdict(reason: str, format: str, threshold: float) -> None:
    """Say why nothing was measured. JSON has a comparison's fields, and no rows."""
    note = Problem(Kind.NOTE, f"{reason} So nothing was measured, and there is no verdict.")
    no_rows = pd.DataFrame(columns=["tool"])
    match format:
        case "table":
            print(note)
        case "md":
            print(exports.escape(str(note)))
        case "csv":
            say(str(note))
        case "json":
            empty = Comparison(
                BEFORE, threshold, no_rows, no_rows, no_rows, [note], no_rows, [], Output.NOT_CHECKED
            )
            print(exports.json_object(empty.to_dict()))


def apply_gate(comparison: Comparison, fail_on_regression: bool, fail_on_unclear: bool) -> int:
    """Say what the gate finds, if either option asks for it, and return the exit status."""
    if not (fail_on_regression or fail_on_unclear):
        return 0
    status, why = decide(
        comparison.all_rows, comparison.problems, comparison.threshold, comparison.output, fail_on_unclear
    )
    say(why)
    return status


@dataclass(frozen=True)
class Report:
    """The forms in which `compare` and `run` hand over a comparison. Each field is an option of theirs."""

    format: str
    plot: Path | None
    plot_x: str | None
    html: Path | None

    def __post_init__(self) -> None:
        # Refuse now what would otherwise fail after hours of launches, or overwrite an input.
        _check_suffix("--plot", self.plot, (".png", ".svg"))
        _check_suffix("--html", self.html, (".html", ".htm"))
        if self.html:
            from labbook.pages.ownership import check_replaceable_page

            check_replaceable_page(self.html)

    def compare_and_write(
        self, paths: Sequence[str], options: dict[str, Any], problems: Sequence[Problem] = ()
    ) -> Comparison:
        """Compare the paths with these keywords of `compare`, print the result, and write the files.

        `problems` are doubts that the files do not show.
        """
        with TemporaryDirectory() as folder:
            if self.html:  # the page's notebook reads the input again
                paths = [_save_if_stream(path, Path(folder)) for path in paths]
            comparison = compare(paths, **options)
            comparison = replace(comparison, problems=[*problems, *comparison.problems])
            print_comparison(comparison, self.format)
            if self.plot:
                from benchdata.show.theme import as_bytes

                file_type = self.plot.suffix[1:].lower()
                write_whole({self.plot: as_bytes(comparison.plot(self.plot_x), file_type)})
            if self.html:
                from labbook.pages.build import comparison_page

                parameters = options | {"paths": list(paths), "plot_x": self.plot_x}
                write_whole({self.html: comparison_page(parameters)})
        return comparison


def _check_suffix(option: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and (path.suffix.lower() not in suffixes or path.is_dir()):
        raise InputError(f"{option} needs a file that ends in {' or '.join(suffixes)}, not {path}.")


def _save_if_stream(path: str, folder: Path) -> str:
    """Save standard input or a pipe, which can be read only once, into this folder. Return what to read."""
    if path == "-":
        copy = folder / "stdin"
        copy.write_bytes(standard_input())
    elif Path(path).is_fifo():
        copy = folder / Path(path).name
        copy.write_bytes(Path(path).read_bytes())
    else:
        return path
    return str(copy)
