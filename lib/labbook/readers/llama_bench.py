"""llama-bench: its Markdown, CSV and JSON, and tables that merge two sides into one."""

import re

from labbook.measurements import Record
from labbook.readers.cells import Unreadable, count, mean_and_deviation, number
from labbook.readers.settings import as_settings, setting_value
from labbook.readers.sides import role

TEST = re.compile(r"(?:pp ?(\d+))?\s*\+?\s*(?:tg ?(\d+))?\s*(?:@ ?d ?(\d+))?", re.IGNORECASE)
RATE = re.compile(r"\(?\bt/s\b\)?", re.IGNORECASE)
RATIO = re.compile(r"speed-?up|ratio|delta|change|diff|gain|%")
DETAILS = ["build_commit", "build_number", "test_time", "avg_ns", "stddev_ns"]


def knows(names: set[str]) -> bool:
    return "avg_ts" in names or ("test" in names and any(map(_holds_rate, names)))


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    """One measurement, or one for each side of a merged table."""
    return [_from_fields(row)] if "avg_ts" in row else _from_table(row, titles)


def _holds_rate(name: str) -> bool:
    return bool(RATE.search(name) or role(name)) and not RATIO.search(name)


def _from_table(row: Record, titles: dict[str, str]) -> list[Record]:
    test = TEST.fullmatch(str(row["test"]))
    if not test or not (test[1] or test[2]):
        raise Unreadable(f"{row['test']!r} is not a test such as pp512 or tg128 @ d4096")
    rates = [name for name in row if _holds_rate(name)]
    ratios = [name for name in row if RATIO.search(name)]
    shared = as_settings({n: cell for n, cell in row.items() if n not in ["test", *rates, *ratios]})
    shared |= _workload(*(count(group or 0) for group in test.groups()))
    shared |= {f"info_{name}": setting_value(row[name]) for name in ratios}
    return [
        shared | _figure(*mean_and_deviation(row[name])) | {"side": _side(titles.get(name, name))}
        for name in rates
        if row[name] not in ("", "-") or len(rates) == 1
    ]


def _side(title: str) -> str | None:
    """What a column's title says besides `t/s`."""
    label = " ".join(RATE.sub("", title).split())
    return re.sub(r"^\((.*)\)$", r"\1", label) or None


def _from_fields(row: Record) -> Record:
    fields = dict(row)
    workload = _workload(*(count(fields.pop(name, 0)) for name in ("pp", "tg", "depth")))
    figure = _figure(number(fields.pop("avg_ts")), number(fields.pop("stddev_ts", 0)))
    samples, _ = fields.pop("samples_ns", None), fields.pop("samples_ts", None)
    details = {f"info_{name}": fields.pop(name) for name in DETAILS if name in fields}
    # Spelled as in the Markdown, so that the formats pair.
    if size := number(fields.pop("model_size", 0)):
        fields["size"] = f"{size / 2**20:.2f} MiB" if size < 2**30 else f"{size / 2**30:.2f} GiB"
    if params := number(fields.pop("model_n_params", 0)):
        fields["params"] = f"{params / 1e6:.2f} M" if params < 1e9 else f"{params / 1e9:.2f} B"
    return {
        **as_settings(fields),
        **workload,
        **figure,
        **{name: setting_value(cell) for name, cell in details.items()},
        "repetitions": len(samples) if isinstance(samples, list) else None,
    }


def _workload(pp: int, tg: int, depth: int) -> Record:
    if not pp and not tg:
        raise Unreadable("a test with neither prompt nor generated tokens")
    phase = "both" if pp and tg else "prompt" if pp else "generation"
    return {"tool": "llama-bench", "phase": phase, "pp": pp, "tg": tg, "depth": depth}


def _figure(rate: float, deviation: float | None) -> Record:
    """A single repetition prints `± 0.00`: its spread is unknown, not zero."""
    figure = {"value": rate, "unit": "t/s", "stddev": deviation or None}
    return figure | ({"info_printed_stddev": 0} if deviation == 0 else {})
