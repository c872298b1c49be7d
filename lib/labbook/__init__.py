"""Read llama.cpp benchmark output, and tell whether a change made it faster."""

from typing import Any

from labbook.comparison import Comparison, compare
from labbook.errors import InputError
from labbook.readers import read

__all__ = ["Comparison", "InputError", "compare", "read"]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext labbook` gives a `%%compare` cell to paste results into."""
    from labbook.magic import compare_cell

    shell.register_magic_function(compare_cell, "cell", "compare")
