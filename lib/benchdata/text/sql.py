"""Rows from the tools' SQL output and from a SQLite file. None of a file's SQL is ever run."""

import re
import sqlite3
from contextlib import closing

from benchdata.table import Record

SQLITE_MAGIC = b"SQLite format 3\0"
MAX_STATEMENT_LENGTH = 20_000
TABLES = ("test", "llama_bench", "test_backend_ops")
# `INSERT INTO test (model, avg_ts) VALUES ('llama 7B', '5.0');`
INSERT = re.compile(r"\s*+INSERT INTO \S++ \(([^()]*+)\) VALUES \((.*)\);?\s*+", re.IGNORECASE)
# `'llama 7B',` or `NULL,`. The tools do not escape quotes, so only a quote before the next value ends one.
VALUE = re.compile(r"\s*+(?:'(.*?)'(?=\s*+(?:,\s*+['\dN-]|$))|([^,]++))\s*+,?")


def inserted_row(line: str) -> Record | None:
    """Return the row of an INSERT statement that names its columns, or None for any other line."""
    statement = INSERT.fullmatch(line) if len(line) < MAX_STATEMENT_LENGTH else None
    if not statement:
        return None
    names = [name.strip(' "`') for name in statement[1].split(",")]
    values = [
        quoted.replace("''", "'") or bare.replace("NULL", "") for quoted, bare in VALUE.findall(statement[2])
    ]
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else None


def stored_rows(data: bytes) -> list[Record]:
    """Return the rows of a database's benchmark tables, read from a copy in memory.

    Views, virtual tables and generated columns would run the file's SQL, and are left out.
    """
    rows = []
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data[:18] + b"\1\1" + data[20:])  # these bytes say: no write-ahead log
        stored = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        present = {name for (name,) in stored}
        for table in (name for name in TABLES if name in present):
            names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            listed = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
            rows += [
                dict(zip(names, row, strict=True))
                for row in database.execute(f"SELECT {listed} FROM {table}")
            ]
    return rows
