"""From a row's settings back to the flags that chose them."""

import shlex

from labbook.measurements import Record, text
from labbook.readers.defaults import DEFAULTS

FLAGS = {  # llama-bench's
    **{"threads": "-t", "fa": "-fa", "n_batch": "-b", "n_ubatch": "-ub", "type_k": "-ctk", "type_v": "-ctv"},
    **{"ngl": "-ngl", "n_cpu_moe": "-ncmoe", "sm": "-sm", "main_gpu": "-mg", "ts": "-ts", "ot": "-ot"},
    **{"dev": "-dev", "cpu_mask": "-C", "cpu_strict": "--cpu-strict", "poll": "--poll", "mmap": "-mmp"},
    **{"nkvo": "-nkvo", "dio": "-dio", "nopo": "-nopo", "noh": "--no-host"},
}
SERVER_WORDS = {  # where llama-server and llama-cli say it differently
    "fa": {"0": "-fa off", "1": "-fa on", "-1": "-fa auto"},
    "mmap": {"0": "--no-mmap", "1": ""},
    "nkvo": {"0": "", "1": "-nkvo"},
    "dio": {"0": "", "1": "-dio"},
    "nopo": {"0": "", "1": "--no-op-offload"},
    "noh": {"0": "", "1": "--no-host"},
}
SERVER_SEPARATORS = {"ts": "/", "dev": "/", "ot": ";"}  # a comma, there


def bench_command(*rows: Record) -> str:
    """The llama-bench command for the tests of these rows' settings, in the first row's set-up."""
    first, words = rows[0], ["llama-bench", "-m", text(rows[0].get("file")) or "MODEL.gguf"]
    sizes = [(text(row.get("pp") or 0), text(row.get("tg") or 0)) for row in rows]
    lists = {
        "-p": [pp for pp, tg in sizes if tg == "0"] or ["0"],
        "-n": [tg for pp, tg in sizes if pp == "0"] or ["0"],
        "-d": [text(row.get("depth") or 0) for row in rows] * any(row.get("depth") for row in rows),
    }
    for flag, values in lists.items():
        words += [flag, ",".join(dict.fromkeys(values))] * bool(values)
    for both in dict.fromkeys(size for size in sizes if "0" not in size):
        words += ["-pg", ",".join(both)]
    for name in (name for name in FLAGS if text(first.get(name)) and DEFAULTS.get(name) != (first[name],)):
        words += [FLAGS[name], text(first[name])]
    return shlex.join(words)


def server_flags(settings: Record) -> str:
    """The same set-up for llama-server or llama-cli. A setting without a known flag follows as a comment."""
    words = []
    for name in (name for name in FLAGS if text(settings.get(name))):
        value = text(settings[name])
        listed = value.replace(SERVER_SEPARATORS.get(name, ","), ",")
        words.append(SERVER_WORDS.get(name, {}).get(value, shlex.join([FLAGS[name], listed])))
    others = [
        f"{name}={text(value)}" for name, value in settings.items() if name not in FLAGS and text(value)
    ]
    return " ".join(filter(None, words)) + f"  # and {', '.join(others)}" * bool(others)
