"""llama-batched-bench: its table, and the line of settings above it."""

import re

from labbook.measurements import Record
from labbook.readers.cells import count, number
from labbook.readers.settings import as_settings, column_name

RATES = {"prompt": "s_pp t/s", "generation": "s_tg t/s"}
DETAILS = {
    "n_kv": "info_n_kv",
    "t_pp s": "info_t_pp",
    "t_tg s": "info_t_tg",
    "t s": "info_t",
    "s t/s": "info_s",
}


def knows(names: set[str]) -> bool:
    return "B" in names and not names.isdisjoint(RATES.values())


def measure(row: Record, titles: dict[str, str]) -> list[Record]:
    """A row's two measurements: prompt speed and generation speed."""
    shared = as_settings({n: c for n, c in row.items() if n not in [*RATES.values(), *DETAILS]})
    shared |= {name: count(row[name]) for name in ("pp", "tg", "B") if name in row}
    shared |= {info: number(row[name]) for name, info in DETAILS.items() if row.get(name, "") != ""}
    return [
        {"tool": "batched-bench", "phase": phase, "value": number(row[name]), "unit": "t/s"} | shared
        for phase, name in RATES.items()
        if name in row
    ]


def settings_line(line: str) -> Record | None:
    """The settings in `main: n_kv_max = 2048, n_batch = 2048, ...`."""
    if "n_kv_max = " not in line:
        return None
    pairs = re.findall(r"(\w+) = (-?\w+)", line)
    return as_settings({column_name(name): value for name, value in pairs})


def note_shared_prompt(table: list[Record]) -> None:
    """Where no settings line says so, tell from rate times time whether the prompt was shared."""
    shared = {
        row["value"] * row["info_t_pp"] < row["pp"] * row["B"] ** 0.5
        for row in table
        if row["phase"] == "prompt" and row["B"] > 1 and row.get("info_t_pp") and row.get("pp")
    }
    if len(shared) == 1:
        for row in table:
            row.setdefault("pp_shared", int(True in shared))


def prompt_tokens(table: list[Record]) -> int:
    """The fewest prompt tokens that the run behind this table can have processed."""
    return sum(row.get("pp", 0) for row in table if row["phase"] == "prompt")
