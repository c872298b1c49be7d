"""What the readers make of each posted file, pinned in full in `published/`."""

import re
from pathlib import Path

import pytest

import labbook
from benchdata.table import EXTRAS
from labbook import exports
from labbook.printed import printed_tables
from samples import PUBLISHED

FILES = sorted(PUBLISHED.glob("pr-*/*.txt"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")


@each_file
def test_measurements_are_pinned(path):
    pinned = Path(__file__).with_name("published") / f"{path.parent.name}-{path.stem}.csv"
    measurements = labbook.read(path).drop(columns="source")
    released = pinned.read_text(encoding="utf-8").splitlines()
    assert exports.csv(measurements.drop(columns=EXTRAS, errors="ignore")).splitlines() == released


@each_file
def test_recreated_tables_hold_every_posted_number_in_order(path):
    def numbers(text):
        return re.findall(r"\b\d+\.\d{2,3}\b", text)

    cells = [cell for table in printed_tables(labbook.read(path)) for row in table.body for cell in row]
    assert numbers(" ".join(cells)) == numbers(path.read_text(encoding="utf-8"))


def test_one_file_can_hold_them_all(write):
    together = write("all.txt", b"\n".join(path.read_bytes() for path in FILES))
    assert list(labbook.read(together)["value"]) == list(labbook.read(*FILES)["value"])
