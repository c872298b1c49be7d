"""A file as people save it reads like a clean one, or is refused with the cause."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from benchdata.reading import load
from benchdata.table import to_records
from benchdata.text.numbers import number, with_points
from labbook import exports
from samples import INPUTS, PUBLISHED, batched, bench, ops, settings_of, timings

TABLES = {
    "batched": batched({1: 50.25, 2: 1080.5}, prompt=1234.5),
    "bench": bench({"pp8": 1402.1, "tg4": 9.5}),
}
SAMPLES = TABLES | {"ops": ops({512: 10.25}), "timings": timings(1200.5, 45.25)}


def separated_by(separator):
    return lambda text: re.sub(r"(?m)^\| | \|$", "", text).replace(" | ", separator)


def decimal_commas(text):
    return re.sub(r"(\d)\.(\d\d)", r"\1,\2", text)


ANY_TEXT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "invalid bytes": lambda text: b"\xff\x81\xfe\n" + text.encode(),
    "title": lambda text: "Results of 3 March, 2026\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "quoted": lambda text: re.sub("(?m)^", "> ", text),
    "log lines": lambda text: text.replace("\n", "\nload: 3 of 4 | done\n"),
    "decimal commas": decimal_commas,
}
TABLES_ONLY = {
    **{f"separator {s!r}": separated_by(s) for s in ["\t", ";", ",", "   "]},
    "european csv": lambda text: decimal_commas(separated_by(";")(text)),
    "upper-case header": lambda text: re.sub(r"(?m)^\| (model|PP).*", lambda m: m[0].upper(), text),
    "a row of units": lambda text: re.sub(r"(?m)^\| (model|PP).*\n", lambda m: m[0] + "| - | - |\n", text),
    "full-width digits": lambda text: text.replace("5", "\uff15").replace(".", "\uff0e"),
    "a total row": lambda text: (
        text + "| Total |" + " 1.50 |" * (text.splitlines()[-1].count("|") - 2) + "\n"
    ),
    "thousands": lambda text: re.sub(r"\b(\d)(\d{3}\.\d\d)", r"\1,\2", text),
}


def meaning(path):
    return [(r["phase"], r["value"], r["stddev"], settings_of(r)) for r in to_records(labbook.read(path))]


@pytest.mark.parametrize(
    ("sample", "variant"),
    [(s, v) for s in SAMPLES for v in ANY_TEXT] + [(s, v) for s in TABLES for v in TABLES_ONLY],
)
def test_variant_reads_like_the_clean_file(write, sample, variant):
    changed = (ANY_TEXT | TABLES_ONLY)[variant](SAMPLES[sample])
    assert meaning(write("changed", changed)) == meaning(write("clean", SAMPLES[sample]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("| m | tg8 | 7 | 3.50 ± 0.1 |\n", "4 cells under a header of 3"),
        ("| m | warm-up | 3.50 ± 0.1 |\n", "not a test"),
        ("| m | tg8 (ms) | 3.50 |\n", "the row says ms, but its column says t/s"),
        ("| m | tg8 | -3.50 |\n", "negative"),
        ("| m | tg8 | fast |\n", "not a number"),
        ("| m | tg8 | 0 |\n", "no number above zero"),
        ("| m | tg8 | |\n", "no number above zero"),
        ("| m | tg8 | 74.9", "cut short"),
        ('{"pl": 1, "speed_pp": 5.0, "speed_tg": 6.0,}\n', "looks like a result"),
        ("eval time = 12.00 ms / 3 ru", "looks like a result"),
    ],
)
def test_an_unreadable_result_is_reported_with_its_line(write, row, cause):
    with pytest.warns(UserWarning, match=rf"a\.md:4: .*{cause}"):
        assert list(labbook.read(write("a.md", bench({"pp8": 5}) + row))["value"]) == [5]


def test_a_lone_comma_is_settled_by_its_table_or_refused(write):
    assert list(load(write("a", bench({"pp8": 5}) + "| m | tg8 | 1,402 |\n"))["value"]) == [5, 1402]
    assert list(load(write("a", "| test | t/s |\n| tg8 | 1,402 |\n| tg9 | 1,5 |\n"))["value"]) == [1.402, 1.5]
    with pytest.raises(labbook.InputError, match=r"a:2: .*could be 1\.402 or 1402"):
        load(write("a", "| test | t/s |\n| tg8 | 1,402 |\n"))


@pytest.mark.parametrize("content", ["", "no numbers here\n", bench({}), bytes(range(256))])
def test_a_file_without_measurements_is_refused(write, content):
    with pytest.raises(labbook.InputError, match=r"No measurement in .*a\.txt"):
        labbook.read(write("a.txt", content))


@pytest.mark.parametrize("format", ["csv", "json"])
def test_saved_measurements_read_back_whole(write, labbook_command, format):
    odd = write("odd", bench({"tg8": 5}, model="=1+2") + "  MUL(b=1,ts=2): 9 runs - 2.00 us/run\n")
    paths = [*PUBLISHED.glob("pr-*/*.txt"), odd]
    saved = write("saved", labbook_command("read", *paths, "--format", format).out)
    assert to_records(labbook.read(saved)) == to_records(labbook.read(*paths))


def test_valid_utf8_is_never_taken_for_another_encoding(write):
    line = (INPUTS / "llama-bench-b9222.jsonl").read_text().replace("MKL", "窥蹭侈辅" * 2)
    assert set(labbook.read(write("a", line))["cpu"]) == {"窥蹭侈辅窥蹭侈辅, AMD EPYC"}


def test_a_csv_that_a_spreadsheet_retitled_and_reformatted(write):
    row = labbook.read(write("a", "N Prompt;Flash Attn;Avg Ts\n8;TRUE;1 402,5\n")).iloc[0]
    assert (row.pp, row.fa, row.value) == (8, 1, 1402.5)


def test_text_in_a_csv_is_no_formula(write):
    assert ",'=1+2," in exports.csv(load(write("a", bench({"tg8": 5}, model="=1+2"))))


@given(st.integers(1, 10**9), st.sampled_from([("", "."), (",", "."), ("", ","), (".", ",")]))
def test_two_decimals_are_read_in_any_convention(hundredths, marks):
    written = f"{hundredths / 100:,.2f}".translate(str.maketrans(dict(zip(",.", marks, strict=True))))
    assert number(with_points([written])[0]) == hundredths / 100
