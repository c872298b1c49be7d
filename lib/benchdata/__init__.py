"""Read llama.cpp benchmark output, and tell whether a change made it faster."""

from benchdata.comparison import Comparison, compare
from benchdata.errors import InputError
from benchdata.problems import Problem, problems_in
from benchdata.reading import read
from benchdata.show.frames import constant, repetitions, varying
from benchdata.show.labels import labels
from benchdata.units import is_time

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
