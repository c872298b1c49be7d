"""The `%%compare` cell: paste benchmark output into it, and it shows the comparison."""

import shlex

from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

from labbook.comparison import Comparison, compare
from labbook.errors import InputError
from labbook.parameters import as_list
from labbook.readers import parse


@no_var_expand
def compare_cell(line: str, cell: str) -> Comparison:
    """Compare the sides in the cell's text.

    %%compare [--by SETTING] [--threshold PERCENT] [--baseline SIDE] [--names A,B]
              [--where CONDITION]... [--as-launches]
    """
    parser = MagicArgumentParser("%%compare")
    parser.add_argument("--by")
    parser.add_argument("--threshold", type=float, default=2.0)
    parser.add_argument("--baseline")
    parser.add_argument("--names", type=as_list, default=[])
    parser.add_argument("--where", action="append", default=[])
    parser.add_argument("--as-launches", action="store_true")
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"%%compare {line}: {error}") from None
    return compare(parse(cell, "this cell"), **vars(parser.parse_args(words)))
