"""llama-bench's long fields, as in its CSV, JSON, JSONL and SQL. Its Markdown is a rate table."""

import json
import math
from functools import lru_cache

from labbook.measurements import SHARED, Record
from labbook.readers.cells import Unreadable, count, number
from labbook.readers.columns import workload
from labbook.readers.settings import as_settings, column_name, setting_value

OLD_BACKENDS = ["cuda", "opencl", "vulkan", "kompute", "metal", "sycl", "rpc", "gpu_blas", "blas"]
BACKEND_NAMES = {"opencl": "OpenCL", "gpu_blas": "GPU BLAS"} | {
    n: n.title() for n in ("vulkan", "kompute", "metal")
}
LAST_FIELDS = {"n_prompt", "n_gen", "n_depth", "test_time", "avg_ns", "stddev_ns", "avg_ts", "stddev_ts"}
LAST_FIELDS |= {"samples_ns", "samples_ts"}


def knows(titles: dict[str, str]) -> bool:
    return "avg_ts" in titles


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    fields = dict(row)
    pp, tg, depth = (count(fields.pop(name, None) or 0) for name in ("pp", "tg", "depth"))
    if not pp and not tg:
        raise Unreadable("a test with neither prompt nor generated tokens")
    value, deviation = number(fields.pop("avg_ts")), number(fields.pop("stddev_ts", None) or 0)
    samples, _, _ = (fields.pop(name, None) for name in ("samples_ns", "samples_ts", "test"))
    return [_settings(fields) | workload(pp, tg, depth) | _figure(value, deviation, samples)]


def quick_record(line: str) -> Record | None:
    """A JSONL line just as the tool prints it, else None. Its long first part repeats, and is read once."""
    if not line.startswith('{"build_commit"'):
        return None
    head, key, tail = line.partition('"n_prompt"')
    try:
        own = json.loads("{" + key + tail)
        pp, tg, depth = own["n_prompt"], own["n_gen"], own.get("n_depth", 0)
        value, deviation, time = own["avg_ts"], own["stddev_ts"], own["test_time"]
        are_counts = type(pp) is type(tg) is type(depth) is int and min(pp, tg, depth) >= 0 < pp + tg < 2**31
        if not (are_counts and depth < 2**31 and own.keys() <= LAST_FIELDS and 0 <= deviation < math.inf):
            return None
        return (
            {
                SHARED: _shared(head),
                **workload(pp, tg, depth),
                **_figure(float(value), float(deviation), own.get("samples_ns")),
                "info_test_time": str(time),
                "info_avg_ns": float(own["avg_ns"]),
                "info_stddev_ns": float(own["stddev_ns"]),
            }
            if value > 0
            else None
        )
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):  # the general way says why
        return None


@lru_cache(maxsize=4096)
def _shared(head: str) -> Record:
    return _settings({column_name(name): cell for name, cell in json.loads(head.rstrip(", ") + "}").items()})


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


def _figure(value: float, deviation: float, samples: object) -> Record:
    """A single repetition has a deviation of 0: its spread is unknown, not zero."""
    repetitions = len(samples) if isinstance(samples, list) else None
    return {
        "tool": "llama-bench",
        "value": value,
        "unit": "t/s",
        "stddev": deviation or None,
        "repetitions": repetitions,
    }
