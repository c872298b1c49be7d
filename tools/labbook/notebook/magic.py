"""The `%%compare` cell: paste benchmark output into it, and it shows the comparison."""

import shlex

from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.reading import parse
from labbook.parameters import COMPARE_OPTIONS, as_compare_options


@no_var_expand
def compare_cell(line: str, cell: str) -> Comparison:
    """Compare the sides in the cell's text, with the options of `labbook.compare`.

    %%compare --threshold 1 --where fa=1
    """
    parser = MagicArgumentParser("%%compare")
    for name, default in COMPARE_OPTIONS.items():
        action = "store_true" if default is False else "append" if name == "where" else "store"
        parser.add_argument(f"--{name.replace('_', '-')}", action=action)
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"%%compare {line}: {error}") from None
    options = as_compare_options(vars(parser.parse_args(words)))
    return compare(parse(cell, "this cell", options["unit"], options["test"]), **options)
