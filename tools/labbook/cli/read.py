"""`labbook read`."""

import pandas as pd

from benchdata.problems import problems_in
from benchdata.reading import load
from benchdata.show import exports, terminal
from benchdata.show.printed import printed_tables
from benchdata.table import to_records
from labbook.cli.arguments import Paths, ReadFormat, Test, Unit
from labbook.cli.presenting import warn


def read(paths: Paths, format: ReadFormat = ReadFormat.table, unit: Unit = None, test: Test = None) -> None:
    """Print the measurements in benchmark output."""
    print_measurements(load(*paths, unit=unit, test=test), format)


def print_measurements(measurements: pd.DataFrame, format: ReadFormat) -> None:
    warn(list(map(str, problems_in(measurements))))
    match format:
        case ReadFormat.table:
            print(terminal.render(printed_tables(measurements)))
        case ReadFormat.csv:
            print(exports.csv(measurements))
        case ReadFormat.json:
            print(exports.json_list(to_records(measurements)))
