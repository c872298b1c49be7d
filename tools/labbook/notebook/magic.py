"""The `%%compare` cell: paste benchmark output into it, and it shows the comparison."""

import shlex

from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

from benchdata import InputError
from benchdata.comparison import DEFAULT_THRESHOLD, Comparison, compare
from benchdata.reading import parse


@no_var_expand
def compare_cell(line: str, cell: str) -> Comparison:
    """Compare the sides in the cell's text.

    %%compare [--by SETTING] [--threshold PERCENT] [--baseline SIDE] [--names A,B]
              [--where CONDITION]... [--as-launches] [--unit UNIT] [--test TEST]
    """
    parser = MagicArgumentParser("%%compare")
    for option in ("--by", "--baseline", "--names", "--unit", "--test"):
        parser.add_argument(option)
    parser.add_argument("--threshold", type=float, default=DEFAULT_THRESHOLD)
    parser.add_argument("--where", action="append")
    parser.add_argument("--as-launches", action="store_true")
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"%%compare {line}: {error}") from None
    options = parser.parse_args(words)
    return compare(parse(cell, "this cell", options.unit, options.test), **vars(options))
