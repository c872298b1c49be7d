"""llama-bench's long fields, as in its CSV, JSON, JSONL and SQL. Its Markdown is a result table."""

from benchdata.table import Record
from benchdata.text.numbers import Unreadable, count, number, positive
from benchdata.text.spellings import as_settings, setting_value
from benchdata.text.workloads import workload

OLD_BACKENDS = ["cuda", "opencl", "vulkan", "kompute", "metal", "sycl", "rpc", "gpu_blas", "blas"]
BACKEND_NAMES = {"opencl": "OpenCL", "gpu_blas": "GPU BLAS"} | {
    n: n.title() for n in ("vulkan", "kompute", "metal")
}


def knows(titles: dict[str, str]) -> bool:
    return "avg_ts" in titles


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    fields = dict(row)
    pp, tg, depth = (count(fields.pop(name, None) or 0) for name in ("pp", "tg", "depth"))
    if not pp and not tg:
        raise Unreadable("a test with neither prompt nor generated tokens")
    value, deviation = positive(fields.pop("avg_ts")), number(fields.pop("stddev_ts", None) or 0)
    times, rates, _ = (fields.pop(name, None) for name in ("samples_ns", "samples_ts", "test"))
    figure = {
        "tool": "llama-bench",
        "value": value,
        "unit": "t/s",
        "stddev": deviation or None,  # a single repetition prints 0: its spread is unknown
        "repetitions": len(times) if isinstance(times, list) else None,
        "samples": tuple(map(number, rates)) if isinstance(rates, list) and rates else None,
    }
    return [_settings(fields) | workload(pp, tg, depth) | figure]


def _settings(fields: Record) -> Record:
    """Spelled as in the Markdown, so that the formats and the versions pair."""
    if size := number(fields.pop("model_size", None) or 0):
        fields["size"] = f"{size / 2**20:.2f} MiB" if size < 2**30 else f"{size / 2**30:.2f} GiB"
    if params := number(fields.pop("model_n_params", None) or 0):
        fields["params"] = f"{params / 1e6:.2f} M" if params < 1e9 else f"{params / 1e9:.2f} B"
    if flags := {name: setting_value(fields.pop(name)) for name in OLD_BACKENDS if name in fields}:
        first = next((name for name, is_on in flags.items() if is_on), "cpu")
        fields.setdefault("backend", BACKEND_NAMES.get(first, first.upper()))
    return as_settings(fields)
