"""One name and one spelling for each setting, whichever format it came from."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

from benchdata.settings import NAMES_BY_SPELLING
from benchdata.table import INFO, Record, is_setting

# An unknown column is a setting, unless its name says that it holds a measurement or belongs to the run:
# `avg_ns`, `build_number`, `load (s)`, `hit %` or `peak vram`.
MEASUREMENT = re.compile(
    r"^(avg|samples|build|t_pp|t_tg|test_time)(?![a-z])|%|(?<![a-z/])s(?![a-z/_])"
    r"|(?<![a-z/-])([mnuµ]s|seconds|mib|time|date|sd|std|stdd?ev|stderr|rss|v?ram|memory|latency|ttft"
    r"|ppl|perplexity|kld|power|watts?)(?![a-z-])"
)
SWITCH = {"on": 1, "yes": 1, "enabled": 1, "off": 0, "no": 0, "disabled": 0, "auto": -1}
CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # colours, invisible characters
PLAIN_NUMBER = re.compile(
    r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d)?"
)  # `1e-05`, but not the commit `1234e56`


@lru_cache(maxsize=1024)
def holds_measurement(name: str) -> bool:
    """Tell whether a column's name says that it is no setting."""
    return bool(MEASUREMENT.search(name)) and "size" not in name


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """Return our name for a column, whatever its letter case and spacing."""
    words = " ".join(CONTROL.sub(" ", header).lower().split())
    words = re.sub(r"^([nts]) (?=(kv|pp|tg)\b)", r"\1_", words)  # `n kv` is `n_kv`
    return NAMES_BY_SPELLING.get(words, words)


@lru_cache(maxsize=256)
def name_columns(titles: tuple[str, ...]) -> dict[str, str]:
    """Map our name for each of a header's columns to its title. Columns never merge into one name."""
    names = [column_name(title) for title in titles]
    if {"avg ts", "info test time", "info n kv"} & set(names):  # long fields, retitled in a spreadsheet
        names = [column_name("_".join(title.split())) for title in titles]
    name_counts, title_counts = Counter(names), Counter(titles)
    seen = Counter[str]()
    columns: dict[str, str] = {}
    for place, (name, title) in enumerate(zip(names, titles, strict=True), 1):
        seen[title] += 1
        if name and title_counts[title] > 1:
            title = f"{title} {seen[title]}"
        if not name:
            name = f"column {place}"
        elif name_counts[name] > 1:
            name = title
        if name in columns:
            name = f"{name} ({place})"
        columns[name] = title
    return columns


def setting_value(cell: Any) -> Any:
    """Convert a cell: to a number if it plainly is one, true and false to 1 and 0, and a blank to None."""
    return _value_of("" if cell is None else str(cell))


@lru_cache(maxsize=4096)  # most cells repeat from row to row
def _value_of(cell: str) -> Any:
    text = " ".join(CONTROL.sub(" ", cell).split())
    if PLAIN_NUMBER.fullmatch(text):
        return int(float(text)) if float(text).is_integer() else float(text)
    return {"true": 1, "false": 0, "": None}.get(text.lower(), text)


def as_settings(cells: Record) -> Record:
    """Convert cells to settings, or to `info_…` where they hold measurements."""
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
        if holds_measurement(name) or "±" in str(value):
            settings[INFO + name] = value
        elif is_setting(name):
            settings[name] = value
        else:  # one of our own columns has that name
            settings[f"its_{name}"] = value
    return settings
