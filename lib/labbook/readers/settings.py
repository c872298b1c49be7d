"""One name and one spelling for each setting, whichever format it came from."""

import re
from typing import Any

from labbook.measurements import Record, is_setting

# Our name, which is llama-bench's Markdown header where it has one, and its other spellings.
SPELLINGS = {
    "model": ["model_type"],
    "file": ["model_filename"],
    "backend": ["backends"],
    "cpu": ["cpu_info"],
    "device": ["gpu_info"],
    "ngl": ["n_gpu_layers"],
    "threads": ["n_threads", "th"],
    "threads_batch": ["n_threads_batch"],
    "fa": ["flash_attn"],
    "sm": ["split_mode"],
    "nkvo": ["no_kv_offload"],
    "embd": ["embeddings"],
    "ts": ["tensor_split"],
    "mmq": ["mul_mat_q"],
    "mmap": ["use_mmap"],
    "dio": ["use_direct_io"],
    "lm": ["load_mode"],
    "rpk": ["repack"],
    "ot": ["tensor_buft_overrides"],
    "nopo": ["no_op_offload"],
    "dev": ["devices"],
    "noh": ["no_host"],
    "fitt": ["fit_target"],
    "fitc": ["fit_min_ctx"],
    "pp": ["n_prompt"],
    "tg": ["n_gen"],
    "depth": ["n_depth"],
    "B": ["b", "pl"],
    "pp_shared": ["is_pp_shared"],
    "tg_separate": ["is_tg_separate"],
}
NAMES = {spelling: name for name, spellings in SPELLINGS.items() for spelling in spellings}


def column_name(header: str) -> str:
    """Our name for a column, whatever its letter case and spacing."""
    words = " ".join(header.lower().split())
    return NAMES.get(words, words)


def name_columns(titles: list[str]) -> dict[str, str]:
    """Our names for a header's columns, with their titles. Columns never merge into one name."""
    names = [column_name(title) for title in titles]
    columns = {}
    for place, (name, title) in enumerate(zip(names, titles, strict=True)):
        if titles.count(title) > 1:
            title = f"{title} {titles[: place + 1].count(title)}"
        columns[name if names.count(name) == 1 else title if name else " " * place] = title
    return columns


def setting_value(cell: Any) -> Any:
    """A number where the cell is plainly one, 1 and 0 for true and false, None for an empty cell."""
    text = "" if cell is None else " ".join(str(cell).split())
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d)?", text):  # 1234e56 is a commit
        return int(float(text)) if float(text).is_integer() else float(text)
    return {"true": 1, "false": 0, "": None}.get(text.lower(), text)


def as_settings(cells: Record) -> Record:
    """Cells as settings. A name that the measurements use for something else gets a prefix."""
    values = {name: setting_value(cell) for name, cell in cells.items() if name.strip()}
    return {
        name if is_setting(name) else f"its_{name}": value
        for name, value in values.items()
        if value is not None
    }
