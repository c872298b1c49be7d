"""What a file's labels mean can only be settled once all of it has been read."""

from collections import defaultdict

from benchdata.settings import BUILD_COLUMNS
from benchdata.table import Record
from benchdata.text.side_words import Direction, direction

MARKED = "is marked"  # in a record, until it is settled: a cell of its row named the side
LABELS = {"side", "heading", "info_heading", "info_label_commit"}


def settle_labels(records: list[Record]) -> list[Record]:
    labelled = [record for record in records if not LABELS.isdisjoint(record)]
    _mark_the_unmarked(labelled)
    _tell_commits_apart(labelled)
    # One heading over everything is a title: it tells no rows apart.
    if len(labelled) == len(records) and len({record.get("heading") for record in labelled}) == 1:
        for record in labelled:
            if "heading" in record:
                record["info_heading"] = record.pop("heading")
    return records


def _mark_the_unmarked(records: list[Record]) -> None:
    """Where the cells of a table mark only one side, its other rows are the other, or the build they name."""
    tables = defaultdict(list)
    for record in records:
        tables[record.get("info_table")].append(record)
    for table in tables.values():
        marks = {record["side"] for record in table if record.pop(MARKED, False)}
        if len(marks) == 1:
            other = "before" if direction(marks.pop()) is Direction.CHANGE else "after"
            for record in table:
                if not record.get("side"):
                    builds = (str(record.pop(name)) for name in BUILD_COLUMNS if name in record)
                    record["side"] = next(builds, other)


def _tell_commits_apart(records: list[Record]) -> None:
    """`PR (1a2b3c4)` and `PR (5d6e7f8)` under one heading are two sides. A missing commit makes none."""
    commits = defaultdict(set)
    for record in records:
        commits[record.get("side"), record.get("heading")].add(record.get("info_label_commit"))
    for record in records:
        if commit := record.pop("info_label_commit", None):
            if record.get("side") and len(commits[record["side"], record.get("heading")] - {None}) > 1:
                record["side"] += f" {commit}"
            record.setdefault("info_build_commit", commit)
