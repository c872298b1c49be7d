"""From measurements to a verdict for each pair of rows: frames in, frames out."""

from benchdata.comparison.comparing import compare
from benchdata.comparison.options import Options
from benchdata.comparison.result import Comparison

__all__ = ["Comparison", "Options", "compare"]
