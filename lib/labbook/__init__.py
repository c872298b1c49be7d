"""Read llama.cpp benchmark output, and tell whether a change made it faster."""

from labbook.comparison import Comparison, compare
from labbook.errors import InputError
from labbook.readers import read

__all__ = ["Comparison", "InputError", "compare", "read"]
