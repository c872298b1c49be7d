"""One name and one spelling for each setting, whichever format it came from."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

from benchdata.settings import NAMES_BY_SPELLING
from benchdata.table import INFO, Record, is_setting

# An unknown column is a setting, unless its name says that it holds a figure or belongs to the run.
MEASUREMENT = re.compile(
    r"^(avg|samples|build|t_pp|t_tg|test_time)(?![a-z])|%|(?<![a-z/])s(?![a-z/_])"
    r"|(?<![a-z/-])([mnuµ]s|seconds|mib|time|date|sd|std|stdd?ev|stderr|rss|v?ram|memory|latency|ttft|ppl|perplexity"
    r"|kld|power|watts?)(?![a-z-])"
)
SWITCH = {"on": 1, "yes": 1, "enabled": 1, "off": 0, "no": 0, "disabled": 0, "auto": -1}
CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@lru_cache(maxsize=1024)
def holds_measurement(name: str) -> bool:
    return bool(MEASUREMENT.search(name)) and "size" not in name


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """Our name for a column, whatever its letter case and spacing."""
    words = " ".join(CONTROL.sub(" ", header).lower().split())
    words = re.sub(r"^([nts]) (?=(kv|pp|tg)\b)", r"\1_", words)
    return NAMES_BY_SPELLING.get(words, words)


@lru_cache(maxsize=256)
def name_columns(titles: tuple[str, ...]) -> dict[str, str]:
    """Our names for a header's columns, with their titles. Columns never merge into one name."""
    names = [column_name(title) for title in titles]
    if {"avg ts", "info test time", "info n kv"} & set(names):  # long fields, retitled in a spreadsheet
        names = [column_name("_".join(title.split())) for title in titles]
    name_counts, title_counts, seen = Counter(names), Counter(titles), Counter[str]()
    columns: dict[str, str] = {}
    for place, (name, title) in enumerate(zip(names, titles, strict=True)):
        seen[title] += 1
        title = f"{title} {seen[title]}" if title_counts[title] > 1 and name else title
        name = name if name_counts[name] == 1 and name else title if name else f"column {place + 1}"
        columns[name if name not in columns else f"{name} ({place + 1})"] = title
    return columns


def setting_value(cell: Any) -> Any:
    """A number where the cell is plainly one, 1 and 0 for true and false, None for an empty cell."""
    return _value_of("" if cell is None else str(cell))


@lru_cache(maxsize=4096)  # most cells repeat from row to row
def _value_of(cell: str) -> Any:
    text = " ".join(CONTROL.sub(" ", cell).split())
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d)?", text):  # 1234e56 is a commit
        return int(float(text)) if float(text).is_integer() else float(text)
    return {"true": 1, "false": 0, "": None}.get(text.lower(), text)


def as_settings(cells: Record) -> Record:
    """Cells as settings, or as `info_…` where they hold figures. A name that is taken gets a prefix."""
    settings: Record = {}
    for name, cell in cells.items():
        value = setting_value(cell)
        if value is None or (isinstance(cell, list | dict) and holds_measurement(name)):
            continue
        if name == "build_commit":
            value = str(cell) if isinstance(value, int | float) else value
        elif name == "fa":
            value = SWITCH.get(str(value).lower(), value)
        elif name == "model":
            value = str(value).replace(" mostly ", " ")  # builds from before 2024
        is_figure = holds_measurement(name) or "±" in str(value)
        settings[INFO + name if is_figure else name if is_setting(name) else f"its_{name}"] = value
    return settings
