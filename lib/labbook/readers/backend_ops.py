"""test-backend-ops perf: one line for each operation and shape."""

import re

from labbook.measurements import Record
from labbook.readers.cells import NUMBER, count, number, with_points
from labbook.readers.settings import as_settings

CASE = re.compile(r"\b([A-Z][A-Z0-9_]+)\((.*)\):", re.IGNORECASE)
TIME = re.compile(rf"\b(\d+) runs\s+-\s+({NUMBER}) us/run", re.IGNORECASE)
WORK = re.compile(rf"({NUMBER}) (?:([kMGT]?)FLOP|kB)/run\s+-\s+({NUMBER}) (?:([kMGT]?)FLOPS|GB/s)")
SCALE = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def measure(line: str) -> Record | None:
    """The line's time per run. Its work and rate, whose units change by line, go in base units."""
    time = TIME.search(line)
    case = CASE.search(line) if time else None
    if not case or not time:
        return None
    work = WORK.search(line)
    value, *figures = map(number, with_points([time[2], *(work.group(1, 3) if work else ())]))
    record = {"tool": "test-backend-ops", "phase": "op", "value": value, "unit": "us/run"}
    record |= {"op": case[1].upper(), **parameters(case[1].upper(), case[2])}
    record |= {"info_case": f"{case[1]}({case[2]})", "info_runs": count(time[1])}
    if work and work[2] is None:
        record |= {"info_kib": figures[0], "info_gib_s": figures[1]}
    elif work:
        record["info_flop"] = round(figures[0] * SCALE[work[2]], 0)
        record["info_flops"] = round(figures[1] * SCALE[work[4] or ""], 0)
    return record


def parameters(op: str, text: str) -> Record:
    """A case's parameters as settings. Only a comma before `name=` starts another."""
    values: Record = {}
    for part in re.split(r",\s*(?=\w+=)", text):
        name, _, value = part.partition("=")
        name = name.strip() if value else "arguments"
        values[name] = f"{values[name]},{value}" if name in values else value or part
    return as_settings(_attention_names(values) if op == "FLASH_ATTN_EXT" else values)


def _attention_names(values: Record) -> Record:
    """The same names for every version: `hs` became two sizes, and `nr` gained the sequences."""
    renamed: Record = {}
    for name, value in values.items():
        if name == "hs":
            renamed |= {"hsk": value, "hsv": value}
        elif name == "type_KV":
            renamed |= {"type_k": value, "type_v": value}
        elif name in ("nr", "nr23"):
            ratio, _, sequences = value.strip("[]").partition(",")
            renamed |= {"nr": ratio, "sequences": sequences or 1}
        else:
            renamed[name.lower()] = value
    return renamed | {name: 1 for name in ("nr", "sequences") if name not in renamed}
