"""What can be read: a module for each tool, which knows its output by a signature, and knows its unit.

`hand_made` reads the tables that no tool's module knows. `scanner` leads a text through them all.

A tool's module has one or more of these, and is listed in the module that asks for it:

| It prints | Its module has | Asked by |
|---|---|---|
| lines | `SIGNATURE`, a pattern that finds its lines, and `measure_line(line)` | `tool_lines` |
| JSON, SQL or CSV | `knows_fields(titles)` and `measure_fields(row, titles)` | `objects` |
| a table for people | `reader_for(titles, first_rows)` | `tables` |

`titles` maps our name for each column (in lower case; `n_prompt` is `pp`, see `settings.py`) to its title
as written. A row has our names as its keys.

A measurement is a dict such as `{"tool": "my-bench", "phase": "generation", "value": 52.3, "unit": "t/s"}`.
`table.PHASES` and `units.UNITS` list the phases and units. Any further key is a setting, on which rows
pair, unless it is `stddev` or starts with `info_`. The scanner adds the file, the line and the side.
Raise `Unreadable` for a result that cannot be read: it is then reported with its line.
"""
