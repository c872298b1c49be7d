"""Results with named fields: JSON objects and SQL rows, also inside the objects of somebody's script."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from types import ModuleType

from benchdata.formats import backend_ops, batched_bench, hand_made, llama_bench, saved, timings
from benchdata.formats.figures import Found, found_at
from benchdata.table import INFO, Record
from benchdata.text.captions import Caption, Given
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.spellings import as_settings, column_name, name_columns

TOOLS: list[ModuleType] = [saved, llama_bench, batched_bench, timings, backend_ops]

TAGS = "The tags"  # what a script wrote beside a result, until the whole file has been read
COUNTERS = {"run", "rep", "repeat", "round", "launch", "iteration", "trial"}
CLOCK = re.compile(r"\d\d:\d\d|^\d{10,}")  # a time of day, or seconds since 1970


def read_objects(objects: Iterable[tuple[int, Record]], given: Given) -> list[Found]:
    """Return the results in these objects, each of which comes with its line's number."""
    found = []
    for line_number, fields in objects:
        found += found_at(line_number, _measure, fields, given)
    _settle_tags([record for _, record in found])
    return found


def tool_of_fields(titles: dict[str, str]) -> ModuleType | None:
    """Return the module of the tool that prints these fields."""
    return next((module for module in TOOLS if module.knows_fields(titles)), None)


def _measure(value: object, given: Given) -> list[Record]:
    """Read an object that a tool printed; or else those inside it; or else a hand-made row."""
    if isinstance(value, list):
        return [record for item in value for record in _measure(item, given)]
    if not isinstance(value, dict):
        return []
    titles = name_columns(tuple(value))
    row = dict(zip(titles, value.values(), strict=True))
    if tool := tool_of_fields(titles):
        return list(tool.measure_fields(row, titles))
    if logged := timings.measure_line(str(value.get("msg", ""))[:MAX_LINE_LENGTH]):  # by an old server
        return logged
    if inside := _measure(list(value.values()), given):
        tags = {} if timings.is_reply(value) else _tags(value)
        return [record | {TAGS: tags | record.get(TAGS, {})} for record in inside]
    table = _hand_made_table(tuple(value), given)
    return table.measure(row) if table else []


@lru_cache(maxsize=256)  # the objects of one file have the same keys
def _hand_made_table(keys: tuple[str, ...], given: Given) -> hand_made.HandMadeTable | None:
    titles = name_columns(keys)
    return hand_made.table_of(titles, [], Caption(given)) if "test" in titles else None


def _tags(fields: Record) -> Record:
    """Return the plain fields of an object as settings. A counter, a time or a fraction is none."""
    tags: Record = {}
    for key, value in fields.items():
        name = column_name(key)
        if isinstance(value, float) or name in COUNTERS or CLOCK.search(str(value)[:40]):
            name = INFO + name
        if isinstance(value, str | int | float):
            tags |= {name: value} if name.startswith(INFO) else as_settings({name: value})
    return tags


def _settle_tags(records: list[Record]) -> None:
    """Give each result its tags. One that is the same in all of the file tells no rows apart."""
    values = defaultdict(set)
    for record in records:
        for name, value in record.get(TAGS, {}).items():
            values[name].add(value)
    for record in records:
        for name, value in record.pop(TAGS, {}).items():
            is_setting = len(values[name]) > 1
            record.setdefault(name if is_setting or name.startswith(INFO) else INFO + name, value)
