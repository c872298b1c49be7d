"""What is particular to the rows of batched-bench, and of ik_llama.cpp's sweep-bench."""

from benchdata.table import Record
from benchdata.text.numbers import count, number
from benchdata.text.spellings import as_settings

DETAILS = {
    "n_kv": "info_n_kv",
    **dict.fromkeys(["t_pp s", "t_pp"], "info_t_pp"),
    **dict.fromkeys(["t_tg s", "t_tg"], "info_t_tg"),
    **dict.fromkeys(["t s", "t"], "info_t"),
    **dict.fromkeys(["s t/s", "speed"], "info_s"),
}


def is_its_row(cells: Record) -> bool:
    return "B" in cells or "n_kv" in cells


def describe(cells: Record) -> Record:
    """A row's settings and other figures. sweep-bench has no B, and its N_KV is the depth."""
    is_sweep = not {"B", "t s", "s t/s"} & set(cells)
    if is_sweep:
        cells = {"depth" if name == "n_kv" else name: cell for name, cell in cells.items()}
    record = {"tool": "sweep-bench" if is_sweep else "batched-bench"}
    record |= as_settings({name: cell for name, cell in cells.items() if name not in DETAILS})
    sizes = {name: count(cells[name]) for name in ("pp", "tg", "B", "depth") if name in cells}
    return (
        record
        | sizes
        | {info: number(cells[n]) for n, info in DETAILS.items() if cells.get(n) not in ("", None)}
    )


def note_shared_prompt(table: list[Record]) -> None:
    """Where no settings line says so, tell from rate times time whether the prompt was shared."""
    shared = {
        row["value"] * row["info_t_pp"] < row["pp"] * row["B"] ** 0.5
        for row in table
        if row["phase"] == "prompt" and row.get("B", 0) > 1 and row.get("info_t_pp") and row.get("pp")
    }
    if len(shared) == 1:
        for row in table:
            row.setdefault("pp_shared", int(True in shared))


def prompt_tokens(table: list[Record]) -> int:
    """The fewest prompt tokens that the run behind this table can have processed; 0 for other tools."""
    own = (row for row in table if row["tool"] in ("batched-bench", "sweep-bench"))
    return sum(row.get("pp", 0) for row in own if row["phase"] == "prompt")
