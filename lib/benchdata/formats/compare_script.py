"""The table of llama.cpp's compare-llama-bench.py: the baseline, the change, and the second over the first.

| Model    | Test  | t/s master | t/s my-branch | Speedup |
| llama 8B | tg128 |      50.00 |         60.00 |    1.20 |
"""

import re

from benchdata.formats import backend_ops, llama_bench
from benchdata.formats.figures import TableReader, read_figure_in, reporting_empty_row
from benchdata.table import STATED_BASELINE, Record
from benchdata.text.numbers import first_number
from benchdata.text.spellings import setting_value
from benchdata.units import known_unit

# `t/s master`, `GFLOPS my-branch` or `Bandwidth (GB/s) 1a2b3c4`
RESULT_TITLE = re.compile(r"(?:Bandwidth \()?(?P<unit>t/s|[kMGT]?FLOPS|GB/s)\)? ++(?P<side>[^\s()]+)", re.I)


def reader_for(titles: dict[str, str], first_rows: list[Record]) -> TableReader | None:
    """Return a reader if this is the script's table."""
    names = list(titles)
    setting_names, result_names = names[:-3], names[-3:-1]
    results = {name: title for name in result_names if (title := RESULT_TITLE.fullmatch(titles[name]))}
    if len(results) != 2 or names[-1] != "speedup":
        return None
    if "op" not in titles and not llama_bench.has_its_tests(titles, first_rows):
        return None
    if any(_is_reversed(row, result_names) for row in first_rows):
        return None  # somebody's own table, with the change on the left

    def measure(row: Record) -> list[Record]:
        describe = backend_ops.describe if "op" in titles else llama_bench.describe
        shared = describe({name: row[name] for name in setting_names})
        shared["info_speedup"] = setting_value(row["speedup"])
        shared[STATED_BASELINE] = results[result_names[0]]["side"]
        records = [
            shared | {"side": title["side"]} | read_figure_in(known_unit(title["unit"]), row[name])
            for name, title in results.items()
        ]
        return reporting_empty_row(records)

    return TableReader(measure, setting_names)


def _is_reversed(row: Record, result_names: list[str]) -> bool:
    """Tell whether a row's speedup is its first figure over its second."""
    left, right, speedup = (first_number(row[name]) for name in [*result_names, "speedup"])
    error_as_printed = abs(speedup * left - right)
    error_if_reversed = abs(speedup * right - left)
    return error_if_reversed + 0.01 * left < error_as_printed
