"""Compare measurements, and give each pair of rows a speedup and a verdict.

`comparing.compare` takes these steps, each in the module of that name:

1. `inputs` reads all rows into one frame, and `comparable` converts them to shared units.
2. `sides` sorts the rows into sides, with `where` and `by` for those options; `baseline` orders the sides.
3. `pairing` matches each side's rows with the baseline's; `races` has all sides of a longer run meet.
4. `verdicts` estimates each pair's speedup from its launches, by the formulas in `statistics`.
5. `problems` lists the doubts about the result, and `gate` decides whether anything got slower.
"""

from benchdata.comparison.comparing import DEFAULT_THRESHOLD, Comparison, compare

__all__ = ["DEFAULT_THRESHOLD", "Comparison", "compare"]
