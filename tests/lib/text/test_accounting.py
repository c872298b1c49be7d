"""In a table that is recognised, every row yields its own numbers or a problem with its line."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchdata import problems_in
from benchdata.formats.scanner import scan_text
from benchdata.problems import Effect
from benchdata.reading import parse
from benchdata.text.captions import Given
from samples import batched, bench, ops, timings

SPELLINGS = ["{}", "{}.0", "{}.00 ± 0.50", "~{}", "{} t/s", "**{}**", "{}.00 (warm)"]
numbers = st.builds(lambda n, form: (n, form.format(n)), st.integers(1, 9999), st.sampled_from(SPELLINGS))
rubbish = st.sampled_from(["", "?", "n/a", "OOM", "about forty", "0", "-3", "nan", "1.2.3", "5 or 6"])
cells = numbers | rubbish.map(lambda text: (None, text))
HEADERS = [["test", "t/s"], ["test", "master", "PR"], ["test", "before t/s", "after t/s"]]
LAYOUTS = {" | ": "| {} |", "\t": "{}", ";": "{}", ",": "{}"}


@settings(max_examples=300)
@given(st.sampled_from(HEADERS), st.sampled_from(list(LAYOUTS)), st.data())
def test_each_row_is_read_or_reported(titles, separator, data):
    width = len(titles) - 1
    rows = [[(7, "7.00")] * width, *data.draw(st.lists(st.tuples(*[cells] * width), max_size=5))]
    table = [titles, *([f"tg{n}", *(text for _, text in row)] for n, row in enumerate(rows, 1))]
    text = "".join(LAYOUTS[separator].format(separator.join(cells)) + "\n" for cells in table)
    records, problems = scan_text(text, "a", Given("t/s"))
    for line, row in enumerate(rows, 2):
        found = [record["value"] for record in records if record["line"] == line]
        written = [value for value, _ in row if value]
        assert found == written or (not found and is_reported(line, problems))
        assert found or is_reported(line, problems)
        if any(text == "OOM" for _, text in row):
            assert is_reported(line, problems)
        if len(written) == width:
            assert not is_reported(line, problems)


def is_reported(line, problems):
    return any(problem.line == line and problem.effect is Effect.HIDES_RESULTS for problem in problems)


SAMPLES = [
    batched({1: 50.25, 2: 1080.5, 4: 70.75}, prompt=1234.5),
    bench({"pp8": 1402.1, "tg4": 9.5, "tg8": 8.25}),
    ops({512: 10.25, 1024: 20.5}),
    timings(1200.5, 45.25),
]


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.data())
def test_a_log_that_cuts_a_result_short_never_changes_a_value(sample, data):
    """The rest of the line is lost, wherever it is cut. The other lines read as before."""
    clean, lines = scan_text(sample, "a", Given())[0], sample.splitlines()
    hit = data.draw(st.sampled_from(sorted({record["line"] for record in clean})))
    cut = data.draw(st.integers(0, len(lines[hit - 1])))
    lines[hit - 1] = lines[hit - 1][:cut] + data.draw(st.sampled_from(["", "Killed", " ggml_abort: fatal"]))
    records, problems = scan_text("\n".join([*lines, ""]), "a", Given())
    found, expected = ({(r["line"], r["phase"], r["value"]) for r in own} for own in (records, clean))
    assert {result for result in expected if result[0] != hit} <= found <= expected
    if found != expected and re.search(r"\d\.\d\d", lines[hit - 1]):
        assert is_reported(hit, problems)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("cell", ["", "n/a", "OOM", "#DIV/0!"])
def test_a_first_row_without_a_number_does_not_hide_the_header(separator, cell):
    text = f"date,test,t/s\n2026-03-01,tg8,{cell}\n2026-03-02,tg8,5.5\n".replace(",", separator)
    rows = parse(text, "a")
    assert list(rows["info_date"]) == ["2026-03-02"]
    assert is_reported(2, problems_in(rows))
