"""llama-batched-bench and ik_llama.cpp's llama-sweep-bench: their tables and their JSONL, in t/s.

|  PP | TG | B | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s |   T s |  S t/s |
| 128 | 16 | 1 |  144 |  0.128 |  1000.00 |  0.320 |    50.00 | 0.448 | 321.43 |
"""

from collections import defaultdict
from functools import partial

from benchdata.formats.figures import Found, TableReader, is_measurement, read_figure_in, reporting_empty_row
from benchdata.settings import SETTINGS
from benchdata.table import Record
from benchdata.text.numbers import count, number
from benchdata.text.spellings import as_settings

TOOLS = ("batched-bench", "sweep-bench")
TABLE_RATES = {"s_pp t/s": "prompt", "s_tg t/s": "generation"}
JSONL_RATES = {"speed_pp": "prompt", "speed_tg": "generation"}
# The columns besides the two rates, by their names in the Markdown and in the JSONL.
DETAILS = {
    "n_kv": "info_n_kv",
    **dict.fromkeys(["t_pp s", "t_pp"], "info_t_pp"),
    **dict.fromkeys(["t_tg s", "t_tg"], "info_t_tg"),
    **dict.fromkeys(["t s", "t"], "info_t"),
    **dict.fromkeys(["s t/s", "speed"], "info_s"),
}
KNOWN_COLUMNS = {*TABLE_RATES, *DETAILS, *SETTINGS, "rss hwm", "vram delta"}


def reader_for(titles: dict[str, str], first_rows: list[Record]) -> TableReader | None:
    """Return a reader if this is the table of either tool."""
    if not {"pp", "tg", "n_kv", *TABLE_RATES} <= set(titles) <= KNOWN_COLUMNS:
        return None
    return TableReader(partial(_measure, TABLE_RATES), [name for name in titles if name in SETTINGS])


def knows_fields(titles: dict[str, str]) -> bool:
    return set(JSONL_RATES) <= set(titles)


def measure_fields(row: Record, titles: dict[str, str]) -> list[Record]:
    return _measure(JSONL_RATES, row)


def describe(cells: Record) -> Record:
    """Return a row's tool, settings and details. sweep-bench has no B, and its N_KV is the depth."""
    is_sweep = not {"B", "t s", "s t/s"} & set(cells)
    if is_sweep:
        cells = {"depth" if name == "n_kv" else name: cell for name, cell in cells.items()}
    record: Record = {"tool": "sweep-bench" if is_sweep else "batched-bench"}
    record |= as_settings({name: cell for name, cell in cells.items() if name not in DETAILS})
    record |= {name: count(cells[name]) for name in ("pp", "tg", "B", "depth") if name in cells}
    for name, detail in DETAILS.items():
        if cells.get(name) not in ("", None):
            record[detail] = number(cells[name])
    return record


def note_shared_prompts(records: list[Record]) -> None:
    """Where no settings line says so, tell from rate times time whether a table's prompt was shared."""
    tables = defaultdict(list)
    for record in records:
        if "info_t_pp" in record and "info_table" in record:
            tables[record["info_table"]].append(record)
    for table in tables.values():
        answers = {_has_shared_prompt(row) for row in table if _shows_sharing(row)}
        if len(answers) == 1:
            is_shared = answers.pop()
            for row in table:
                row.setdefault("pp_shared", int(is_shared))


def without_summaries(found: list[Found]) -> list[Found]:
    """Drop the timing block that sums up a table. It books generation as prompt, so it means nothing."""
    kept = []
    table: list[Record] = []  # the rows since the last header or timing block
    is_summary = False
    for line_number, record in found:
        is_timing = record.get("tool") == "timings" and "source" not in record  # and no row that we saved
        if is_timing and record["phase"] == "prompt":
            is_summary = 0 < _prompt_tokens(table) <= record.get("info_tokens", 0)
            table = []
        elif "info_table" in record and "source" not in record:
            if table and table[0]["info_table"] != record["info_table"]:
                table = []
            table.append(record)
        if not (is_timing and is_summary):
            kept.append((line_number, record))
    return kept


def _prompt_tokens(table: list[Record]) -> int:
    """Return the fewest prompt tokens that this table's run can have processed; 0 for other tools."""
    return sum(row.get("pp", 0) for row in table if row.get("tool") in TOOLS and row["phase"] == "prompt")


def _measure(rates: dict[str, str], row: Record) -> list[Record]:
    shared = describe({name: cell for name, cell in row.items() if name not in rates})
    records = [shared | {"phase": phase} | read_figure_in("t/s", row[name]) for name, phase in rates.items()]
    return reporting_empty_row(records)


def _shows_sharing(row: Record) -> bool:
    is_batch = row["phase"] == "prompt" and row.get("B", 0) > 1
    return bool(is_batch and is_measurement(row) and row["info_t_pp"] and row.get("pp"))


def _has_shared_prompt(row: Record) -> bool:
    """A shared prompt makes pp tokens, and any other B times as many. The limit lies between."""
    tokens = row["value"] * row["info_t_pp"]
    return bool(tokens < row["pp"] * row["B"] ** 0.5)
