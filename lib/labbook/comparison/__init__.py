"""From measurements to a verdict for each pair of rows: frames in, frames out."""

from labbook.comparison.comparing import compare
from labbook.comparison.options import Options
from labbook.comparison.result import Comparison

__all__ = ["Comparison", "Options", "compare"]
