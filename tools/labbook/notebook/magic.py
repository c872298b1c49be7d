"""The `%%compare` cell: paste benchmark output into it, and it shows the comparison."""

import shlex
from argparse import HelpFormatter
from inspect import getdoc

from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.reading import parse
from labbook.parameters import COMPARE_OPTIONS, as_compare_options


@no_var_expand
def compare_cell(line: str, cell: str | None = None) -> Comparison | None:
    """Compare the results that are pasted below this line. Write each side's name above its results.

    The options are those of `labbook compare`, as in: %%compare --threshold 1 --where fa=1
    """
    parser = MagicArgumentParser("%%compare", description=getdoc(compare_cell), formatter_class=HelpFormatter)
    parser.add_argument("-h", "--help", action="store_true")
    for name, default in COMPARE_OPTIONS.items():
        action = "store_true" if default is False else "append" if name == "where" else "store"
        parser.add_argument(f"--{name.replace('_', '-')}", action=action)
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"%%compare {line}: {error}") from None
    given = vars(parser.parse_args(words))
    if given.pop("help") or not cell:
        print(parser.format_help())
        return None
    options = as_compare_options(given)
    return compare(parse(cell, "this cell", options["unit"], options["test"]), **options)
