"""test-backend-ops perf: its lines, its SQL rows, and the rows of its comparison tables."""

import re

from benchdata.table import Record, is_setting
from benchdata.text.numbers import NUMBER, Unreadable, count, number, with_points
from benchdata.text.spellings import as_settings, setting_value

CASE = re.compile(r"\b([A-Z][A-Z0-9_]++)\((\S*+(?: \S++){0,20}?)(?<=\):)", re.IGNORECASE)
TIME = re.compile(rf"\b(\d++) runs\s++-\s++({NUMBER}) us/run", re.IGNORECASE)
WORK = re.compile(rf"({NUMBER}) (?:([kMGT]?)FLOP|kB)/run\s+-\s+({NUMBER}) (?:([kMGT]?)FLOPS|GB/s)")
SCALE = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def measure_line(line: str, open_case: str) -> list[Record]:
    """The line's time per run. Its work and rate, whose units change by line, go in base units."""
    time = TIME.search(line)
    case = time and (CASE.search(line) or CASE.search(open_case))
    if not case or not time:
        return []
    work = WORK.search(line)
    value, *figures = map(number, with_points([time[2], *(work.group(1, 3) if work else ())]))
    record = describe({"op": case[1], "op_params": case[2][:-2]}) | {"value": value, "unit": "us/run"}
    record |= {"info_case": case[0][:-1], "info_runs": count(time[1])}
    if work and work[2] is None:
        record |= {"info_kib": figures[0], "info_gib_s": figures[1]}
    elif work:
        record["info_flop"] = round(figures[0] * SCALE[work[2]], 0)
        record["info_flops"] = round(figures[1] * SCALE[work[4] or ""], 0)
    return [record]


def case_without_figures(line: str) -> str | None:
    """Older builds print the case first, so a log line can come between it and its figures."""
    case = CASE.match(line.lstrip())
    return case[0] if case and case[1].isupper() else None


def knows(titles: dict[str, str]) -> bool:
    return {"op", "time_us"} <= set(titles) or {"op", "op_params", "supported"} <= set(titles)


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    """A row of `--output sql`, if its case was timed."""
    if "time_us" not in row:
        raise Unreadable("test-backend-ops' CSV holds no times; run it with --output console or sql")
    if 0 in (setting_value(row.get("supported")), setting_value(row.get("passed"))) or not row["time_us"]:
        return []
    kept = ("op", "op_params", "backend", "device", "build_commit", "test_time")
    record = describe({name: row.get(name) for name in kept}) | {
        "value": number(row["time_us"]),
        "unit": "us/run",
    }
    details = {"n_runs": "runs", "flops": "flops", "memory_kb": "kib", "bandwidth_gb_s": "gib_s"}
    figures = {f"info_{ours}": number(row.get(theirs) or 0) for theirs, ours in details.items()}
    return [record | {name: figure for name, figure in figures.items() if figure}]


def describe(cells: Record) -> Record:
    """The settings of a case, from the cells `op`, `op_params` and any others."""
    op, _, inside = str(setting_value(cells["op"]) or "").partition("(")
    if not op:
        raise Unreadable("the operation has no name")
    others = as_settings({name: cell for name, cell in cells.items() if name not in ("op", "op_params")})
    settings = parameters(op.upper(), str(cells.get("op_params") or inside.removesuffix(")")))
    return {"tool": "test-backend-ops", "phase": "op", "op": op.upper()} | others | settings


def parameters(op: str, text: str) -> Record:
    """A case's parameters as settings. Only a comma before `name=` starts another."""
    values: Record = {}
    for part in re.split(r",\s*(?=\w+=)", text):
        name, _, value = part.partition("=")
        name = name.strip() if value else "arguments"
        values[name] = f"{values[name]},{value}" if name in values else value or part
    values = _attention_names(values) if op == "FLASH_ATTN_EXT" else values
    # Every parameter is a setting, whatever its name may suggest.
    named = {n if is_setting(n) and n not in ("op", "heading") else f"its_{n}": v for n, v in values.items()}
    return {name: setting_value(value) for name, value in named.items() if value != ""}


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
