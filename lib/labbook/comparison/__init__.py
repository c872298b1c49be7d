"""From measurements to a verdict for each pair of rows."""

from labbook.comparison.result import Comparison, compare

__all__ = ["Comparison", "compare"]
