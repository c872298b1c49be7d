"""Tables for other programs: Markdown for a pull request, JSON for a script, CSV for a spreadsheet."""

import json
import re

import pandas as pd

from benchdata.show.privacy import without_home
from benchdata.show.run_facts import VERBATIM_LABELS
from benchdata.show.table import Table
from benchdata.table import Record, format_cell, to_records

MAX_UNFOLDED_ROWS = 20
OPENING_ROWS = 10  # of a folded table
# What Markdown would act on. An underscore inside a word needs no escape.
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~$&]|^[#+-]|(?<![^\W_])_|_(?![^\W_])")
MENTION = re.compile(r"((?<![A-Za-z0-9])@\w[\w@-]*)")  # GitHub would notify that user, even after a backslash
FORMULA_STARTS = ("=", "+", "-", "@")


def markdown(tables: list[Table]) -> str:
    """Write tables as Markdown. A long one opens with its worst and best rows, and folds the whole."""
    blocks = []
    for table in tables:
        is_long = len(table.cells) > MAX_UNFOLDED_ROWS
        opening = table.shortened(OPENING_ROWS) if is_long else table
        blocks += [f"**{escape(opening.title)}**", _grid(opening), escape(" ".join(table.notes))]
        if is_long:
            blocks += [f"<details><summary>All {len(table.cells)} rows</summary>", _grid(table), "</details>"]
    return "\n\n".join(filter(None, blocks))


def _grid(table: Table) -> str:
    rule = ["--:" if is_numeric else ":--" for is_numeric in table.numeric]
    headers = [escape(header) for header in table.headers]
    body = [[escape(cell) for cell in row] for row in table.body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headers, rule, *body])


def facts(lines: list[str]) -> str:
    """Write a comparison's `about` as a Markdown list, with commands and commits as code."""
    items = []
    for line in lines:
        label, _, text = line.partition(": ")
        shown = code(text) if label.startswith(VERBATIM_LABELS) else escape(text)
        items.append(f"- {label}: {shown}")
    return "\n".join(items)


def escape(text: str) -> str:
    """Escape a text, so that Markdown shows it as it is, and neither pings anyone nor names a home folder."""
    parts = MENTION.split(without_home(format_cell(text)))
    escaped = [
        code(part) if MENTION.fullmatch(part) else MARKDOWN_SYNTAX.sub(r"\\\g<0>", part) for part in parts
    ]
    return "".join(escaped)


def code(text: str) -> str:
    """Write a text as a code span, with more backticks around it than it holds in a row."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {text} {fence}" if longest else f"{fence}{text}{fence}"


def json_list(records: list[Record]) -> str:
    """Write measurements as JSON, which `read` takes back."""
    return json.dumps(records, indent=2)


def json_object(fields: Record) -> str:
    """Write a comparison's `to_dict()` as JSON."""
    return json.dumps(fields, indent=2)


def csv(frame: pd.DataFrame) -> str:
    """Write CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""

    def guard(cell: object) -> object:
        # A text's own apostrophe gets one too, so that reading can always take the first one off.
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("'", *FORMULA_STARTS)) else cell

    cells = [list(map(guard, record.values())) for record in to_records(frame)]
    guarded = pd.DataFrame(cells, columns=list(map(guard, frame)), dtype=object)
    return str(guarded.to_csv(index=False, lineterminator="\n")).rstrip("\n")
