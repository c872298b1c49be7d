"""Read llama.cpp benchmark output, and tell whether a change made it faster."""

from typing import Any

from benchdata import (
    Comparison,
    InputError,
    Problem,
    compare,
    constant,
    is_time,
    labels,
    problems_in,
    read,
    repetitions,
    varying,
)

__all__ = [
    "Comparison",
    "InputError",
    "Problem",
    "compare",
    "constant",
    "is_time",
    "labels",
    "problems_in",
    "read",
    "repetitions",
    "varying",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext labbook` gives a `%%compare` cell to paste results into."""
    from labbook.notebook.magic import compare_cell

    shell.register_magic_function(compare_cell, "line_cell", "compare")
