"""The output of llama.cpp's tools, a module for each. `scanner` hands each line to the right one.

To add a reader, copy `llama_bench.py` (a table or JSON objects) or `timings.py` (lines of a log), and
add the new module to `FORMATS` in `scanner.py`. It needs the first two of these functions, or the third:

- `knows(titles)` tells whether a table or an object is of this format. `titles` maps our name for each
  column (in lower case; `n_prompt` is `pp`, see `settings.py`) to its title as written.
- `measure(row, titles)` returns the measurements in one row or object, whose keys are our names.
- `measure_line(line)` returns the measurements in one line, and an empty list for any other line.

A measurement is a dict such as `{"tool": "my-bench", "phase": "generation", "value": 52.3, "unit": "t/s"}`.
`table.PHASES` and `units.UNITS` list the phases and units. Any further key is a setting, on which rows
pair, unless it is `stddev` or starts with `info_`. The scanner adds the file, the line and the side.
Raise `Unreadable` for a result that cannot be read: it is then reported with its line.
"""
