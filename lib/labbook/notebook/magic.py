"""The `%%compare` cell: paste benchmark output into it, and it shows the comparison.

It takes options, as the command does, so its messages name those and not parameters.
"""

import shlex

from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

from labbook.comparison import Comparison, compare
from labbook.errors import InputError
from labbook.readers import parse
from labbook.views import html


class CellError(InputError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class CellComparison(Comparison):
    def _repr_html_(self) -> str:
        return html.report(self.tables(), self.warnings)


@no_var_expand
def compare_cell(line: str, cell: str) -> Comparison:
    """Compare the sides in the cell's text.

    %%compare [--by SETTING] [--threshold PERCENT] [--baseline SIDE] [--names A,B]
              [--where CONDITION]... [--as-launches]
    """
    parser = MagicArgumentParser("%%compare")
    for option in ("--by", "--baseline", "--names"):
        parser.add_argument(option)
    parser.add_argument("--threshold", default=2.0)
    parser.add_argument("--where", action="append")
    parser.add_argument("--as-launches", action="store_true")
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise CellError(f"%%compare {line}: {error}") from None
    try:
        return CellComparison(**vars(compare(parse(cell, "this cell"), **vars(parser.parse_args(words)))))
    except InputError as error:
        raise CellError(str(error)) from None
