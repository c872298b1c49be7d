"""From measurements to a verdict for each pair of rows: frames in, frames out."""

from benchdata.comparison.comparing import DEFAULT_THRESHOLD, compare
from benchdata.comparison.result import Comparison

__all__ = ["DEFAULT_THRESHOLD", "Comparison", "compare"]
