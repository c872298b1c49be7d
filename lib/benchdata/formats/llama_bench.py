"""llama-bench, in t/s: its Markdown, and the long fields of its CSV, JSON, JSONL and SQL.

| model | size | params | backend | ngl | test | t/s |
{"model_type": "llama 7B Q4_0", "n_prompt": 0, "n_gen": 128, "avg_ts": 52.3, "stddev_ts": 0.4, ...}
"""

import re

from benchdata.formats.figures import TableReader, read_figure_in, reporting_empty_row
from benchdata.settings import SETTINGS
from benchdata.table import Record
from benchdata.text.numbers import PLUS_MINUS, Unreadable, count, number, positive
from benchdata.text.spellings import as_settings, setting_value
from benchdata.text.workloads import TEST, split_work, with_depth, workload

ALWAYS_PRINTED = {"size", "params", "backend"}
SPREAD = re.compile(rf"\d{PLUS_MINUS}\d")

# Old builds have a true or false field for each backend. The first true one is named in their Markdown.
OLD_BACKEND_FIELDS = {
    "cuda": "CUDA",
    "opencl": "OpenCL",
    "vulkan": "Vulkan",
    "kompute": "Kompute",
    "metal": "Metal",
    "sycl": "SYCL",
    "rpc": "RPC",
    "gpu_blas": "GPU BLAS",
    "blas": "BLAS",
}


def reader_for(titles: dict[str, str], first_rows: list[Record]) -> TableReader | None:
    """Return a reader if this is llama-bench's Markdown, perhaps less some columns.

    A whole header may also have a fork's columns. A shortened one needs a ± below it.
    """
    names = list(titles)
    if names[:1] != ["model"] or names[-2:] != ["test", "t/s"] or not has_its_tests(titles, first_rows):
        return None
    has_spread = any(SPREAD.search(row["t/s"]) for row in first_rows)
    is_shortened = has_spread and set(names[:-2]) <= set(SETTINGS)
    return TableReader(_measure_row, names[:-1]) if ALWAYS_PRINTED <= set(names) or is_shortened else None


def has_its_tests(titles: dict[str, str], rows: list[Record]) -> bool:
    """Tell whether a table has a column `test`, with nothing but tests such as `tg128` in it."""
    return "test" in titles and all(TEST.fullmatch(row["test"]) for row in rows)


def describe(cells: Record) -> Record:
    """Return the settings and the work of a row of Markdown."""
    work, rest = split_work(cells["test"])
    if not work or rest or not (work.get("pp") or work.get("tg")):
        raise Unreadable(f"{cells['test']!r} is not a test such as pp512 or tg128 @ d4096")
    settings = as_settings({name: cell for name, cell in cells.items() if name != "test"})
    return settings | {"tool": "llama-bench"} | with_depth(work, settings)


def _measure_row(row: Record) -> list[Record]:
    shared = describe({name: cell for name, cell in row.items() if name != "t/s"})
    return reporting_empty_row([shared | read_figure_in("t/s", row["t/s"])])


def knows_fields(titles: dict[str, str]) -> bool:
    """Tell whether a table or an object with these columns is llama-bench's."""
    return "avg_ts" in titles


def measure_fields(row: Record, titles: dict[str, str]) -> list[Record]:
    """Return the one measurement of a row. Each field that is not part of its result is a setting."""
    fields = dict(row)
    pp, tg, depth = (count(fields.pop(name, None) or 0) for name in ("pp", "tg", "depth"))
    if not pp and not tg:
        raise Unreadable("a test with neither prompt nor generated tokens")
    fields.pop("test", None)  # it follows from those three
    times = fields.pop("samples_ns", None)
    rates = fields.pop("samples_ts", None)
    result = {
        "tool": "llama-bench",
        "value": positive(fields.pop("avg_ts")),
        "unit": "t/s",
        # A single repetition prints 0: its spread is unknown.
        "stddev": number(fields.pop("stddev_ts", None) or 0) or None,
        "repetitions": len(times) if isinstance(times, list) else None,
        "samples": tuple(map(number, rates)) if isinstance(rates, list) and rates else None,
    }
    return [as_settings(_as_in_markdown(fields)) | workload(pp, tg, depth) | result]


def _as_in_markdown(fields: Record) -> Record:
    """Spell the size, parameters and backend as the Markdown does, so that formats and versions pair."""
    fields = dict(fields)
    if size := number(fields.pop("model_size", None) or 0):
        fields["size"] = f"{size / 2**20:.2f} MiB" if size < 2**30 else f"{size / 2**30:.2f} GiB"
    if params := number(fields.pop("model_n_params", None) or 0):
        fields["params"] = f"{params / 1e6:.2f} M" if params < 1e9 else f"{params / 1e9:.2f} B"
    if flags := {name: setting_value(fields.pop(name)) for name in OLD_BACKEND_FIELDS if name in fields}:
        backends = [OLD_BACKEND_FIELDS[name] for name, is_on in flags.items() if is_on]
        fields.setdefault("backend", backends[0] if backends else "CPU")
    return fields
