"""`labbook read`."""

import pandas as pd

from labbook.cli.arguments import Paths, ReadFormat, Test, Unit
from labbook.cli.presenting import warn
from labbook.measurements import to_records
from labbook.problems import problems_in
from labbook.readers import load
from labbook.views import exports, terminal
from labbook.views.printed import printed_tables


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
