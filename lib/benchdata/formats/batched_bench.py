"""What is particular to the rows of batched-bench, and of ik_llama.cpp's sweep-bench."""

from benchdata.table import Record
from benchdata.text.numbers import count, number
from benchdata.text.spellings import as_settings

# The columns besides the two rates, by their names in the Markdown and in the JSONL.
DETAILS = {
    "n_kv": "info_n_kv",
    **dict.fromkeys(["t_pp s", "t_pp"], "info_t_pp"),
    **dict.fromkeys(["t_tg s", "t_tg"], "info_t_tg"),
    **dict.fromkeys(["t s", "t"], "info_t"),
    **dict.fromkeys(["s t/s", "speed"], "info_s"),
}


def is_its_row(cells: Record) -> bool:
    """Tell whether a row with these settings is batched-bench's or sweep-bench's."""
    return "B" in cells or "n_kv" in cells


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


def note_shared_prompt(table: list[Record]) -> None:
    """Where no settings line says so, tell from rate times time whether the prompt was shared."""
    answers = set()
    for row in table:
        if row["phase"] == "prompt" and row.get("B", 0) > 1 and row.get("info_t_pp") and row.get("pp"):
            tokens = row["value"] * row["info_t_pp"]
            # A shared prompt makes pp tokens, and any other B times as many. The limit lies between.
            answers.add(tokens < row["pp"] * row["B"] ** 0.5)
    if len(answers) == 1:
        is_shared = answers.pop()
        for row in table:
            row.setdefault("pp_shared", int(is_shared))


def prompt_tokens(table: list[Record]) -> int:
    """Return the fewest prompt tokens that this table's run can have processed; 0 for other tools."""
    own = (row for row in table if row["tool"] in ("batched-bench", "sweep-bench"))
    return sum(row.get("pp", 0) for row in own if row["phase"] == "prompt")
