"""test-backend-ops perf: its lines and its SQL rows, in microseconds per run."""

import re
from collections.abc import Mapping

from benchdata.table import Record, is_setting
from benchdata.text.numbers import NUMBER, Unreadable, count, number, with_points
from benchdata.text.spellings import as_settings, setting_value

# `ADD(type=f32,ne=[4096,1,1,1]):`
CASE = re.compile(r"\b([A-Z][A-Z0-9_]++)\((\S*+(?: \S++){0,20}?)(?<=\):)", re.IGNORECASE)
TIME = re.compile(rf"\b(\d++) runs\s++-\s++({NUMBER}) us/run", re.IGNORECASE)  # `8190 runs - 2.00 us/run`
PART_OF_TIME = re.compile(r"\d runs\s++-\s++\d|\d us/run\s++-", re.IGNORECASE)
# A line that starts with a case, or has a time
SIGNATURE = re.compile(r"^\s*+[A-Z][A-Z0-9_]++\(\w++=\S*+(?: \S++){0,20}?(?<=\):)|(?i:\d runs\s++-\s++\d)")
# `48 kB/run - 22.89 GB/s` or `2.00 GFLOP/run - 4.00 TFLOPS`
WORK = re.compile(
    rf"(?P<amount>{NUMBER}) (?:(?P<amount_prefix>[kMGT]?)FLOP|kB)/run\s+-\s+"
    rf"(?P<rate>{NUMBER}) (?:(?P<rate_prefix>[kMGT]?)FLOPS|GB/s)"
)
SCALE = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
SQL_SETTINGS = ("op", "op_params", "backend", "device", "build_commit", "test_time")
SQL_DETAILS = {
    "n_runs": "info_runs",
    "flops": "info_flops",
    "memory_kb": "info_kib",
    "bandwidth_gb_s": "info_gib_s",
}


def measure_line(line: str) -> list[Record]:
    """Return a line's time per run. Its work and rate, whose units change by line, go in base units."""
    if not _has_time(line):
        return []
    time = TIME.search(line)
    case = CASE.search(line) if time else None
    if not time or not case:
        raise Unreadable("it looks like the time of an operation, but is incomplete")
    work = WORK.search(line)
    cells = [time[2], work["amount"], work["rate"]] if work else [time[2]]
    value, *details = map(number, with_points(cells))
    record = describe({"op": case[1], "op_params": case[2].removesuffix("):")})
    record |= {"value": value, "unit": "us/run"}
    record |= {"info_case": case[0].removesuffix(":"), "info_runs": count(time[1])}
    if work:
        amount, rate = details
        if work["amount_prefix"] is None:
            record |= {"info_kib": amount, "info_gib_s": rate}
        else:
            record["info_flop"] = round(amount * SCALE[work["amount_prefix"]], 0)
            record["info_flops"] = round(rate * SCALE[work["rate_prefix"] or ""], 0)
    return [record]


def with_cases_rejoined(lines: Mapping[int, str]) -> dict[int, str]:
    """Put each case in front of its time. Older builds print the case first, and a log may come between."""
    rejoined = dict(lines)
    open_case = ""
    for line_number, line in lines.items():
        if _has_time(line):
            if open_case and not CASE.search(line):
                rejoined[line_number] = f"{open_case} {line}"
            open_case = ""
        elif "):" in line and (case := CASE.match(line.lstrip())) and case[1].isupper():
            open_case = case[0]
    return rejoined


def _has_time(line: str) -> bool:
    """Tell whether a line has an operation's time, or what is left of one."""
    return "run" in line.lower() and bool(PART_OF_TIME.search(line))


def knows_fields(titles: dict[str, str]) -> bool:
    """Tell whether a row with these columns is from `--output sql` or `--output csv`."""
    return {"op", "time_us"} <= set(titles) or {"op", "op_params", "supported"} <= set(titles)


def measure_fields(row: Record, titles: dict[str, str]) -> list[Record]:
    """Return the measurement in a row of `--output sql`, if its case was timed."""
    if "time_us" not in row:
        raise Unreadable("test-backend-ops' CSV holds no times; run it with --output console or sql")
    has_failed = any(setting_value(row.get(name)) == 0 for name in ("supported", "passed"))
    if has_failed or not row["time_us"]:
        return []
    record = describe({name: row.get(name) for name in SQL_SETTINGS})
    record |= {"value": number(row["time_us"]), "unit": "us/run"}
    for field, name in SQL_DETAILS.items():
        if detail := number(row.get(field) or 0):
            record[name] = detail
    return [record]


def describe(cells: Record) -> Record:
    """Return the settings of a case, from the cells `op`, `op_params` and any others."""
    op, _, inside = str(setting_value(cells["op"]) or "").partition("(")
    if not op:
        raise Unreadable("the operation has no name")
    others = as_settings({name: cell for name, cell in cells.items() if name not in ("op", "op_params")})
    settings = _parameters(op.upper(), str(cells.get("op_params") or inside.removesuffix(")")))
    return {"tool": "test-backend-ops", "phase": "op", "op": op.upper()} | others | settings


def _parameters(op: str, text: str) -> Record:
    """Convert a case's parameters to settings. Only a comma before `name=` starts another."""
    values: Record = {}
    for part in re.split(r",\s*(?=\w+=)", text):
        name, _, value = part.partition("=")
        name = name.strip() if value else "arguments"
        values[name] = f"{values[name]},{value}" if name in values else value or part
    if op == "FLASH_ATTN_EXT":
        values = _attention_names(values)
    settings = {}
    for name, value in values.items():
        # Every parameter is a setting, also one that has the name of one of our own columns.
        is_taken = not is_setting(name) or name in ("op", "heading")
        if value != "":
            settings[f"its_{name}" if is_taken else name] = setting_value(value)
    return settings


def _attention_names(values: Record) -> Record:
    """Give every version the same names: `hs` became two sizes, and `nr` gained the sequences."""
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
